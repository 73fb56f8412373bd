#include "core/stack/profile.h"

#include "core/base/hash.h"
#include "core/stack/user/locations.h"

#include <sys/random.h>

/* A struct frame without its address, and with numbers for its texts. */
struct packed_frame {
	uint64_t offset, object_offset;
	uint32_t name, object, file, segment;
	uint64_t line : 32, language : 31, inlined : 1;
};

/*
 * Each half of a stack is a list of these. The user half also has a list of biases: what is to be
 * added to a frame's offset in its file to give its address. So processes can share frames.
 */
struct frame_ref {
	uint32_t number : 30;
	uint32_t is_pending : 1; /* it has no name yet: a JIT may write its names late */
	uint32_t next_bias : 1;
};

typedef VEC(struct frame_ref) refvec;

/* All of a stack but its frames. */
struct head {
	const char *truncated;
	struct profile_key key;
};

struct packed_stack {
	uint32_t head, kernel, user, biases;
};

struct packed_sample {
	uint64_t count, weight;
	struct packed_stack stack;
	uint32_t waker; /* 1 + its number in `wakers`, or 0 */
};

/* A stack on its way in. */
struct packing {
	struct head head;
	refvec kernel, user;
	VEC(uint64_t) biases;
	uint64_t digest; /* of what is shown of it */
};

static void packing_deinit(struct packing *packing)
{
	vec_deinit(&packing->kernel);
	vec_deinit(&packing->user);
	vec_deinit(&packing->biases);
}

static struct location *location_at(const struct profile *profile, uint32_t number)
{
	return *(struct location *const *)intern_at(&profile->locations, number, NULL);
}

static void clear(struct profile *profile)
{
	for (size_t i = 0; i < profile->locations.ends.count; i++)
		location_release(location_at(profile, i));
	vec_deinit(&profile->samples);
	intern_deinit(&profile->digests);
	intern_deinit(&profile->heads);
	intern_deinit(&profile->wakers);
	intern_deinit(&profile->lists);
	intern_deinit(&profile->frames);
	intern_deinit(&profile->texts);
	intern_deinit(&profile->segments);
	intern_deinit(&profile->locations);
}

void profile_deinit(struct profile *profile)
{
	if (profile->exact)
		clear(profile->exact);
	free(TAKE_PTR(profile->exact));
	clear(profile);
}

static uint32_t pack_segment(struct profile *profile, const struct file_segment *segment)
{
	return segment ? 1 + intern_add(&profile->segments, segment, sizeof(*segment)) : 0;
}

static uint32_t pack_location(struct profile *profile, struct location *location)
{
	size_t known = profile->locations.ends.count;
	uint32_t number = intern_add(&profile->locations, &location, sizeof(struct location *));

	if (number == known)
		location_hold(location);
	return number;
}

static void mix(struct packing *packing, uint64_t word)
{
	packing->digest = hash_mix(packing->digest, word);
}

/* Returns its number, having mixed into the digest what is shown of it. */
static uint32_t pack_frame(struct profile *profile, struct packing *packing,
			   const struct frame *frame)
{
	const struct profile_detail *detail = &profile->detail;
	const struct packed_frame packed = {
		.offset = frame->offset,
		.object_offset = frame->object_offset,
		.name = intern_add_text(&profile->texts, frame->name),
		.object = intern_add_text(&profile->texts, frame->object),
		.file = intern_add_text(&profile->texts, frame->file),
		.segment = detail->segments ? pack_segment(profile, frame->segment) : 0,
		.line = frame->line,
		.language = frame->language,
		.inlined = frame->inlined,
	};
	bool by_object = !frame->name && frame->object;

	mix(packing, (uint64_t)packed.name << 32 | packed.file);
	mix(packing, (uint64_t)frame->line << 32 | frame->language);
	if (detail->style & FRAME_LINES || detail->segments)
		mix(packing, packed.inlined);
	if (detail->segments) {
		mix(packing, packed.segment);
		mix(packing, packed.object_offset);
	}
	if (detail->objects || frame->language == LANGUAGE_PYTHON)
		mix(packing, packed.object);
	else if (by_object)
		mix(packing, intern_add_text(&profile->texts, basename(frame->object)));
	if (by_object || (frame->name && detail->style & FRAME_OFFSET))
		mix(packing, frame->offset);
	if (detail->style & FRAME_ADDRESS && frame_has_address(frame))
		mix(packing, frame->addr);
	return intern_add(&profile->frames, &packed, sizeof(packed));
}

static void pack_kernel(struct profile *profile, struct packing *packing, const framevec *frames)
{
	mix(packing, frames->count);
	vec_for_each(each, frames) {
		struct frame frame = *each;

		frame.object_offset = frame.addr;
		vec_push(&packing->kernel, { pack_frame(profile, packing, &frame) });
	}
}

