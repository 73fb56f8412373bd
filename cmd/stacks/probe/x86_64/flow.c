/* Following a function's instructions, for probes that need its arguments and its result. */
#include "cmd/stacks/probe/user/place.h"
#include "core/base/intern.h"
#include "symbols/x86_64/code.h"

static bool is_jump(const ZydisDecodedInstruction *instruction)
{
	return instruction->meta.category == ZYDIS_CATEGORY_COND_BR ||
	       instruction->meta.category == ZYDIS_CATEGORY_UNCOND_BR;
}

static bool is_direct(const struct code_walk *walk)
{
	return walk->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

static bool is_scratch(const ZydisDecodedOperand *operand, unsigned int arguments)
{
	/* The arguments in their order, and the other registers that a call may change. */
	static const ZydisRegister registers[] = {
		ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDX,
		ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_R8,	ZYDIS_REGISTER_R9,
		ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11, ZYDIS_REGISTER_RAX,
	};

	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return false;
	for (size_t i = arguments; i < ARRAY_SIZE(registers); i++)
		if (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
						     operand->reg.value) == registers[i])
			return true;
	return operand->reg.value == ZYDIS_REGISTER_RFLAGS;
}

static bool writes_only_scratch(const struct code_walk *walk, unsigned int arguments)
{
	for (size_t i = 0; i < walk->instruction.operand_count; i++)
		if (walk->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    !is_scratch(&walk->operands[i], arguments))
			return false;
	return true;
}

void user_probe_place_cheaply(const struct object *object, uint64_t *addr, uint32_t size,
			      unsigned int arguments)
{
	struct code_walk walk;
	uint64_t place;

	code_walk_init(&walk, object->file, *addr, size);
	do {
		if (!code_walk_next(&walk))
			return;
	} while (writes_only_scratch(&walk, arguments));
	if (!(is_jump(&walk.instruction) && is_direct(&walk)) &&
	    walk.instruction.mnemonic != ZYDIS_MNEMONIC_PUSH)
		return;
	place = walk.addr;

	/* Whatever jumps there may have other things in the registers. */
	do {
		uint64_t target =
			is_jump(&walk.instruction) ? code_walk_relative(&walk, walk.operands) : 0;

		if (target > *addr && target <= place)
			return;
	} while (code_walk_next(&walk));
	*addr = place;
}

struct instruction {
	uint64_t addr;
	uint8_t length;
	bool returns;
};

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

static bool decode(const struct flow *flow, uint64_t addr, struct code_walk *walk)
{
	const GElf_Phdr *segment = elf_file_segment_at(flow->object->file, addr);

	if (!segment || !(segment->p_flags & PF_X))
		return false;
	code_walk_init(
		walk, flow->object->file, addr,
		MIN(segment->p_filesz - (addr - segment->p_vaddr), ZYDIS_MAX_INSTRUCTION_LENGTH));
	return code_walk_next(walk);
}

static bool is_stub(const struct flow *flow, uint64_t addr)
{
	struct code_walk walk;

	if (decode(flow, addr, &walk) && walk.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64)
		addr += walk.instruction.length;
	return decode(flow, addr, &walk) && is_jump(&walk.instruction) && !is_direct(&walk);
}

static bool has_rule(const struct flow *flow, uint64_t addr)
{
	return tables_find(flow->tables, flow->object, addr).kind != RULE_NONE;
}

/* Is the return address on top of the stack there, as at a function's first and last step? */
static bool has_no_frame(const struct flow *flow, uint64_t addr)
{
	struct unwind_rule rule = tables_find(flow->tables, flow->object, addr);

	return rule.kind == RULE_OFFSET && rule.reg == UNWIND_SP && rule.offset == sizeof(uint64_t);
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
	struct code_walk walk;
	uint64_t next, target;
	bool returns;

	if (intern_add(&flow->seen, &addr, sizeof(addr)) < seen)
		return 0;
	if (!*flow->budget || !decode(flow, addr, &walk) ||
	    (is_jump(&walk.instruction) && !is_direct(&walk)))
		return give_up(flow, addr, 0);
	--*flow->budget;
	returns = walk.instruction.mnemonic == ZYDIS_MNEMONIC_RET;
	if (returns && flow->has_rules && !has_no_frame(flow, addr))
		return give_up(flow, addr, 0);
	vec_push(&flow->found, { addr, walk.instruction.length, returns });
	next = addr + walk.instruction.length;
	target = is_jump(&walk.instruction) ? code_walk_relative(&walk, walk.operands) : 0;
	switch (walk.instruction.mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return is_stub(flow, target) ? give_up(flow, addr, target) : target;
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_INT:
		return follow_call(flow, addr, next);
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
		return 0;
	default:
		if (target)
			vec_push(&flow->pending, target);
		return next;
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
		if (each->returns && each->addr < covered)
			give_up(flow, each->addr, 0);
		else if (each->returns)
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
