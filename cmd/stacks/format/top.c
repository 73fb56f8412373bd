#include "cmd/stacks/format/top.h"

#include "cmd/stacks/format/owner.h"
#include "core/out/sink.h"
#include "core/stack/format/words.h"

#include <inttypes.h>

/* What tells one row from another. Whatever the detail leaves out is zero. */
struct function_key {
	uint32_t pid, tid;
	char comm[COMM_SIZE];
	uint32_t name, object; /* 1 + their numbers in `texts` */
	uint16_t is_kernel, language;
};

struct function {
	struct function_key key;
	uint64_t own, total;
	uint64_t last_stack; /* that was added to `total`, so that recursion counts once */
	size_t depth;	     /* its least distance from a leaf: of equals, the nearer says more */
};

void top_deinit(struct top *top)
{
	intern_deinit(&top->keys);
	intern_deinit(&top->texts);
	vec_deinit(&top->functions);
}

static void add_function(struct top *top, const struct function_key *key, uint64_t weight,
			 size_t depth, bool is_own)
{
	uint32_t number = intern_add(&top->keys, key, sizeof(*key));
	struct function *function;

	if (number == top->functions.count)
		vec_push(&top->functions, { *key, .depth = depth });
	function = &top->functions.items[number];
	if (TAKE(function->last_stack, top->stacks) != top->stacks)
		function->total += weight;
	function->depth = MIN(function->depth, depth);
	if (is_own)
		function->own += weight;
}

/* As in a stack, but not escaped: the sink does that. */
static uint32_t keep_name(struct top *top, const struct frame *frame)
{
	_cleanup_(freep) char *place = NULL;

	if (!frame->name && frame->object)
		place = xasprintf("[%s+0x%" PRIx64 "]", basename(frame->object), frame->offset);
	return intern_add_text(&top->texts, frame->name ?: place ?: "[unknown]");
}

static void add_sample(struct top *top, const struct profile_sample *sample)
{
	const struct frame *owner = sample_owner(sample);
	const struct stack *stack = &sample->stack;
	struct function_key key = {};
	size_t depth = 0;

	top->stacks++;
	top->weight += sample->weight;
	if (top->detail.comms) {
		key.pid = sample->key.pid;
		key.tid = top->detail.tids ? sample->key.tid : 0;
		memcpy(key.comm, sample->key.comm, strnlen(sample->key.comm, COMM_SIZE));
	}
	if (!owner) {
		_cleanup_(freep) char *mark = stack_truncation_mark(stack);

		key.name = intern_add_text(&top->texts, mark ?: "[unknown]");
		add_function(top, &key, sample->weight, 0, true);
	}
	for (int half = 0; half < 2; half++) {
		key.is_kernel = !half;
		vec_for_each(frame, key.is_kernel ? &stack->kernel : &stack->user) {
			key.name = keep_name(top, frame);
			key.language = frame->language;
			key.object = top->detail.objects || frame->language == LANGUAGE_PYTHON ?
					     intern_add_text(&top->texts, frame->object) :
					     0;
			add_function(top, &key, sample->weight, depth++, frame == owner);
		}
	}
}

void top_add(struct top *top, const struct profile *profile)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};

	top->detail = profile->detail;
	for (size_t i = 0; i < profile_size(profile); i++) {
		profile_read(profile, i, &sample);
		if (sample.weight)
			add_sample(top, &sample);
	}
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct function *a = left, *b = right;
	const struct top *top = context;

	int order = COMPARE(b->own, a->own) ?: COMPARE(b->total, a->total);

	order = order ?: COMPARE(a->depth, b->depth);
	order = order ?:
			strcmp(intern_text(&top->texts, a->key.name),
			       intern_text(&top->texts, b->key.name));
	return order ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

enum {
	SHOW_COUNT = 1 << UNIT_NONE,
	SHOW_TIME = 1 << UNIT_NS,
	SHOW_BYTES = 1 << UNIT_BYTES,
	SHOW_PROCESS = SHOW_BYTES << 1,
	SHOW_THREAD = SHOW_BYTES << 2,
};

static const struct column columns[] = {
	{ "own_percent", "OWN%", 6, .scale = 2, .decimals = 2, .json_scaled = true },
	{ "own", "OWN", 10, .when = SHOW_COUNT },
	{ NULL, "OWN(ms)", 12, .scale = 6, .decimals = 3, .when = SHOW_TIME },
	{ NULL, "OWN(bytes)", 12, .when = SHOW_BYTES },
	{ "total_percent", "TOTAL%", 7, .scale = 2, .decimals = 2, .json_scaled = true },
	{ "total", "TOTAL", 10, .when = SHOW_COUNT },
	{ NULL, "TOTAL(ms)", 12, .scale = 6, .decimals = 3, .when = SHOW_TIME },
	{ NULL, "TOTAL(bytes)", 12, .when = SHOW_BYTES },
	{ "unit" },
	{ "pid", "PID", 7, .when = SHOW_PROCESS },
	{ "tid", "TID", 7, .when = SHOW_THREAD },
	{ "comm", "COMM", -15, .when = SHOW_PROCESS },
	{ "name" },
	{ "object" },
	{ "language" },
	{ "kernel" },
	{ NULL, "FUNCTION" },
};

/* In hundredths. */
static struct cell cell_percent(uint64_t part, uint64_t whole)
{
	return cell_uint(((unsigned __int128)part * 10000 + whole / 2) / whole);
}

static void print_function(const struct top *top, struct table *table, uint64_t time,
			   const struct function *function)
{
	const struct function_key *key = &function->key;
	const struct cell own = cell_uint(function->own), total = cell_uint(function->total);
	const char *name = intern_text(&top->texts, key->name);
	const char *object = intern_text(&top->texts, key->object);
	_cleanup_(freep) char *shown =
		key->language == LANGUAGE_PYTHON && object ?
			xasprintf("%s (%s)", name, basename(object)) :
			xasprintf("%s%s", name, key->is_kernel ? " [kernel]" : "");

	table_row(table, time,
		  (struct cell[]){ cell_percent(function->own, top->weight), own, own, own,
				   cell_percent(function->total, top->weight), total, total, total,
				   cell_string(unit_name(top->detail.unit)),
				   key->pid ? cell_uint(key->pid) : CELL_NONE,
				   key->tid ? cell_uint(key->tid) : CELL_NONE,
				   cell_chars(top->detail.comms ? key->comm : NULL, COMM_SIZE),
				   cell_string(name), cell_string(object),
				   cell_string(language_name(key->language)),
				   cell_bool(key->is_kernel), cell_string(shown) });
}

void top_print(struct top *top, size_t count, struct output *out, uint64_t time)
{
	struct table table = { TABLE(out, "function", columns),
			       .shown = 1 << top->detail.unit |
					(top->detail.comms ? SHOW_PROCESS : 0) |
					(top->detail.tids ? SHOW_THREAD : 0) };

	if (!top->weight)
		return;
	qsort_r(top->functions.items, top->functions.count, sizeof(struct function),
		compare_functions, top);
	table_header(&table);
	for (size_t i = 0; i < MIN(count, top->functions.count); i++)
		print_function(top, &table, time, &top->functions.items[i]);
}
