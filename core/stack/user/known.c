#include "core/stack/user/known.h"

struct known_stack *known_find(struct known_stack *set, uint64_t id)
{
	struct known_stack *stack;

	HASH_FIND_BYHASHVALUE(hh, set, &id, sizeof(id), (unsigned int)id, stack);
	return stack;
}

void known_add(struct known_stack **set, uint64_t id, enum unwind_end end,
	       const struct known_frame *frames, size_t count)
{
	struct known_stack *stack = xmalloc(sizeof(*stack) + count * sizeof(*frames));

	*stack = (struct known_stack){ end, count, id };
	for (size_t i = 0; i < count; i++) {
		stack->frames[i] = frames[i];
		site_hold(frames[i].site);
	}
	HASH_ADD_BYHASHVALUE(hh, *set, id, sizeof(id), (unsigned int)id, stack);
}

void known_move(struct known_stack **from, struct known_stack **to, uint64_t id)
{
	struct known_stack *stack = known_find(*from, id);

	if (!stack || known_find(*to, id))
		return;
	HASH_DEL(*from, stack);
	HASH_ADD_BYHASHVALUE(hh, *to, id, sizeof(id), (unsigned int)id, stack);
}

static void stack_free(struct known_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		site_release(stack->frames[i].site);
	free(stack);
}

void known_release(struct known_stack **set)
{
	hash_release(*set, stack_free);
}

void known_name(const struct known_stack *stack, framevec *frames)
{
	for (size_t i = 0; i < stack->count; i++)
		site_name(stack->frames[i].site, stack->frames[i].addr, frames);
}
