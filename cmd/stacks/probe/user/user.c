/* LIB:FUNCTION: which addresses a name stands for. */
#include "cmd/stacks/probe/user/user.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/dynamic.h"
#include "symbols/elf/ifunc.h"
#include "symbols/runtime/runtime.h"

/* Every way in which a user might write one symbol. */
struct spellings {
	char *all[5];
	size_t count;
	const char *shown;
};

/* A function, or one implementation of an IFUNC, that the pattern matches. */
struct match {
	const struct symbol *symbol;
	uint64_t addr;
	uint32_t size;
};

typedef VEC(struct match) matchvec;

static int open_library(struct probes *probes)
{
	const struct probe_request *request = &probes->request;
	struct user_probes *state = probes->state = xnew(struct user_probes);

	state->program = "on_uprobe";
	libraries_find(&state->libraries, request->pattern->scope, request->scope,
		       request->symbolizer_flags);
	vec_for_each(object, &state->libraries.objects) {
		const GElf_Ehdr *header = &(*object)->file->header;

		if (!elf_file_can_run((*object)->file))
			return log_error(-ENOEXEC, "%s is built for another kind of machine.",
					 (*object)->path);
		if (!ARCH_COMPAT_IS_TRACED && elf_file_is_compat((*object)->file))
			return log_error(
				-ENOEXEC,
				"%s is 32-bit " ARCH_COMPAT_NAME
				" code, in which the kernel places no probe. Trace a kernel function or a tracepoint that it reaches.",
				(*object)->path);
		if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
			return log_error(
				-ENOEXEC,
				"%s is neither a program nor a shared library. Name the file that it is linked into.",
				(*object)->path);
	}
	return libraries_explain(&state->libraries, request->pattern->scope);
}

char *user_probes_path(const struct object *object)
{
	return xasprintf("/proc/self/fd/%d", object->file->fd);
}

void user_probes_add(struct probes *probes, const struct object *object, char *name, uint64_t addr,
		     uint64_t semaphore)
{
	struct probe_site site = { name, .object = object->path };

	if (!object_file_offset(object, addr, &site.addr) ||
	    (semaphore && !object_file_offset(object, semaphore, &site.semaphore))) {
		log_note("skipping %s: %s does not hold its code", name, object->path);
		free(name);
		return;
	}
	site.path = user_probes_path(object);
	vec_push(&probes->sites, site);
}

/* The rare branches of f, which the compiler moved to f.cold or f.cold.1. */
static bool is_cold_part(const char *name)
{
	const char *mark = strstr(name, ".cold");

	return mark && (!mark[5] || mark[5] == '.');
}

/* The length of a name without the suffixes that mark a whole copy, as in f.isra.0.constprop.1. */
static size_t original_length(const char *name)
{
	static const char *const marks[] = { ".isra.", ".constprop.", ".lto_priv.",
					     ".llvm.", ".__uniq.",    ".specialized." };
	size_t length = strlen(name);

	if (!strchr(name, '.') || strstr(name, ".part.") || is_cold_part(name))
		return length;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const char *mark = strstr(name, marks[i]);

		if (mark)
			length = MIN(length, (size_t)(mark - name));
	}
	return length;
}

static void spellings_init(struct spellings *spellings, const char *name)
{
	char *original = xstrndup(name, original_length(name));
	char *full = demangle(original, DEMANGLE_FULL), *brief;

	*spellings = (struct spellings){ { original }, 1, full ?: name };
	if (strcmp(original, name))
		spellings->all[spellings->count++] = xstrdup(name);
	if (!full)
		return;
	spellings->all[spellings->count++] = full;
	/* The short form would pass a piece of a function off as the whole. */
	brief = strstr(full, " [clone ") ? NULL : demangle(original, DEMANGLE_SHORT);
	if (!brief)
		return;
	spellings->all[spellings->count++] = xstrdup(brief);
	demangle_strip_arguments(brief);
	spellings->all[spellings->count++] = brief;
}

static void spellings_deinit(struct spellings *spellings)
{
	for (size_t i = 0; i < spellings->count; i++)
		free(spellings->all[i]);
}

