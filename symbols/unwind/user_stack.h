/* A user stack that has been walked, by the kernel or the host, and is yet to be named. */
#pragma once

#include "bpf/unwind/rule.h"
#include "symbols/runtime/method.h"

struct user_frame {
	uint64_t addr;
	uint64_t sp;
	struct object *object; /* NULL for code that no readable file holds */
	uint64_t object_addr;  /* as that numbers it */
	unsigned int flags;    /* RESOLVE_RETURN, but for the leaf and for an interrupted frame */
	/* In code that a runtime has generated: what the walk noted, for the runtime to name. */
	uint32_t position;
	uint64_t mark;

	/* Once a runtime has named it. */
	const struct method *method;
	unsigned int line;
	bool inlined;
};

struct user_stack {
	enum unwind_end end;
	size_t count;
	struct user_frame frames[UNWIND_MAX_FRAMES]; /* leaf first */
};

/* Past the limit, the stack is marked instead. */
static inline void user_stack_push(struct user_stack *stack, const struct user_frame *frame)
{
	if (stack->count < UNWIND_MAX_FRAMES)
		stack->frames[stack->count++] = *frame;
	else
		stack->end = UNWIND_TOO_DEEP;
}

/* Of a frame that has a method. */
struct frame user_frame_named(const struct user_frame *frame, bool lines);
