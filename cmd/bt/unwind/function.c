#include "cmd/bt/unwind/function.h"

#define FUNCTION_MAX (256 << 10)
#define DEPTH_UNSET (-2)
#define DEPTH_MAX (32 << 10)
#define SWEEPS_MAX 4

/* Static functions may share a name. The whole is the one that jumps into the part. */
static struct function *find_whole(struct kernel *kernel, struct function *part)
{
	const struct ksym *symbol = part->symbol, *other = NULL;
	const char *suffix = strstr(symbol->name, ".cold");
	_cleanup_(freep) char *name = NULL;
	struct function *found = part;

	if (!suffix)
		return part;
	name = xstrndup(symbol->name, suffix - symbol->name);
	while ((other = kallsyms_next_named(kernel->symbols, name, other))) {
		const struct ksym *first = kallsyms_at(kernel->symbols, other->addr);
		struct function *whole;

		if (!first || strstr(first->name, ".cold") ||
		    !(whole = function_at(kernel, other->addr)))
			continue;
		function_decode(kernel, whole);
		vec_for_each(exit, &whole->exits)
			if (*exit - symbol->addr < symbol->size)
				return whole;
		if (!other->module == !symbol->module)
			found = whole; /* the jump may be one that a static key has taken out */
	}
	return found;
}

struct function *function_at(struct kernel *kernel, uint64_t addr)
{
	const struct ksym *symbol =
		addr < kernel->processor->code_base ? NULL : kallsyms_at(kernel->symbols, addr);
	struct function *function;

	/* With call depth tracking, calls go to a few instructions in the padding. */
	if (symbol && (starts_with(symbol->name, "__pfx_") || starts_with(symbol->name, "__cfi_")))
		symbol = kallsyms_at(kernel->symbols, symbol->addr + symbol->size);
	if (!symbol || !ksym_is_code(symbol))
		return NULL;
	HASH_FIND_PTR(kernel->functions, &symbol, function);
	if (function)
		return function;
	function = xnew(struct function);
	function->symbol = symbol;
	function->role = kernel->processor->role_of(symbol->name);
	function->whole = function;
	HASH_ADD_PTR(kernel->functions, symbol, function);
	function->whole = find_whole(kernel, function);
	return function;
}

const struct insn *function_insn(const struct function *function, uint64_t addr)
{
	return vec_find_covering(&function->insns, addr, length, addr);
}

/* A thunk without a symbol is one that the ITS mitigation made at run time. */
static enum function_role role_at(const struct kernel *kernel, uint64_t addr)
{
	const struct ksym *symbol = kallsyms_at(kernel->symbols, addr);
	uint8_t code[INSN_MAX_LENGTH];
	ssize_t got;

	if (symbol)
		return kernel->processor->role_of(symbol->name);
	got = kernel_read_code(kernel, addr, code, sizeof(code));
	return got > 0 && kernel->processor->decode(code, got, addr).kind == INSN_JUMP_INDIRECT ?
		       ROLE_FORWARDS :
		       ROLE_ORDINARY;
}

/* Make a call or jump to a thunk into what it stands for, and note the ways out. */
static void see_through_thunks(const struct kernel *kernel, struct function *function,
			       struct insn *insn)
{
	enum function_role role;
	bool leaves;

	if (function->symbol->module && kernel->processor->pass_veneer &&
	    (insn->kind == INSN_CALL || insn->kind == INSN_JUMP))
		insn->target = kernel->processor->pass_veneer(kernel, insn->target);
	leaves = insn->target && insn->target - function->symbol->addr >= function->symbol->size;
	role = leaves ? role_at(kernel, insn->target) : ROLE_ORDINARY;
	if (insn->kind == INSN_CALL) {
		if (role == ROLE_FORWARDS)
			insn->kind = INSN_CALL_INDIRECT;
	} else if (role == ROLE_FORWARDS || insn->kind == INSN_JUMP_INDIRECT) {
		function->jumps_indirectly = true;
		insn->kind = insn->kind == INSN_BRANCH ? INSN_PLAIN : INSN_JUMP_INDIRECT;
	} else if (role == ROLE_RETURNS) {
		insn->kind = insn->kind == INSN_BRANCH ? INSN_PLAIN : INSN_RETURN;
	} else if (leaves) {
		vec_push(&function->exits, insn->target);
	}
}

static bool falls_through(const struct insn *insn)
{
	return insn->kind != INSN_JUMP && insn->kind != INSN_JUMP_INDIRECT &&
	       insn->kind != INSN_RETURN && insn->kind != INSN_TRAP;
}

static int32_t deepen(int32_t depth, int64_t growth)
{
	if (depth < 0)
		return depth;
	return depth + growth < 0 || depth + growth > DEPTH_MAX ? DEPTH_UNKNOWN : depth + growth;
}

struct sweep {
	struct function *function;
	int call_pushes;
	int32_t frame_depth; /* where the frame pointer points */
	bool switches_stack;
};

static int32_t depth_after(struct sweep *sweep, const struct insn *insn)
{
	switch (insn->kind) {
	case INSN_SET_FRAME:
		if (sweep->frame_depth < 0)
			sweep->frame_depth = deepen(insn->depth, -insn->offset);
		return insn->depth;
	case INSN_FROM_FRAME:
		return deepen(sweep->frame_depth, insn->growth);
	case INSN_LOAD_STACK:
		return sweep->switches_stack ? insn->depth : DEPTH_UNKNOWN;
	case INSN_GROW:
		return DEPTH_UNKNOWN;
	default:
		return deepen(insn->depth, insn->growth);
	}
}

