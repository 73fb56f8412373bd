/* arm64's part of symbols/runtime/go/assembly.h. */
#pragma once

#include "core/arch/arm64/a64.h"
#include "core/arch/arm64/go.h"

#define GO_ARCH "arm64"
#define GO_HAS_RESTORER false /* the vDSO's serves */

/* What a register may hold besides a depth. No depth is odd. */
enum {
	HOLDS_RETURN = -1,
	HOLDS_CALLERS_FP = -3,
	HOLDS_LOADED = -5, /* a word from outside the frame */
};

struct go_effect {
	uint32_t insn;
	bool saves; /* it calls GO_SAVE_FUNCTION */
};

struct go_frame_state {
	int16_t registers[UNWIND_REGS];
	int16_t return_slot, fp_slot; /* the depths at which those two are kept */
	int16_t saved;		      /* that of g.sched.sp */
};

/* The depth in a register, or NO_DEPTH. */
static inline int16_t go_depth(const struct go_frame_state *state, unsigned int reg)
{
	return state->registers[reg] & 1 ? NO_DEPTH : state->registers[reg];
}
