/*
 * Whether a walk that reached an end may have passed over frames on its way. A function that keeps
 * no frame pointer leaves its caller's in place, and a walk by frame pointers then skips that
 * caller without any sign. So each such step needs some evidence.
 */
#pragma once

#include "bpf/unwind/rule.h"
#include "symbols/space.h"

/* Set `space` and leave the rest zero. */
struct gaps {
	const struct space *space;
	enum unwind_end found;
	bool left_jit; /* the last step, by its frame pointer */
};

struct gap_frame {
	struct object *object; /* NULL for code that no file holds */
	uint64_t addr;	       /* the object's own */
	bool is_return, by_pointer;
};

/* Each frame in turn, leaf first. */
void gaps_examine(struct gaps *gaps, struct gap_frame frame);
/* How the walk has really ended. */
enum unwind_end gaps_end(const struct gaps *gaps, enum unwind_end end);

/* The processor's folder answers these. */

/* Does the function point the frame pointer at its own frame before it gets to `addr`? */
bool gaps_has_set_pointer(struct object *object, uint64_t addr);
/* Where the call before a return address went, or 0 if the instruction does not say. */
uint64_t gaps_direct_callee(struct object *object, uint64_t addr);
