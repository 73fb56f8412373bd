#include "symbols/runtime/go/x86_64/assembly.h"

#define INSTRUCTIONS_MAX (1 << 15)
#define ROUNDS_MAX 16
#define WORD 8
/* What a call to C may change: all but %rbx, %rbp, %rsp and %r12 to %r15. */
#define SCRATCH_REGISTERS 0x0f37

/* What an instruction does to the copies of the stack pointer. */
struct effect {
	enum {
		EFFECT_OTHER,
		EFFECT_COPY,  /* `to` = `from` + `offset` */
		EFFECT_LOAD,  /* `to` = some word of memory */
		EFFECT_STORE, /* the word at %rsp + `offset` = `from`, which may be -1 */
		EFFECT_PUSH,
		EFFECT_POP,
		EFFECT_SAVE,
		EFFECT_RETURN,
	} kind;
	int to, from;
	int64_t offset;
	unsigned int clobbers; /* a bit for each register */
	uint64_t target;       /* of a jump */
	bool goes_on;
	int64_t restores; /* the depth that %rsp gets back if it was lost, or NO_DEPTH */
};

typedef VEC(struct effect) effectvec;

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

static bool is_save_function(struct go_table *table, uint64_t addr)
{
	struct go_function function;

	return go_table_function_at(table, addr, &function) &&
	       !strcmp(go_table_name(table, function.name), GO_SAVE_FUNCTION);
}

