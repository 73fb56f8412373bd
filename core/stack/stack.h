/* A stack with its frames named: what every subcommand counts, prints or draws. */
#pragma once

#include "symbols/frame.h"

struct space;
struct user_stack;

/* Zero is empty. The frames' strings belong to whatever named them. */
struct stack {
	framevec kernel, user; /* leaf first */
	const char *truncated; /* a string constant that says why frames are missing, or NULL */
};

/* In `truncated`: see kernel_stack_is_cut(). */
extern const char stack_kernel_cut[];
/* For a stack that has no frame at all and no other reason. */
extern const char stack_none[];
/*
 * Or for time that has none by nature: a thread's before it first runs, after its last sample, and
 * in user code where only the kernel's frames are wanted.
 */
extern const char stack_unborn[], stack_unsampled[], stack_in_user[];

static inline bool stack_is_placeholder(const struct stack *stack)
{
	return stack->truncated == stack_unborn || stack->truncated == stack_unsampled ||
	       stack->truncated == stack_in_user;
}

void stack_deinit(struct stack *stack);

/* Replace the user half by that of a walk in `space`. `flags` are added for object_resolve(). */
void stack_set_user(struct stack *stack, struct space *space, const struct user_stack *walk,
		    unsigned int flags);

/* What stands in for the missing frames, to be freed; NULL if none are missing. */
char *stack_truncation_mark(const struct stack *stack);
