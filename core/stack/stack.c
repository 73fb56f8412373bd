#include "core/stack/stack.h"

#include "symbols/unwind/unwinder.h"

const char stack_kernel_cut[] = "kernel stack too deep";
const char stack_none[] = "no stack";
const char stack_unborn[] = "not yet started";
const char stack_unsampled[] = "between samples";
const char stack_in_user[] = "user code";

void stack_deinit(struct stack *stack)
{
	vec_deinit(&stack->kernel);
	vec_deinit(&stack->user);
}

void stack_set_user(struct stack *stack, struct space *space, const struct user_stack *walk,
		    unsigned int flags)
{
	struct frame named[RESOLVE_MAX_FRAMES];

	stack->user.count = 0;
	stack->truncated = unwind_end_text(walk->end);
	for (const struct user_frame *at = walk->frames; at < walk->frames + walk->count; at++) {
		size_t count = 1;

		if (at->method)
			*named = user_frame_named(at, flags & RESOLVE_LINES);
		else
			count = space_resolve(space, at->addr, at->flags | flags, named,
					      ARRAY_SIZE(named));
		for (size_t i = 0; i < count; i++)
			vec_push(&stack->user, named[i]);
	}
}

char *stack_truncation_mark(const struct stack *stack)
{
	const char *why = stack->truncated;
	bool is_empty = why == stack_none || stack_is_placeholder(stack);

	return why ? xasprintf("[%s%s]", is_empty ? "" : "truncated: ", why) : NULL;
}
