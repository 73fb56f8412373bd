#include "symbols/runtime/go/assembly.h"

#include <string.h>

#define INSTRUCTIONS_MAX (1 << 15)
#define ROUNDS_MAX 16

bool go_function_is(struct go_table *table, uint64_t addr, const char *name)
{
	struct go_function function;

	return go_table_function_at(table, addr, &function) &&
	       !strcmp(go_table_name(table, function.name), name);
}

static void decode_function(struct go_table *table, const struct go_function *function,
			    go_instructions *instructions)
{
	uint64_t addr = function->addr, end = addr + function->size;

	while (addr < end && instructions->count < INSTRUCTIONS_MAX) {
		struct go_instruction instruction = { addr, .restores = NO_DEPTH };

		if (!go_decode(table, end, &instruction))
			return;
		vec_push(instructions, instruction);
		addr += instruction.size;
	}
}

/* A function that returns has its stack back, so the last load before a return brings it back. */
static void find_restores(struct go_table *table, const struct go_function *function,
			  go_instructions *instructions)
{
	bool returns = false;
	struct go_run size;

	for (size_t i = instructions->count; i--;) {
		struct go_instruction *instruction = &instructions->items[i];

		if (instruction->returns)
			returns = true;
		else if (instruction->replaces_sp && TAKE(returns, false) &&
			 go_table_value(table, function, function->frame_sizes, instruction->addr,
					&size))
			instruction->restores = size.value;
	}
}

/* A path leads there. Returns whether anything has changed. */
static bool reach(struct go_instruction *instruction, const struct go_frame_state *state)
{
	if (TAKE(instruction->is_reached, true))
		return go_state_meet(&instruction->state, state);
	instruction->state = *state;
	return true;
}

/* Likewise. */
static bool propagate(go_instructions *instructions)
{
	bool changed = false;

	for (size_t i = 0; i < instructions->count; i++) {
		struct go_instruction *instruction = &instructions->items[i];
		struct go_instruction *target =
			vec_find_covering(instructions, addr, size, instruction->target);
		struct go_frame_state after;

		if (!instruction->is_reached)
			continue;
		after = go_state_after(instruction);
		if (instruction->goes_on && i + 1 < instructions->count)
			changed |= reach(instruction + 1, &after);
		if (target)
			changed |= reach(target, &after);
	}
	return changed;
}

void go_assembly_follow(struct go_table *table, const struct go_function *function,
			go_instructions *instructions)
{
	const struct go_frame_state entry = go_state_at_entry();

	instructions->count = 0;
	decode_function(table, function, instructions);
	if (!instructions->count)
		return;
	if (function->flags & GO_WRITES_SP)
		find_restores(table, function, instructions);
	reach(instructions->items, &entry);
	for (int round = 0; round < ROUNDS_MAX; round++)
		if (!propagate(instructions))
			return;
	instructions->count = 0;
}
