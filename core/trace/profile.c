#include "core/trace/profile.h"

#include <sys/random.h>

/* A struct frame without its address, and with numbers for its texts. */
struct packed_frame {
	uint64_t offset, object_offset;
	uint32_t name, object, file;
	uint32_t line : 31, inlined : 1;
};

/*
 * A user stack is a list of these, and a list of biases: what is to be added to a frame's offset in
 * its file to give its address. So the frames can be shared between processes.
 */
struct frame_ref {
	uint32_t number : 30;
	uint32_t is_site : 1; /* it has no name yet: a JIT may write its names late */
	uint32_t next_bias : 1;
};

struct packing {
	VEC(struct frame_ref) refs;
	VEC(uint64_t) biases;
};

static struct site *site_at(const struct profile *profile, uint32_t number)
{
	return *(struct site *const *)intern_at(&profile->sites, number, NULL);
}

void profile_deinit(struct profile *profile)
{
	for (size_t i = 0; i < profile->sites.ends.count; i++)
		site_release(site_at(profile, i));
	vec_deinit(&profile->stacks);
	intern_deinit(&profile->digests);
	intern_deinit(&profile->events);
	intern_deinit(&profile->lists);
	intern_deinit(&profile->frames);
	intern_deinit(&profile->texts);
	intern_deinit(&profile->sites);
}

static uint32_t pack_text(struct profile *profile, const char *text)
{
	return text ? 1 + intern_add(&profile->texts, text, strlen(text) + 1) : 0;
}

static const char *text_at(const struct profile *profile, uint32_t number)
{
	return number ? intern_at(&profile->texts, number - 1, NULL) : NULL;
}

static uint32_t pack_frame(struct profile *profile, const struct frame *frame)
{
	const struct packed_frame packed = {
		.offset = frame->offset,
		.object_offset = frame->object_offset,
		.name = pack_text(profile, frame->name),
		.object = pack_text(profile, frame->object),
		.file = pack_text(profile, frame->file),
		.line = frame->line,
		.inlined = frame->inlined,
	};

	return intern_add(&profile->frames, &packed, sizeof(packed));
}

static uint32_t pack_site(struct profile *profile, struct site *site)
{
	size_t known = profile->sites.ends.count;
	uint32_t number = intern_add(&profile->sites, &site, sizeof(struct site *));

	if (number == known)
		site_hold(site);
	return number;
}

static uint32_t pack_event(struct profile *profile, const struct stack_event *event)
{
	size_t size = sizeof(*event) + event->kernel_depth * sizeof(*event->frames);
	_cleanup_(freep) struct stack_event *copy = xmemdup(event, size);

	copy->event.time = copy->event.lost = copy->id = copy->user = 0;
	return intern_add(&profile->events, copy, size);
}

static void add_ref(struct packing *packing, uint32_t number, bool is_site, uint64_t bias)
{
	size_t count = packing->biases.count;
	bool next_bias = !count || bias != packing->biases.items[count - 1];

	if (next_bias)
		vec_push(&packing->biases, bias);
	vec_push(&packing->refs, { number, is_site, next_bias });
}

static void pack_user(struct profile *profile, const struct known_stack *user,
		      struct profile_stack *stack)
{
	struct packing packing = {};

	for (size_t i = 0; i < user->count; i++) {
		const struct known_frame *known = &user->frames[i];
		const struct frame *frame;

		if (site_pending(known->site)) {
			add_ref(&packing, pack_site(profile, known->site), true, known->addr);
			continue;
		}
		for (size_t count = site_frames(known->site, &frame); count--; frame++)
			add_ref(&packing, pack_frame(profile, frame), false,
				known->addr - frame->object_offset);
	}
	stack->end = user->end;
	stack->frames = intern_add(&profile->lists, packing.refs.items,
				   packing.refs.count * sizeof(*packing.refs.items));
	stack->biases = intern_add(&profile->lists, packing.biases.items,
				   packing.biases.count * sizeof(*packing.biases.items));
	vec_deinit(&packing.refs);
	vec_deinit(&packing.biases);
}

void profile_add(struct profile *profile, const struct stack_event *event,
		 const struct known_stack *user, unsigned int style, uint64_t count)
{
	static const struct known_stack none = { UNWIND_COMPLETE };
	struct profile_stack stack = { .event = pack_event(profile, event) };
	uint64_t digest;
	uint32_t number;

	/* It is secret, so that no traced program can make its stack pass for another. */
	if (!profile->salt)
		(void)!getrandom(&profile->salt, sizeof(profile->salt), GRND_INSECURE);
	digest = known_digest(user ?: &none, style, hash_mix(profile->salt, stack.event));
	number = intern_add(&profile->digests, &digest, sizeof(digest));
	if (number == profile->stacks.count) {
		pack_user(profile, user ?: &none, &stack);
		vec_push(&profile->stacks, stack);
	}
	profile->stacks.items[number].count += count;
}

const struct stack_event *profile_event(const struct profile *profile,
					const struct profile_stack *stack)
{
	return intern_at(&profile->events, stack->event, NULL);
}

static struct frame frame_at(const struct profile *profile, uint32_t number, uint64_t bias)
{
	const struct packed_frame *packed = intern_at(&profile->frames, number, NULL);

	return (struct frame){
		.addr = bias + packed->object_offset,
		.name = text_at(profile, packed->name),
		.offset = packed->offset,
		.object = text_at(profile, packed->object),
		.object_offset = packed->object_offset,
		.file = text_at(profile, packed->file),
		.line = packed->line,
		.inlined = packed->inlined,
	};
}

enum unwind_end profile_user(const struct profile *profile, const struct profile_stack *stack,
			     framevec *frames)
{
	size_t size;
	const struct frame_ref *ref = intern_at(&profile->lists, stack->frames, &size);
	const uint64_t *biases = intern_at(&profile->lists, stack->biases, NULL);
	uint64_t bias = 0;

	for (; size; size -= sizeof(*ref), ref++) {
		if (ref->next_bias)
			bias = *biases++;
		if (ref->is_site)
			site_name(site_at(profile, ref->number), bias, frames);
		else
			vec_push(frames, frame_at(profile, ref->number, bias));
	}
	return stack->end;
}