/* The name that a user would most likely type. */
static const char *plainest(const struct spellings *spellings)
{
	return spellings->all[spellings->count > 2 ? spellings->count - 1 : 0];
}

/* What is jumped to rather than called counts only when it is asked for by its exact name. */
static bool is_called(const struct symbol *symbol)
{
	return !is_cold_part(symbol->name) &&
	       (symbol->type != STT_NOTYPE || symbol->standing != SYMBOL_LOCAL);
}

static bool symbol_matches(const struct pattern *pattern, const struct symbol *symbol)
{
	_cleanup_(spellings_deinit) struct spellings spellings = {};

	if (symbol->standing == SYMBOL_CHOICE)
		return false;
	if (!is_called(symbol))
		return pattern_is_literal(pattern) && pattern_matches(pattern, symbol->name);
	spellings_init(&spellings, symbol->name);
	for (size_t i = 0; i < spellings.count; i++)
		if (pattern_matches(pattern, spellings.all[i]))
			return true;
	return false;
}

static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	return COMPARE(a->addr, b->addr) ?: symbol_compare_aliases(a->symbol, b->symbol);
}

/* libc's resolvers for these return the kernel's code, not the fallback that we can see. */
static bool resolves_to_vdso(const char *name)
{
	name += strspn(name, "_");
	return !strcmp(name, "time") || !strcmp(name, "gettimeofday");
}

static void add_choices(struct object *object, const struct symbol *symbol, bool explain,
			matchvec *matches)
{
	_cleanup_(vec_deinitp) ifunc_choices choices = {};

	if (resolves_to_vdso(symbol->name)) {
		log_note(
			"skipping %s: it runs in the vDSO, where no probe can be placed. Trace its callers.",
			symbol->name);
		return;
	}
	ifunc_find_choices(object->file, object_symtab(object), symbol, &choices);
	if (!choices.count)
		log_note(
			"skipping %s: the loader picks its code, and the candidates cannot be told. Name one of them.",
			symbol->name);
	else if (explain)
		log_note("the loader picks one of %zu implementations of %s: probing them all",
			 choices.count, symbol->name);
	vec_for_each(choice, &choices)
		vec_push(matches, (struct match){ symbol, choice->addr, choice->size });
}

static bool is_go(struct object *object)
{
	return object_runtime(object) && object_runtime(object)->ops->kind == RUNTIME_GO;
}

static bool place(struct object *object, uint64_t *addr, uint32_t size)
{
	uint32_t check = is_go(object) ? user_probe_stack_check_size(object, *addr, size) : 0;

	*addr += check;
	return user_probe_place(object, addr, size - check);
}

static size_t add_functions(struct probes *probes, struct object *object)
{
	const struct pattern *pattern = probes->request.pattern;
	_cleanup_(vec_deinitp) matchvec named = {}, matches = {};

	vec_for_each(symbol, &object_symtab(object)->symbols)
		if (symbol_matches(pattern, symbol))
			vec_push(&named, (struct match){ symbol, symbol->addr, symbol->size });

	/* Aliases share an address, and so may the implementations of two IFUNCs. */
	vec_sort(&named, compare_matches);
	for (size_t i = 0, resolver = 0; i < named.count; i++) {
		const struct match *match = &named.items[i];

		if (match->symbol->type != STT_GNU_IFUNC)
			vec_push(&matches, *match);
		else if (TAKE(resolver, match->addr) != match->addr)
			add_choices(object, match->symbol, pattern_is_literal(pattern), &matches);
	}
	vec_sort(&matches, compare_matches);

	vec_for_each(match, &matches) {
		_cleanup_(spellings_deinit) struct spellings spellings = {};
		uint64_t addr = match->addr;

		if (match > matches.items && match[-1].addr == addr)
			continue;
		spellings_init(&spellings, match->symbol->name);
		if (place(object, &addr, match->size))
			user_probes_add(probes, object,
					xasprintf("%s:%s", pattern->scope, spellings.shown), addr,
					0);
		else
			log_note("skipping %s: no instruction at its start can be probed safely",
				 spellings.shown);
	}
	return named.count;
}

