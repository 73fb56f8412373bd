#include "cmd/stacks/probe/user/exits.h"

#include "cmd/stacks/probe/user/place.h"
#include "core/base/intern.h"

/* The search through one function. */
struct flow {
	struct unwind_tables *tables;
	struct object *object;
	size_t *budget;
	struct function_exits *exits;
	bool only_code, has_rules;
	struct intern seen;
	VEC(uint64_t) pending;
	VEC(struct instruction) found;
};

static bool is_code(const struct flow *flow, uint64_t addr)
{
	const GElf_Phdr *segment = elf_file_segment_at(flow->object->file, addr);

	return segment && segment->p_flags & PF_X;
}

static bool has_rule(const struct flow *flow, uint64_t addr)
{
	return tables_find(flow->tables, flow->object, addr).kind != RULE_NONE;
}

/* Is the stack there as the call left it, as at a function's first and last step? */
static bool has_no_frame(const struct flow *flow, uint64_t addr)
{
	struct unwind_rule rule = tables_find(flow->tables, flow->object, addr);

	return rule.kind == RULE_OFFSET && rule.reg == UNWIND_SP && rule.offset == ARCH_CALL_PUSH;
}

static uint64_t give_up(struct flow *flow, uint64_t addr, uint64_t stub)
{
	vec_push(&flow->exits->unknown, { addr, stub });
	return 0;
}

/*
 * After a call that never returns may come another function, or data, where a breakpoint would do
 * harm. Only unwind information tells those from more of the same function.
 */
static uint64_t follow_call(struct flow *flow, uint64_t addr, uint64_t next)
{
	if (!has_rule(flow, addr))
		return flow->only_code ? next : give_up(flow, addr, 0);
	return has_rule(flow, next) && (has_no_frame(flow, addr) || !has_no_frame(flow, next)) ?
		       next :
		       0;
}

/* Returns the address of the next instruction, or 0 if control does not get there. */
static uint64_t follow(struct flow *flow, uint64_t addr)
{
	size_t seen = flow->seen.ends.count;
	struct instruction insn;

	if (intern_add(&flow->seen, &addr, sizeof(addr)) < seen)
		return 0;
	if (!*flow->budget || !is_code(flow, addr))
		return give_up(flow, addr, 0);
	--*flow->budget;
	insn = user_probe_decode(flow->object, addr);
	if (insn.kind == INSTRUCTION_UNKNOWN ||
	    (insn.kind == INSTRUCTION_RETURN && flow->has_rules && !has_no_frame(flow, addr)))
		return give_up(flow, addr, 0);
	vec_push(&flow->found, insn);
	switch (insn.kind) {
	case INSTRUCTION_PLAIN:
		if (insn.target)
			vec_push(&flow->pending, insn.target);
		return addr + insn.length;
	case INSTRUCTION_JUMP:
		return is_code(flow, insn.target) && user_probe_is_stub(flow->object, insn.target) ?
			       give_up(flow, addr, insn.target) :
			       insn.target;
	case INSTRUCTION_CALL:
		return follow_call(flow, addr, addr + insn.length);
	default:
		return 0;
	}
}

static int compare_instructions(const void *left, const void *right)
{
	const struct instruction *a = left, *b = right;

	return COMPARE(a->addr, b->addr);
}

/* A byte may be a return to one path and part of a longer instruction to another. */
static void keep_returns(struct flow *flow)
{
	uint64_t covered = 0;

	vec_sort(&flow->found, compare_instructions);
	vec_for_each(each, &flow->found) {
		if (each->kind == INSTRUCTION_RETURN && each->addr < covered)
			give_up(flow, each->addr, 0);
		else if (each->kind == INSTRUCTION_RETURN)
			vec_push(&flow->exits->returns, each->addr);
		covered = MAX(covered, each->addr + each->length);
	}
}

void user_probe_find_exits(struct unwind_tables *tables, struct object *object, uint64_t addr,
			   bool only_code, size_t *budget, struct function_exits *exits)
{
	struct flow flow = { tables, object, budget, exits, only_code };

	flow.has_rules = has_rule(&flow, addr);
	vec_push(&flow.pending, addr);
	while (flow.pending.count)
		for (addr = flow.pending.items[--flow.pending.count]; addr;)
			addr = follow(&flow, addr);
	keep_returns(&flow);
	vec_deinit(&flow.pending);
	vec_deinit(&flow.found);
	intern_deinit(&flow.seen);
}