static void pack_user(struct profile *profile, struct packing *packing, const framevec *frames)
{
	vec_for_each(frame, frames) {
		uint64_t bias = frame->addr - frame->object_offset;
		size_t biases = packing->biases.count;
		struct frame_ref ref = {
			.is_pending = !!frame->pending,
			.next_bias = !biases || bias != packing->biases.items[biases - 1],
		};

		if (frame->pending) {
			ref.number = pack_location(profile, frame->pending);
			mix(packing, ~(uint64_t)ref.number);
		} else {
			ref.number = pack_frame(profile, packing, frame);
		}
		if (ref.next_bias)
			vec_push(&packing->biases, bias);
		vec_push(&packing->user, ref);
	}
}

/* Its digest goes on from `digest`. */
static struct packing pack(struct profile *profile, const struct stack *stack,
			   const struct profile_key *key, bool by_comm, uint64_t digest)
{
	struct packing packing = { { stack->truncated, *key }, .digest = digest };
	uint64_t words[COMM_SIZE / sizeof(uint64_t)] = {};

	if (by_comm)
		memcpy(words, key->comm, strnlen(key->comm, COMM_SIZE));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		mix(&packing, words[i]);
	for (size_t i = 0; i < ARRAY_SIZE(key->labels); i++)
		mix(&packing, (uintptr_t)key->labels[i]);
	mix(&packing, (uint64_t)key->state << 32 | key->context);
	mix(&packing, (uintptr_t)stack->truncated);
	mix(&packing, profile->detail.pids ? (uint64_t)key->pid << 32 | key->tid : 0);
	pack_kernel(profile, &packing, &stack->kernel);
	pack_user(profile, &packing, &stack->user);
	return packing;
}

#define INTERN_LIST(profile, list) \
	intern_add(&(profile)->lists, (list)->items, (list)->count * sizeof(*(list)->items))

static struct packed_stack store(struct profile *profile, const struct packing *packing)
{
	struct packed_stack stack = {};

	stack.head = intern_add(&profile->heads, &packing->head, sizeof(packing->head));
	stack.kernel = INTERN_LIST(profile, &packing->kernel);
	stack.user = INTERN_LIST(profile, &packing->user);
	stack.biases = INTERN_LIST(profile, &packing->biases);
	return stack;
}

static uint32_t store_waker(struct profile *profile, const struct packing *packing)
{
	const struct packed_stack stack = store(profile, packing);

	return 1 + intern_add(&profile->wakers, &stack, sizeof(stack));
}

static const char too_many[] = "too many stacks";

static bool is_over_limit(const struct profile *profile, const struct profile_sample *sample,
			  uint64_t digest)
{
	return profile->detail.limit && profile->samples.count >= profile->detail.limit &&
	       sample->stack.truncated != too_many &&
	       !intern_has(&profile->digests, &digest, sizeof(digest));
}

static void add(struct profile *profile, const struct profile_sample *sample)
{
	_cleanup_(packing_deinit) struct packing own = {}, waker = {};
	uint32_t number;

	/* It is secret, so that no traced program can make its stack pass for another. */
	if (!profile->salt)
		(void)!getrandom(&profile->salt, sizeof(profile->salt), GRND_INSECURE);
	if (sample->woken)
		waker = pack(profile, &sample->waker.stack, &sample->waker.key, true,
			     ~profile->salt);
	own = pack(profile, &sample->stack, &sample->key, profile->detail.comms,
		   profile->salt ^ waker.digest);
	if (is_over_limit(profile, sample, own.digest)) {
		profile->over_limit += sample->count;
		add(profile,
		    &(struct profile_sample){ { .truncated = too_many },
					      { .comm = "[other]", .state = sample->key.state },
					      sample->count,
					      sample->weight });
		return;
	}
	number = intern_add(&profile->digests, &own.digest, sizeof(own.digest));
	if (number == profile->samples.count)
		vec_push(&profile->samples,
			 { .stack = store(profile, &own),
			   .waker = sample->woken ? store_waker(profile, &waker) : 0 });
	profile->samples.items[number].count += sample->count;
	profile->samples.items[number].weight += sample->weight;
}

void profile_add(struct profile *profile, const struct profile_sample *sample)
{
	add(profile, sample);
	if (!profile->detail.exact)
		return;
	if (!profile->exact) {
		profile->exact = xnew(struct profile);
		profile->exact->detail = profile->detail;
		profile->exact->detail.objects = profile->exact->detail.segments = true;
		profile->exact->detail.pids = true;
	}
	add(profile->exact, sample);
}

static struct frame frame_at(const struct profile *profile, uint32_t number, uint64_t bias)
{
	const struct packed_frame *packed = intern_at(&profile->frames, number, NULL);

