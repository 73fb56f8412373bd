#include "symbols/runtime/go/assembly.h"

#define WORD 8
/* What a call to C may change: all but %rbx, %rbp, %rsp and %r12 to %r15. */
#define SCRATCH_REGISTERS 0x0f37

int go_register(ZydisRegister which)
{
	static const int numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

	if (which < ZYDIS_REGISTER_RAX || which > ZYDIS_REGISTER_R15)
		return -1;
	return numbers[which - ZYDIS_REGISTER_RAX];
}

int go_register_operand(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? go_register(operand->reg.value) : -1;
}

/* The register of an operand that is one register plus a number, or -1. */
static int base_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index)
		return -1;
	return go_register(operand->mem.base);
}

static unsigned int written_registers(const struct code_walk *walk)
{
	unsigned int written = 0;

	for (size_t i = 0; i < walk->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &walk->operands[i];
		int number;

		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		number = go_register(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
								      operand->reg.value));
		written |= number < 0 ? 0 : 1U << number;
	}
	return written;
}

static void decode_flow(struct go_table *table, const struct code_walk *walk,
			struct go_instruction *instruction)
{
	const ZydisDecodedOperand *operand = &walk->operands[0];
	struct go_effect *effect = &instruction->effect;
	uint64_t target = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ?
				  code_walk_relative(walk, operand) :
				  0;

	switch (walk->instruction.meta.category) {
	case ZYDIS_CATEGORY_CALL:
		effect->kind = go_function_is(table, target, GO_SAVE_FUNCTION) ? EFFECT_SAVE :
										 EFFECT_OTHER;
		effect->clobbers = SCRATCH_REGISTERS;
		break;
	case ZYDIS_CATEGORY_RET:
		instruction->returns = true;
		instruction->goes_on = false;
		break;
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_COND_BR:
		instruction->goes_on = walk->instruction.meta.category == ZYDIS_CATEGORY_COND_BR;
		instruction->target = target;
		break;
	case ZYDIS_CATEGORY_PUSH:
		effect->kind = EFFECT_PUSH;
		break;
	case ZYDIS_CATEGORY_POP:
		effect->kind = EFFECT_POP;
		break;
	default:
		break;
	}
}

static void decode_data(const struct code_walk *walk, struct go_effect *effect)
{
	const ZydisDecodedOperand *to = &walk->operands[0], *from = &walk->operands[1];
	ZydisMnemonic mnemonic = walk->instruction.mnemonic;

	if (base_of(to) == UNWIND_SP && to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
		effect->kind = EFFECT_STORE;
		effect->from = mnemonic == ZYDIS_MNEMONIC_MOV ? go_register_operand(from) : -1;
		effect->offset = to->mem.disp.value;
	} else if (effect->to < 0) {
		return;
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
		effect->from = go_register_operand(from);
		effect->kind = effect->from < 0 ? EFFECT_LOAD : EFFECT_COPY;
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA && base_of(from) >= 0) {
		effect->kind = EFFECT_COPY;
		effect->from = base_of(from);
		effect->offset = from->mem.disp.value;
	} else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
		   from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		effect->kind = EFFECT_COPY;
		effect->from = effect->to;
		effect->offset = from->imm.value.s * (mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1);
	}
}

bool go_decode(struct go_table *table, uint64_t end, struct go_instruction *instruction)
{
	struct go_effect *effect = &instruction->effect;
	struct code_walk walk;

	code_walk_init(&walk, go_table_file(table), instruction->addr,
		       MIN(end - instruction->addr, ZYDIS_MAX_INSTRUCTION_LENGTH));
	if (!code_walk_next(&walk))
		return false;
	instruction->size = walk.instruction.length;
	instruction->is_syscall = walk.instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
	instruction->goes_on = true;
	*effect = (struct go_effect){ .to = -1, .clobbers = written_registers(&walk) };
	if (walk.instruction.operand_count_visible) {
		effect->to = go_register_operand(&walk.operands[0]);
		decode_data(&walk, effect);
	}
	decode_flow(table, &walk, instruction);
	instruction->replaces_sp = effect->to == UNWIND_SP &&
				   (effect->kind == EFFECT_LOAD ||
				    (effect->kind == EFFECT_COPY && effect->from != UNWIND_SP));
	return true;
}

struct go_frame_state go_state_at_entry(void)
{
	struct go_frame_state entry = { .slot = NO_DEPTH, .saved = NO_DEPTH, .popped = NO_DEPTH };

	for (int i = 0; i < UNWIND_REGS; i++)
		entry.registers[i] = i == UNWIND_SP ? WORD : NO_DEPTH;
	return entry;
}

struct go_frame_state go_state_after(const struct go_instruction *instruction)
{
	const struct go_effect *effect = &instruction->effect;
	const struct go_frame_state *before = &instruction->state;
	struct go_frame_state after = *before;
	int16_t *sp = &after.registers[UNWIND_SP], old_sp = *sp;

	for (int i = 0; i < UNWIND_REGS; i++)
		if (effect->clobbers >> i & 1)
			after.registers[i] = NO_DEPTH;
	if (effect->clobbers >> UNWIND_SP & 1)
		after.slot = NO_DEPTH;
	switch (effect->kind) {
	case EFFECT_COPY:
		after.registers[effect->to] =
			go_deeper(before->registers[effect->from], -effect->offset);
		break;
	case EFFECT_STORE:
		if (effect->from >= 0 && before->registers[effect->from] != NO_DEPTH) {
			after.slot_offset = go_deeper(0, effect->offset);
			after.slot = before->registers[effect->from];
		} else if (effect->offset == after.slot_offset) {
			after.slot = NO_DEPTH;
		}
		break;
	case EFFECT_PUSH:
		*sp = go_deeper(old_sp, WORD);
		break;
	case EFFECT_POP:
		*sp = go_deeper(old_sp, -WORD);
		after.popped = effect->to;
		break;
	case EFFECT_SAVE:
		after.saved = old_sp;
		break;
	default:
		break;
	}
	if (old_sp == NO_DEPTH && *sp == NO_DEPTH)
		*sp = go_deeper(instruction->restores, WORD);
	return after;
}

bool go_state_meet(struct go_frame_state *known, const struct go_frame_state *other)
{
	bool changed = false;

	for (int i = 0; i < UNWIND_REGS; i++)
		changed |= go_meet(&known->registers[i], other->registers[i]);
	changed |= go_meet(&known->slot,
			   known->slot_offset == other->slot_offset ? other->slot : NO_DEPTH);
	changed |= go_meet(&known->saved, other->saved);
	return go_meet(&known->popped, other->popped) || changed;
}