static void decode_flow(struct go_table *table, const struct code_walk *walk, struct effect *effect)
{
	const ZydisDecodedOperand *operand = &walk->operands[0];
	uint64_t target = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ?
				  code_walk_relative(walk, operand) :
				  0;

	switch (walk->instruction.meta.category) {
	case ZYDIS_CATEGORY_CALL:
		effect->kind = is_save_function(table, target) ? EFFECT_SAVE : EFFECT_OTHER;
		effect->clobbers = SCRATCH_REGISTERS;
		break;
	case ZYDIS_CATEGORY_RET:
		effect->kind = EFFECT_RETURN;
		effect->goes_on = false;
		break;
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_COND_BR:
		effect->goes_on = walk->instruction.meta.category == ZYDIS_CATEGORY_COND_BR;
		effect->target = target;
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

static void decode_data(const struct code_walk *walk, struct effect *effect)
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

static struct effect decode(struct go_table *table, const struct code_walk *walk)
{
	struct effect effect = { .to = -1, .goes_on = true, .restores = NO_DEPTH };

	effect.clobbers = written_registers(walk);
	if (walk->instruction.operand_count_visible) {
		effect.to = go_register_operand(&walk->operands[0]);
		decode_data(walk, &effect);
	}
	decode_flow(table, walk, &effect);
	return effect;
}

static void decode_function(struct go_table *table, const struct go_function *function,
			    go_instructions *instructions, effectvec *effects)
{
	struct code_walk walk;

	for (uint64_t at = 0; at < function->size && effects->count < INSTRUCTIONS_MAX;
	     at += walk.instruction.length) {
		code_walk_init(&walk, go_table_file(table), function->addr + at,
			       MIN(function->size - at, ZYDIS_MAX_INSTRUCTION_LENGTH));
		if (!code_walk_next(&walk))
			return;
		vec_push(effects, decode(table, &walk));
		vec_push(instructions,
			 { walk.addr, walk.instruction.length,
			   .is_syscall = walk.instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL });
	}
}

static bool replaces_stack_pointer(const struct effect *effect)
{
	return effect->to == UNWIND_SP &&
	       (effect->kind == EFFECT_LOAD ||
		(effect->kind == EFFECT_COPY && effect->from != UNWIND_SP));
}

/* A function that returns has its stack back, so the last load before a return brings it back. */
static void find_restores(struct go_table *table, const struct go_function *function,
			  const go_instructions *instructions, effectvec *effects)
{
	bool returns = false;
	struct go_run size;

	for (size_t i = effects->count; i--;) {
		struct effect *effect = &effects->items[i];

		if (effect->kind == EFFECT_RETURN)
			returns = true;
		else if (replaces_stack_pointer(effect) && TAKE(returns, false) &&
			 go_table_value(table, function, function->frame_sizes,
					instructions->items[i].addr, &size))
			effect->restores = (int64_t)size.value + WORD;
	}
}

static int16_t deeper(int64_t depth, int64_t by)
{
	return depth == NO_DEPTH || depth + by != (int16_t)(depth + by) ? NO_DEPTH : depth + by;
}

static struct go_frame_state apply(const struct effect *effect, const struct go_frame_state *before)
{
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
			deeper(before->registers[effect->from], -effect->offset);
		break;
	case EFFECT_STORE:
		if (effect->from >= 0 && before->registers[effect->from] != NO_DEPTH) {
			after.slot_offset = deeper(0, effect->offset);
			after.slot = before->registers[effect->from];
		} else if (effect->offset == after.slot_offset) {
			after.slot = NO_DEPTH;
		}
		break;
	case EFFECT_PUSH:
		*sp = deeper(old_sp, WORD);
		break;
	case EFFECT_POP:
		*sp = deeper(old_sp, -WORD);
		after.popped = effect->to;
		break;
	case EFFECT_SAVE:
		after.saved = old_sp;
		break;
	default:
		break;
	}
	if (old_sp == NO_DEPTH && *sp == NO_DEPTH)
		*sp = deeper(effect->restores, 0);
	return after;
}

static bool meet_depth(int16_t *known, int16_t other)
{
	return *known != other && TAKE(*known, NO_DEPTH) != NO_DEPTH;
}

/* Another path leads there. Returns whether less is now known. */
static bool meet(struct go_instruction *instruction, const struct go_frame_state *other)
{
	struct go_frame_state *known = &instruction->state;
	bool changed = !TAKE(instruction->is_reached, true);

	if (changed)
		*known = *other;
	for (int i = 0; i < UNWIND_REGS; i++)
		changed |= meet_depth(&known->registers[i], other->registers[i]);
	changed |= meet_depth(&known->slot,
			      known->slot_offset == other->slot_offset ? other->slot : NO_DEPTH);
	changed |= meet_depth(&known->saved, other->saved);
	return meet_depth(&known->popped, other->popped) || changed;
}

/* Returns whether anything has changed. */
static bool propagate(go_instructions *instructions, const effectvec *effects)
{
	bool changed = false;

	for (size_t i = 0; i < effects->count; i++) {
		const struct effect *effect = &effects->items[i];
		struct go_instruction *target =
			vec_find_covering(instructions, addr, size, effect->target);
		struct go_frame_state after;

		if (!instructions->items[i].is_reached)
			continue;
		after = apply(effect, &instructions->items[i].state);
		if (effect->goes_on && i + 1 < effects->count)
			changed |= meet(&instructions->items[i + 1], &after);
		if (target)
			changed |= meet(target, &after);
	}
	return changed;
}

void go_assembly_follow(struct go_table *table, const struct go_function *function,
			go_instructions *instructions)
{
	struct go_frame_state entry = { .slot = NO_DEPTH, .saved = NO_DEPTH, .popped = NO_DEPTH };
	_cleanup_(vec_deinitp) effectvec effects = {};

	instructions->count = 0;
	decode_function(table, function, instructions, &effects);
	if (!effects.count)
		return;
	find_restores(table, function, instructions, &effects);
	for (int i = 0; i < UNWIND_REGS; i++)
		entry.registers[i] = i == UNWIND_SP ? WORD : NO_DEPTH;
	meet(instructions->items, &entry);
	for (int round = 0; round < ROUNDS_MAX; round++)
		if (!propagate(instructions, &effects))
			return;
	instructions->count = 0;
}