static int32_t record_after(const struct insn *insn)
{
	if (insn->kind == INSN_SET_FRAME)
		return deepen(insn->depth, -insn->offset);
	return insn->drops_frame ? 0 : insn->record;
}

static int32_t record_before(const struct sweep *sweep, const struct insn *insn,
			     const struct insn *next)
{
	if (insn->kind == INSN_SET_FRAME)
		return 0;
	return insn->drops_frame ? sweep->frame_depth : next->record;
}

static struct insn *target_in(const struct function *function, const struct insn *insn)
{
	bool jumps =
		insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH || insn->kind == INSN_CALL;

	return jumps ? (struct insn *)function_insn(function, insn->target) : NULL;
}

static bool reach(struct insn *insn, int32_t depth, int32_t record)
{
	if (!insn || insn->depth != DEPTH_UNSET || depth == DEPTH_UNSET)
		return false;
	insn->depth = depth;
	insn->record = record;
	return true;
}

/*
 * A forward jump settles its target before the sweep gets there, so the code after a call that
 * never returns is not taken for its continuation. Returns whether another sweep is due.
 */
static bool sweep_forward(struct sweep *sweep)
{
	struct function *function = sweep->function;
	const struct insn *last = &function->insns.items[function->insns.count - 1];
	bool again = false;

	vec_for_each(insn, &function->insns) {
		struct insn *target = target_in(function, insn);
		int32_t after;

		if (insn->depth == DEPTH_UNSET)
			continue;
		after = depth_after(sweep, insn);
		if (reach(target,
			  insn->kind == INSN_CALL ? deepen(after, sweep->call_pushes) : after,
			  record_after(insn)))
			again |= target < insn;
		if (insn < last && falls_through(insn))
			reach(insn + 1, after, record_after(insn));
	}
	return again;
}

/* Code that only a table or a static key leads to has the depth of whatever it goes on to. */
static bool sweep_backward(const struct sweep *sweep)
{
	struct function *function = sweep->function;
	bool again = false;

	for (size_t i = function->insns.count; i--;) {
		struct insn *insn = &function->insns.items[i];
		const struct insn *next = NULL;

		if (insn->depth != DEPTH_UNSET)
			continue;
		if (insn->kind == INSN_JUMP)
			next = target_in(function, insn) ?: target_in(function->whole, insn);
		else if (falls_through(insn) && insn->kind < INSN_FROM_FRAME &&
			 i + 1 < function->insns.count)
			next = insn + 1;
		if (insn->kind == INSN_RETURN)
			again |= reach(insn, 0, 0);
		else if (next)
			again |= reach(insn, deepen(next->depth, -(int64_t)insn->growth),
				       record_before(sweep, insn, next));
	}
	return again;
}

static void find_depths(const struct kernel *kernel, struct function *function)
{
	struct sweep sweep = { function, kernel->processor->call_pushes, DEPTH_UNKNOWN };

	vec_for_each(insn, &function->insns)
		sweep.switches_stack |= insn->kind == INSN_POP_STACK;
	if (function->whole != function) {
		vec_for_each(insn, &function->whole->insns)
			reach(target_in(function, insn), insn->depth, insn->record);
	} else if (!strstr(function->symbol->name, ".cold")) {
		reach(function->insns.items, 0, 0);
	}
	for (int i = 0; i < SWEEPS_MAX && sweep_forward(&sweep);)
		i++;
	for (int i = 0; i < SWEEPS_MAX && sweep_backward(&sweep); i++)
		sweep_forward(&sweep);
	vec_for_each(insn, &function->insns)
		insn->depth = MAX(insn->depth, DEPTH_UNKNOWN);
}

void function_decode(struct kernel *kernel, struct function *function)
{
	const uint64_t start = function->symbol->addr;
	_cleanup_(freep) uint8_t *code = NULL;
	ssize_t size = MIN(function->symbol->size, FUNCTION_MAX);
	struct insn insn = {};

	if (function->decoded)
		return;
	function->decoded = true;
	code = xmalloc(size);
	size = kernel_read_code(kernel, start, code, size);
	if (size <= 0)
		return;
	for (ssize_t at = 0; at < size; at += insn.length) {
		insn = kernel->processor->decode(code + at, size - at, start + at);
		insn.depth = DEPTH_UNSET;
		insn.record = DEPTH_UNKNOWN;
		see_through_thunks(kernel, function, &insn);
		vec_push(&function->insns, insn);
	}
	find_depths(kernel, function);
	/* Assembly may run on into the next symbol. */
	insn = function->insns.items[function->insns.count - 1];
	if (insn.kind == INSN_PLAIN && deepen(insn.depth, insn.growth) == 0)
		vec_push(&function->exits, start + size);
}

static void function_free(struct function *function)
{
	vec_deinit(&function->insns);
	vec_deinit(&function->exits);
	free(function);
}

void functions_free(struct kernel *kernel)
{
	hash_release(kernel->functions, function_free);
}
