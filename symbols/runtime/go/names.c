#include "symbols/runtime/go/names.h"

#include "core/base/hash.h"
#include "core/base/text.h"

#define INLINE_DEPTH_MAX 100

struct go_string {
	UT_hash_handle hh;
	char text[];
};

/* One of the calls at an address. */
struct level {
	struct go_name name;
	uint64_t addr; /* that has its position in the source */
};

void go_names_deinit(struct go_names *names)
{
	hash_release(names->strings, free);
}

static const char *keep(struct go_names *names, const char *text)
{
	size_t length = text ? strlen(text) : 0;
	struct go_string *string;

	if (!length || length >= SYMBOL_NAME_MAX)
		return NULL;
	HASH_FIND(hh, names->strings, text, length, string);
	if (!string) {
		string = xmalloc(sizeof(*string) + length + 1);
		memcpy(string->text, text, length + 1);
		HASH_ADD_KEYPTR(hh, names->strings, string->text, length, string);
	}
	return string->text;
}

/* The runtime prints the types of a generic function as "[...]". NULL if it is no name. */
static char *printed(const char *name)
{
	const char *open = strchr(name, '['), *close = open ? strrchr(open, ']') : NULL;
	_cleanup_(freep) char *text =
		close ? xasprintf("%.*s[...%s", (int)(open - name), name, close) : xstrdup(name);

	return *text && strlen(text) < SYMBOL_NAME_MAX ? TAKE_PTR(text) : NULL;
}

/* From the innermost out, but for the wrappers. Returns how many there are. */
static size_t find_levels(struct go_table *table, const struct go_function *function, uint64_t addr,
			  struct level levels[INLINE_DEPTH_MAX + 1])
{
	struct go_inlined_call call;
	size_t count = 0;

	for (int depth = 0;
	     depth < INLINE_DEPTH_MAX && go_table_inlined_call(table, function, addr, &call);
	     depth++) {
		if (!call.name.is_wrapper)
			levels[count++] = (struct level){ call.name, addr };
		addr = call.caller;
	}
	levels[count] = (struct level){ function->name, addr };
	return count + !function->name.is_wrapper;
}

static void describe(struct go_names *names, const struct go_function *function,
		     const struct level *level, bool lines, struct frame *frame)
{
	_cleanup_(freep) char *name = printed(go_table_name(names->table, level->name));
	struct go_run line;

	frame->name = keep(names, name);
	if (lines && go_table_value(names->table, function, function->lines, level->addr, &line) &&
	    line.value > 0) {
		frame->file = keep(names, go_table_source(names->table, function, level->addr));
		frame->line = frame->file ? line.value : 0;
	}
}

size_t go_names_expand(struct go_names *names, uint64_t addr, bool lines, struct frame *frames,
		       size_t max)
{
	struct level levels[INLINE_DEPTH_MAX + 1];
	struct frame common = frames[0];
	struct go_function function;
	size_t depth, count;

	if (!go_table_function_at(names->table, addr, &function) || !function.frame_sizes)
		return 0;
	/* A wrapper stays if it is all there is. */
	depth = find_levels(names->table, &function, addr, levels) ?: 1;
	count = MIN(depth, max);
	common.language = LANGUAGE_GO;
	common.offset = common.addr - function.addr;
	for (size_t i = 0; i < count; i++) {
		frames[i] = common;
		frames[i].inlined = i + 1 < count;
		if (i + 2 == count && count < depth) /* it stands for all that do not fit */
			frames[i].object = NULL;
		else
			describe(names, &function, &levels[frames[i].inlined ? i : depth - 1],
				 lines, &frames[i]);
	}
	return count;
}

bool go_frame_is_elided(struct go_table *table, uint64_t addr, uint64_t callee)
{
	struct level levels[INLINE_DEPTH_MAX + 1];
	struct go_function function;

	if (!go_table_function_at(table, addr, &function) || !function.name.is_wrapper ||
	    find_levels(table, &function, addr, levels))
		return false;
	/* One that panics has not come to the function that it wraps. */
	return !go_table_function_at(table, callee, &function) ||
	       !is_one_of(go_table_name(table, function.name),
			  WORDS("runtime.gopanic", "runtime.sigpanic", "runtime.panicwrap"));
}

struct named {
	const char *name;
	uint64_t addr;
	uint32_t size;
	bool is_wrapper;
};

typedef VEC(struct named) namedvec;

static int compare_named(const void *left, const void *right)
{
	const struct named *a = left, *b = right;

	return strcmp(a->name, b->name) ?: a->is_wrapper - b->is_wrapper;
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(((const struct named *)left)->addr, ((const struct named *)right)->addr);
}

static void list_functions(struct go_table *table, strvec *strings, namedvec *list)
{
	/* At most two functions have each name. */
	int64_t budget = 2 * go_table_names_size(table);
	struct go_function function;

	for (size_t i = 0; budget > 0 && go_table_function(table, i, &function); i++) {
		const char *full =
			function.frame_sizes ? go_table_name(table, function.name) : NULL;
		char *name = full ? printed(full) : NULL;

		budget -= name ? strlen(full) : full ? SYMBOL_NAME_MAX : 0;
		if (!name)
			continue;
		vec_push(strings, name);
		vec_push(list, { name, function.addr, function.size, function.name.is_wrapper });
	}
}

/*
 * Between Go and assembly, a call goes through an ABI wrapper that has the function's own name.
 * Those get no symbol, or a probe on that name would count such a call twice. The linker's own name
 * for one, such as f.abi0, stays as a label, which no wildcard matches.
 */
void go_add_symbols(struct go_table *table, struct symtab *symtab)
{
	_cleanup_(vec_deinitp) namedvec list = {}, wrappers = {};
	const char *wrapped = "";
	size_t kept = 0;

	list_functions(table, &symtab->strings, &list);
	vec_sort(&list, compare_named);
	vec_for_each(each, &list) {
		if (!each->is_wrapper)
			wrapped = each->name;
		else if (!strcmp(each->name, wrapped))
			vec_push(&wrappers, *each);
		vec_push(&symtab->symbols,
			 { each->addr, each->name, each->size, STT_FUNC, SYMBOL_GLOBAL, true });
	}
	vec_sort(&wrappers, compare_addresses);
	vec_for_each(symbol, &symtab->symbols) {
		const struct named key = { .addr = symbol->addr };
		const struct named *wrapper = vec_search(&wrappers, &key, compare_addresses);

		if (wrapper && !strcmp(symbol->name, wrapper->name))
			continue;
		if (wrapper) {
			symbol->type = STT_NOTYPE;
			symbol->standing = SYMBOL_LOCAL;
		}
		symtab->symbols.items[kept++] = *symbol;
	}
	symtab->symbols.count = kept;
}