	return (struct frame){
		.addr = bias + packed->object_offset,
		.name = intern_text(&profile->texts, packed->name),
		.offset = packed->offset,
		.object = intern_text(&profile->texts, packed->object),
		.object_offset = packed->object_offset,
		.segment = packed->segment ?
				   intern_at(&profile->segments, packed->segment - 1, NULL) :
				   NULL,
		.file = intern_text(&profile->texts, packed->file),
		.line = packed->line,
		.inlined = packed->inlined,
		.language = packed->language,
	};
}

static void unpack(const struct profile *profile, uint32_t list, const uint64_t *biases,
		   framevec *frames)
{
	size_t size;
	const struct frame_ref *ref = intern_at(&profile->lists, list, &size);
	uint64_t bias = 0;

	for (frames->count = 0; size; size -= sizeof(*ref), ref++) {
		if (biases && ref->next_bias)
			bias = *biases++;
		if (ref->is_pending)
			location_name(location_at(profile, ref->number), bias, frames);
		else
			vec_push(frames, frame_at(profile, ref->number, bias));
	}
}

static void read_head(const struct profile *profile, const struct packed_stack *packed,
		      struct stack *stack, struct profile_key *key)
{
	const struct head *head = intern_at(&profile->heads, packed->head, NULL);

	stack->truncated = head->truncated;
	*key = head->key;
}

static void read_frames(const struct profile *profile, const struct packed_stack *packed,
			struct stack *stack)
{
	unpack(profile, packed->kernel, NULL, &stack->kernel);
	unpack(profile, packed->user, intern_at(&profile->lists, packed->biases, NULL),
	       &stack->user);
}

static const struct packed_stack *waker_of(const struct profile *profile,
					   const struct packed_sample *sample)
{
	return sample->waker ? intern_at(&profile->wakers, sample->waker - 1, NULL) : NULL;
}

void profile_peek(const struct profile *profile, size_t index, struct profile_sample *sample)
{
	const struct packed_sample *packed = &profile->samples.items[index];

	read_head(profile, &packed->stack, &sample->stack, &sample->key);
	sample->count = packed->count;
	sample->weight = packed->weight;
	sample->woken = packed->waker;
	if (packed->waker)
		read_head(profile, waker_of(profile, packed), &sample->waker.stack,
			  &sample->waker.key);
}

void profile_read(const struct profile *profile, size_t index, struct profile_sample *sample)
{
	const struct packed_sample *packed = &profile->samples.items[index];

	profile_peek(profile, index, sample);
	read_frames(profile, &packed->stack, &sample->stack);
	if (packed->waker)
		read_frames(profile, waker_of(profile, packed), &sample->waker.stack);
}

void profile_sample_deinit(struct profile_sample *sample)
{
	stack_deinit(&sample->stack);
	stack_deinit(&sample->waker.stack);
}

static bool has_pending(const struct profile *profile, const struct packed_stack *stack)
{
	size_t size = 0;
	const struct frame_ref *ref = stack ? intern_at(&profile->lists, stack->user, &size) : NULL;

	for (; size; size -= sizeof(*ref), ref++)
		if (ref->is_pending)
			return true;
	return false;
}

/* The frames' texts are in the profile, so it must have all of them before any is pointed to. */
static void name_locations(struct profile *profile)
{
	_cleanup_(packing_deinit) struct packing unused = {};
	_cleanup_(vec_deinitp) framevec frames = {};

	for (size_t i = 0; i < profile->locations.ends.count; i++) {
		frames.count = 0;
		location_name(location_at(profile, i), 0, &frames);
		vec_for_each(frame, &frames)
			pack_frame(profile, &unused, frame);
	}
}

static void finish(struct profile *profile)
{
	_cleanup_(profile_sample_deinit) struct profile_sample named = {};
	size_t kept = 0;

	name_locations(profile);
	for (size_t i = 0, count = profile->samples.count; i < count; i++) {
		struct packed_sample *sample = &profile->samples.items[i];

		if (!has_pending(profile, &sample->stack) &&
		    !has_pending(profile, waker_of(profile, sample)))
			continue;
		profile_read(profile, i, &named);
		sample->count = sample->weight = 0;
		add(profile, &named);
	}
	vec_for_each(sample, &profile->samples) {
		sample->count = MAX((int64_t)sample->count, 0);
		if ((int64_t)sample->weight > 0 || (!sample->weight && sample->count))
			profile->samples.items[kept++] = *sample;
	}
	profile->samples.count = kept;
}

void profile_finish(struct profile *profile)
{
	for (; profile; profile = profile->exact)
		finish(profile);
}

void profile_remove(struct profile *profile,
		    bool (*unwanted)(const struct profile_sample *sample, void *context),
		    void *context)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};

	for (; profile; profile = profile->exact) {
		size_t kept = 0;

		for (size_t i = 0; i < profile_size(profile); i++) {
			profile_read(profile, i, &sample);
			if (!unwanted(&sample, context))
				profile->samples.items[kept++] = profile->samples.items[i];
		}
		profile->samples.count = kept;
	}
}
