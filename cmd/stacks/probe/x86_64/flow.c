/* Following a function's instructions, for probes that need its arguments and its result. */
#include "cmd/stacks/probe/user/place.h"
#include "core/base/intern.h"
#include "symbols/x86_64/code.h"

#define PROLOGUE_BYTES 32
#define INSTRUCTIONS_MAX 65536

static bool is_jump(const ZydisDecodedInstruction *instruction)
{
	return instruction->meta.category == ZYDIS_CATEGORY_COND_BR ||
	       instruction->meta.category == ZYDIS_CATEGORY_UNCOND_BR;
}

static bool is_direct(const struct code_walk *walk)
{
	return walk->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

void user_probe_place_cheaply(const struct object *object, uint64_t *addr)
{
	struct code_walk walk;

	code_walk_init(&walk, object->file, *addr, PROLOGUE_BYTES);
	while (code_walk_next(&walk)) {
		ZydisMnemonic mnemonic = walk.instruction.mnemonic;

		if ((is_jump(&walk.instruction) && is_direct(&walk)) ||
		    mnemonic == ZYDIS_MNEMONIC_PUSH)
			*addr = walk.addr;
		if (mnemonic != ZYDIS_MNEMONIC_ENDBR64 && mnemonic != ZYDIS_MNEMONIC_TEST &&
		    mnemonic != ZYDIS_MNEMONIC_CMP)
			return;
	}
}

/* The search through one function. */
struct flow {
	struct unwind_tables *tables;
	struct object *object;
	struct intern seen;
	VEC(uint64_t) pending;
	struct function_exits *exits;
};

/*
 * Returns the address of the next instruction, or 0 if control does not get there. After a call
 * that never returns may come data, where a breakpoint would do harm. So code counts only if it has
 * unwind information, or is reached from the entry with no call on the way.
 */
static uint64_t follow(struct flow *flow, uint64_t addr)
{
	size_t seen = flow->seen.ends.count, size = ZYDIS_MAX_INSTRUCTION_LENGTH;
	struct code_walk walk;
	uint64_t next;

	if (intern_add(&flow->seen, &addr, sizeof(addr)) < seen)
		return 0;
	/* The code may end within the longest instruction. */
	do
		code_walk_init(&walk, flow->object->file, addr, size);
	while (!walk.size && --size);
	if (seen >= INSTRUCTIONS_MAX || !code_walk_next(&walk) ||
	    (is_jump(&walk.instruction) && !is_direct(&walk))) {
		vec_push(&flow->exits->jumps, addr);
		return 0;
	}
	next = addr + walk.instruction.length;
	if (is_jump(&walk.instruction))
		vec_push(&flow->pending, code_walk_relative(&walk, walk.operands));
	switch (walk.instruction.mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		vec_push(&flow->exits->returns, addr);
		return 0;
	case ZYDIS_MNEMONIC_CALL:
		if (tables_find(flow->tables, flow->object, addr).kind == RULE_NONE)
			vec_push(&flow->exits->jumps, addr);
		return tables_find(flow->tables, flow->object, next).kind == RULE_NONE ? 0 : next;
	case ZYDIS_MNEMONIC_JMP:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
		return 0;
	default:
		return next;
	}
}

void user_probe_find_exits(struct unwind_tables *tables, struct object *object, uint64_t addr,
			   struct function_exits *exits)
{
	struct flow flow = { tables, object, .exits = exits };

	vec_push(&flow.pending, addr);
	while (flow.pending.count)
		for (addr = flow.pending.items[--flow.pending.count]; addr;)
			addr = follow(&flow, addr);
	vec_deinit(&flow.pending);
	intern_deinit(&flow.seen);
}
