#include "core/trace/unwind/known.h"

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

static uint64_t mix_text(uint64_t hash, const char *text)
{
	size_t left = text ? strlen(text) : 0;

	hash = hash_mix(hash, left);
	for (size_t size; left; left -= size, text += size) {
		uint64_t word = 0;

		size = MIN(left, sizeof(word));
		memcpy(&word, text, size);
		hash = hash_mix(hash, word);
	}
	return hash;
}

static uint64_t mix_frame(uint64_t hash, const struct frame *frame, unsigned int style)
{
	hash = mix_text(mix_text(hash, frame->name ?: frame->object), frame->file);
	hash = hash_mix(hash, (uint64_t)frame->line << 2 | frame->inlined << 1 | !frame->name);
	if (style & FRAME_OFFSET || (!frame->name && frame->object))
		hash = hash_mix(hash, frame->offset);
	return hash;
}

uint64_t known_digest(const struct known_stack *stack, unsigned int style, uint64_t salt)
{
	uint64_t hash = hash_mix(salt, stack->end);

	for (size_t i = 0; i < stack->count; i++) {
		struct site *site = stack->frames[i].site;
		uint64_t pending = site_pending(site);
		const struct frame *named;

		if (pending || style & FRAME_ADDRESS)
			hash = hash_mix(hash_mix(hash, pending), stack->frames[i].addr);
		for (size_t count = pending ? 0 : site_frames(site, &named); count--;)
			hash = mix_frame(hash, named++, style);
	}
	return hash;
}
