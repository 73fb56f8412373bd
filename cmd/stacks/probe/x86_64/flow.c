/* Following a function's instructions, for probes that need its arguments and its result. */
#include "cmd/stacks/probe/user/place.h"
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

static bool decode(const struct object *object, uint64_t addr, struct code_walk *walk)
{
	const GElf_Phdr *segment = elf_file_segment_at(object->file, addr);

	if (!segment)
		return false;
	code_walk_init(
		walk, object->file, addr,
		MIN(segment->p_filesz - (addr - segment->p_vaddr), ZYDIS_MAX_INSTRUCTION_LENGTH));
	return code_walk_next(walk);
}

bool user_probe_is_stub(const struct object *object, uint64_t addr)
{
	struct code_walk walk;

	if (decode(object, addr, &walk) && walk.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64)
		addr += walk.instruction.length;
	return decode(object, addr, &walk) && is_jump(&walk.instruction) && !is_direct(&walk);
}

static enum instruction_kind kind_of(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return INSTRUCTION_JUMP;
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_INT:
		return INSTRUCTION_CALL;
	case ZYDIS_MNEMONIC_RET:
		return INSTRUCTION_RETURN;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
		return INSTRUCTION_STOP;
	default:
		return INSTRUCTION_PLAIN;
	}
}

struct instruction user_probe_decode(const struct object *object, uint64_t addr)
{
	struct code_walk walk;

	if (!decode(object, addr, &walk) || (is_jump(&walk.instruction) && !is_direct(&walk)))
		return (struct instruction){ addr };
	return (struct instruction){
		addr, walk.instruction.length, kind_of(walk.instruction.mnemonic),
		is_jump(&walk.instruction) ? code_walk_relative(&walk, walk.operands) : 0
	};
}
