/*
 * The counts of an interval by stack. A long one on a busy machine meets new stacks without end, so
 * their parts are shared, and a frame that has its name refers to no process or file.
 */
#pragma once

#include "bpf/stackmap.h"
#include "core/base/intern.h"
#include "core/trace/unwind/known.h"

/* Stacks with the same kernel half, whose user halves read the same. */
struct profile_stack {
	uint64_t count;
	/* The rest is private, and describes the first of them. */
	uint32_t event, frames, biases;
	enum unwind_end end;
};

/* Zero is empty. */
struct profile {
	VEC(struct profile_stack) stacks;

	/* The rest is private. */
	uint64_t salt;
	struct intern digests; /* numbered as `stacks` */
	struct intern events, lists, frames, texts, sites;
};

/* Leaves it empty. */
void profile_deinit(struct profile *profile);
/* `user` may be NULL. `style` is of core/out/frames.h, and says what reads the same. */
void profile_add(struct profile *profile, const struct stack_event *event,
		 const struct known_stack *user, unsigned int style, uint64_t count);

/* What these two give is valid until the profile changes. The event lacks its time and ids. */
const struct stack_event *profile_event(const struct profile *profile,
					const struct profile_stack *stack);
/* Appends the user frames, and returns how their walk ended. */
enum unwind_end profile_user(const struct profile *profile, const struct profile_stack *stack,
			     framevec *frames);
