#include "symbols/runtime/go/assembly.h"

bool go_decode(struct go_table *table, uint64_t end, struct go_instruction *instruction)
{
	enum a64_flow flow;
	uint32_t insn;
	__s64 addend;

	if (!elf_file_read(go_table_file(table), instruction->addr, &insn, sizeof(insn)))
		return false;
	flow = a64_flow(insn);
	instruction->size = A64_SIZE;
	if (flow == A64_JUMP || flow == A64_JUMP_IF)
		instruction->target = a64_target(insn, instruction->addr);
	instruction->goes_on = a64_goes_on(flow);
	instruction->returns = flow == A64_RETURN;
	instruction->is_syscall = flow == A64_SYSCALL;
	instruction->replaces_sp =
		a64_add(insn, &addend) && a64_rd(insn) == A64_SP && a64_rn(insn) != A64_SP;
	instruction->effect.insn = insn;
	if (flow == A64_CALL) {
		uint64_t callee = a64_target(insn, instruction->addr);

		instruction->effect.saves = go_function_is(table, callee, GO_SAVE_FUNCTION);
		/* Code that has no frame gives up its return address to call that. */
		instruction->goes_on = !go_function_is(table, callee, "runtime.abort");
	}
	return true;
}

struct go_frame_state go_state_at_entry(void)
{
	struct go_frame_state entry = { .return_slot = NO_DEPTH,
					.fp_slot = NO_DEPTH,
					.saved = NO_DEPTH };

	for (int i = 0; i < A64_FP; i++)
		entry.registers[i] = NO_DEPTH;
	entry.registers[A64_FP] = HOLDS_CALLERS_FP;
	entry.registers[A64_LR] = HOLDS_RETURN;
	return entry;
}

static int16_t plus(const struct go_frame_state *state, uint32_t reg, int64_t addend)
{
	return addend & 1 ? NO_DEPTH : go_deeper(go_depth(state, reg), -addend);
}

/* What other registers hold is taken to last: hand-written code uses none that has not. */
static void apply_call(struct go_frame_state *state, bool saves)
{
	int16_t sp = go_depth(state, A64_SP);

	if (saves)
		state->saved = sp;
	/* That is where Go's own traceback looks, however it got there. */
	if (sp > 0 && state->return_slot == NO_DEPTH)
		state->return_slot = sp;
	/* morestack comes back with the link register that it was given. */
	state->registers[A64_LR] =
		!sp && state->registers[GO_CALLERS_LR] == HOLDS_RETURN ? HOLDS_RETURN : NO_DEPTH;
}

static int16_t loaded_from(const struct go_frame_state *state, int16_t depth)
{
	if (depth == NO_DEPTH)
		return HOLDS_LOADED;
	if (depth == state->return_slot)
		return HOLDS_RETURN;
	return depth == state->fp_slot ? HOLDS_CALLERS_FP : NO_DEPTH;
}

static void apply_access(struct go_frame_state *state, uint32_t base,
			 const struct a64_access *access)
{
	const struct go_frame_state before = *state;

	for (unsigned int i = 0; i < access->count; i++) {
		int16_t depth = plus(&before, base, access->offset + i * 8);
		uint32_t reg = access->regs[i];

		if (reg == A64_SP)
			continue;
		if (access->is_load)
			state->registers[reg] =
				access->is_wide ? loaded_from(state, depth) : NO_DEPTH;
		else if (state->registers[reg] == HOLDS_RETURN && state->return_slot == NO_DEPTH)
			state->return_slot = depth;
		else if (state->registers[reg] == HOLDS_CALLERS_FP && state->fp_slot == NO_DEPTH)
			state->fp_slot = depth;
	}
	if (access->moves_base)
		state->registers[base] = plus(&before, base, access->moves_base);
}

struct go_frame_state go_state_after(const struct go_instruction *instruction)
{
	struct go_frame_state state = instruction->state;
	uint32_t insn = instruction->effect.insn, from;
	struct a64_access access;
	__s64 addend;

	if (a64_is_call(insn))
		apply_call(&state, instruction->effect.saves);
	else if (a64_add(insn, &addend))
		state.registers[a64_rd(insn)] = plus(&state, a64_rn(insn), addend);
	else if (a64_move(insn, &from))
		state.registers[a64_rd(insn)] = state.registers[from];
	else if (a64_access(insn, &access))
		apply_access(&state, a64_rn(insn), &access);
	else if (a64_may_write_rd(insn))
		state.registers[a64_rd(insn)] = NO_DEPTH;
	if (state.registers[A64_SP] == NO_DEPTH)
		state.registers[A64_SP] = go_deeper(instruction->restores, 0);
	return state;
}

bool go_state_meet(struct go_frame_state *known, const struct go_frame_state *other)
{
	bool changed = false;

	for (int i = 0; i < UNWIND_REGS; i++)
		changed |= go_meet(&known->registers[i], other->registers[i]);
	changed |= go_meet(&known->return_slot, other->return_slot);
	changed |= go_meet(&known->fp_slot, other->fp_slot);
	return go_meet(&known->saved, other->saved) || changed;
}
