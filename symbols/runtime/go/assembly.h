/*
 * Where the frame is in assembly that realigns or switches its stack. Go's table of frame sizes
 * says nothing of that, so the code is followed to see what holds a copy of the stack pointer.
 */
#pragma once

#include "core/arch/arch.h"
#include "symbols/runtime/go/pclntab.h"

/* Saves its caller's stack pointer in g.sched.sp. */
#define GO_SAVE_FUNCTION "gosave_systemstack_switch"

/* A depth is how far below the frame's address (CFA) a pointer is. */
#define NO_DEPTH INT16_MIN

/* It defines GO_ARCH, GO_HAS_RESTORER, struct go_effect and struct go_frame_state. */
#include ARCH_GO(state.h)

struct go_instruction {
	uint64_t addr, size;
	uint64_t target; /* of a jump */
	bool goes_on, returns, is_syscall;
	bool replaces_sp; /* by a load, or from another register */
	int32_t restores; /* the frame's size, if that brings back the function's own; or NO_DEPTH
			   */
	struct go_effect effect;

	bool is_reached;
	struct go_frame_state state; /* what is so before it, on every path to it */
};

typedef VEC(struct go_instruction) go_instructions;

/* Replace the list by the function's instructions, or by none if it cannot be followed. */
void go_assembly_follow(struct go_table *table, const struct go_function *function,
			go_instructions *instructions);
/* Has the function at `addr` this name? */
bool go_function_is(struct go_table *table, uint64_t addr, const char *name);

static inline int16_t go_deeper(int64_t depth, int64_t by)
{
	return depth == NO_DEPTH || depth + by != (int16_t)(depth + by) ? NO_DEPTH : depth + by;
}

/* Another path has another value. Returns whether less is now known. */
static inline bool go_meet(int16_t *known, int16_t other)
{
	return *known != other && TAKE(*known, NO_DEPTH) != NO_DEPTH;
}

/* The processor's folder has the rest. */

/* Fill in an instruction, given its `addr`. False if there is none that ends by `end`. */
bool go_decode(struct go_table *table, uint64_t end, struct go_instruction *instruction);
struct go_frame_state go_state_at_entry(void);
struct go_frame_state go_state_after(const struct go_instruction *instruction);
/* go_meet() for each member. */
bool go_state_meet(struct go_frame_state *known, const struct go_frame_state *other);
