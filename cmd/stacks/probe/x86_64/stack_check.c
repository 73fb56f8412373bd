/*
 * A Go function begins by comparing %rsp, less its frame if that is large, with a limit in its g,
 * and by a jbe to the call of runtime.morestack. Nothing before that jump touches the stack.
 */
#include "cmd/stacks/probe/user/place.h"
#include "symbols/x86_64/code.h"

#define CHECK_MAX 64

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister which)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == which;
}

/* Of g.stackguard0, or of g.stackguard1 for a function of the system stack. */
static bool is_limit(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       operand->mem.base == ZYDIS_REGISTER_R14 &&
	       (operand->mem.disp.value == 16 || operand->mem.disp.value == 24);
}

/* Does it only fetch g into %r14, or work out the end of the frame in %r12? */
static bool prepares_check(const struct code_walk *walk)
{
	switch (walk->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_SUB:
		return is_register(walk->operands, ZYDIS_REGISTER_R12) ||
		       is_register(walk->operands, ZYDIS_REGISTER_R14);
	case ZYDIS_MNEMONIC_JB:
	case ZYDIS_MNEMONIC_NOP:
		return true;
	default:
		return false;
	}
}

uint32_t user_probe_stack_check_size(const struct object *object, uint64_t addr, uint32_t size)
{
	struct code_walk walk;

	code_walk_init(&walk, object->file, addr, MIN(size, CHECK_MAX));
	do {
		if (!code_walk_next(&walk))
			return 0;
	} while (prepares_check(&walk));
	if (walk.instruction.mnemonic != ZYDIS_MNEMONIC_CMP || !is_limit(&walk.operands[1]) ||
	    !code_walk_next(&walk) || walk.instruction.mnemonic != ZYDIS_MNEMONIC_JBE)
		return 0;
	return walk.addr + walk.instruction.length - addr;
}