size_t user_probes_add_functions(struct probes *probes)
{
	struct user_probes *state = probes->state;
	size_t matched = 0;

	state->add_sites = add_functions;
	vec_for_each(object, &state->libraries.objects)
		matched += add_functions(probes, *object);
	return matched;
}

bool probe_user_has_match(const struct probe_request *request)
{
	_cleanup_(libraries_deinit) struct libraries libraries = {};

	libraries_find(&libraries, request->pattern->scope, request->scope, 0);
	vec_for_each(object, &libraries.objects)
		vec_for_each(symbol, &object_symtab(*object)->symbols)
			if (symbol_matches(request->pattern, symbol))
				return true;
	return false;
}

static void offer_functions(struct object *object, strvec *names)
{
	vec_for_each(symbol, &object_symtab(object)->symbols) {
		_cleanup_(spellings_deinit) struct spellings spellings = {};

		if (!is_called(symbol))
			continue;
		spellings_init(&spellings, symbol->name);
		vec_push(names, xstrdup(plainest(&spellings)));
	}
}

static int explain_no_match(const struct probes *probes)
{
	const struct pattern *pattern = probes->request.pattern;
	const objectvec *objects = &((struct user_probes *)probes->state)->libraries.objects;
	_cleanup_(near_deinit) struct near near = { .word = pattern->name };
	_cleanup_(strvec_deinit) strvec names = {};
	struct object *first = objects->items[0];
	const char *advice = " --list shows what a wildcard matches.";

	if (strchr(pattern->name, '@'))
		return log_usage("'%s' has a version. Leave it out: every version is traced.",
				 pattern->name);
	if (dynamic_imports(first->file, pattern->name))
		return log_error(
			-ENOENT,
			"%s only calls '%s'. Name the library that defines it, which ldd helps to find.",
			first->path, pattern->name);
	vec_for_each(object, objects)
		offer_functions(*object, &names);
	vec_for_each(name, &names)
		near_offer(&near, *name);
	if (near.count)
		advice = near_hint(&near);
	else if (is_go(first) && object_runtime(first)->has_layout)
		advice = " Go leaves out a function that it has inlined everywhere: name a caller.";
	else if (!object_symtab(first)->has_full_table)
		advice =
			" It is stripped: its debug package, or --debuginfod, would give more names.";
	return log_error(-ENOENT, "no function in %s matches '%s'.%s", first->path, pattern->name,
			 advice);
}

static int resolve(struct probes *probes)
{
	int err = open_library(probes);

	if (err)
		return err;
	if (probes->request.pattern->kind == PATTERN_USDT)
		return usdt_resolve(probes);
	if (!user_probes_add_functions(probes))
		return explain_no_match(probes);
	/* Each match that is left out has said why. */
	return probes->sites.count ? 0 : -EOPNOTSUPP;
}

static void complete(const struct probe_request *request, const char *prefix, strvec *words)
{
	const size_t lead = starts_with_any(prefix, WORDS("p:", "u:")) ? 2 : 0;
	_cleanup_(libraries_deinit) struct libraries libraries = {};
	_cleanup_(strvec_deinit) strvec names = {};
	const char *colon = strchr(prefix + lead, ':'), *typed = colon ? colon + 1 : prefix + lead;
	/* No library is called "\n", so the search for it passes over them all. */
	_cleanup_(freep) char *library =
		colon ? xstrndup(prefix + lead, colon - prefix - lead) : xstrdup("\n");
	strvec *choices = colon ? &names : &libraries.seen;

	libraries_find(&libraries, library, request->scope, 0);
	vec_for_each(object, &libraries.objects)
		(starts_with(prefix, "u:") ? usdt_offer : offer_functions)(*object, &names);
	strvec_sort(choices);
	vec_for_each(name, choices)
		if (starts_with(*name, typed) &&
		    (name == choices->items || strcmp(name[-1], *name)))
			vec_push(words, xasprintf("%.*s%s%s", (int)(typed - prefix), prefix, *name,
						  colon ? "" : ":"));
}

const struct probe_ops probe_user_ops = {
	.resolve = resolve,
	.configure = user_probes_configure,
	.attach = user_probes_attach,
	.notice = user_copies_notice,
	.complete = complete,
	.deinit = user_probes_deinit,
};
