#include "cmd/bt/unwind/insn.h"
#include "cmd/bt/x86_64/operations.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>

#define REG_SP 4
#define REG_BP 5
#define NO_REG (-1)

/* The minimal mode is several times faster, and leaves the operands in their raw form. */
struct operands {
	int reg, rm; /* `rm` is NO_REG for memory */
	int base;    /* of a memory operand without an index */
};

static struct operands operands_of(const ZydisDecodedInstruction *in)
{
	struct operands operands = { in->raw.modrm.reg | in->raw.rex.R << 3, NO_REG, NO_REG };
	int rm = in->raw.modrm.rm | in->raw.rex.B << 3;

	if (in->raw.modrm.mod == 3)
		operands.rm = rm;
	else if (in->raw.modrm.rm != REG_SP && in->raw.modrm.mod)
		operands.base = rm;
	else if (in->raw.modrm.rm == REG_SP && in->raw.sib.index == REG_SP && !in->raw.rex.X)
		operands.base = in->raw.sib.base | in->raw.rex.B << 3;
	return operands;
}

static void decode_move(struct insn *insn, int to, int from)
{
	if (to == REG_SP)
		insn->kind = from == REG_BP ? INSN_FROM_FRAME : INSN_LOAD_STACK;
	else if (to == REG_BP && from == REG_SP)
		insn->kind = INSN_SET_FRAME;
}

static void decode_arithmetic(struct insn *insn, const ZydisDecodedInstruction *in)
{
	const struct operands operands = operands_of(in);
	bool immediate = in->opcode == 0x81 || in->opcode == 0x83;

	switch (in->opcode) {
	case 0x89:
		decode_move(insn, operands.rm, operands.reg);
		break;
	case 0x8b:
		decode_move(insn, operands.reg, operands.rm);
		break;
	case 0x8d: /* lea */
		if (operands.reg != REG_SP)
			break;
		insn->growth = -in->raw.disp.value;
		insn->kind = operands.base == REG_SP ? INSN_PLAIN :
			     operands.base == REG_BP ? INSN_FROM_FRAME :
						       INSN_GROW;
		break;
	case 0x03:
	case 0x2b:
		if (operands.reg == REG_SP)
			insn->kind = INSN_GROW;
		break;
	case 0x01:
	case 0x29:
	case 0x81:
	case 0x83:
		if (operands.rm != REG_SP || in->mnemonic == ZYDIS_MNEMONIC_CMP)
			break;
		if (immediate && in->mnemonic == ZYDIS_MNEMONIC_SUB)
			insn->growth = in->raw.imm[0].value.s;
		else if (immediate && in->mnemonic == ZYDIS_MNEMONIC_ADD)
			insn->growth = -in->raw.imm[0].value.s;
		else
			insn->kind = INSN_GROW;
		break;
	}
}

static void decode_effect(struct insn *insn, const ZydisDecodedInstruction *in)
{
	bool relative = in->raw.imm[0].is_relative;

	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		insn->kind = relative ? INSN_CALL : INSN_CALL_INDIRECT;
		break;
	case ZYDIS_MNEMONIC_JMP:
		insn->kind = relative ? INSN_JUMP : INSN_JUMP_INDIRECT;
		break;
	case ZYDIS_MNEMONIC_RET:
		/* Older kernels call their first C function by a far return. */
		insn->kind = in->opcode == 0xcb ? INSN_CALL_INDIRECT : INSN_RETURN;
		break;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_SYSRET:
		insn->kind = INSN_TRAP;
		break;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		insn->growth = 8;
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		if (in->opcode == 0x58 + REG_SP && !in->raw.rex.B)
			insn->kind = INSN_POP_STACK;
		else
			insn->growth = -8;
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		insn->kind = INSN_FROM_FRAME;
		insn->growth = -8;
		break;
	default:
		if (relative)
			insn->kind = INSN_BRANCH;
		else if (in->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && in->raw.rex.W)
			decode_arithmetic(insn, in);
	}
	if (relative)
		insn->target = insn->addr + in->length + in->raw.imm[0].value.s;
}

struct insn x86_64_decode(const void *code, size_t size, uint64_t addr)
{
	struct insn insn = { .addr = addr };
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &decoded)))
		return (struct insn){ .addr = addr, .length = 1, .kind = INSN_TRAP };
	insn.length = decoded.length;
	decode_effect(&insn, &decoded);
	return insn;
}
