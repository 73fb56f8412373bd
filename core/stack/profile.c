#include "core/stack/profile.h"

#include "core/base/hash.h"
#include "core/stack/user/locations.h"

#include <sys/random.h>

/* A struct frame without its address, and with numbers for its texts. */
struct packed_frame {
	uint64_t offset, object_offset;
	uint32_t name, object, file;
	uint32_t line : 31, inlined : 1;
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

struct packed_sample {
	uint64_t count, weight;
	uint32_t head, kernel, user, biases;
};

/* A stack on its way in. */
struct packing {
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

void profile_deinit(struct profile *profile)
{
	for (size_t i = 0; i < profile->locations.ends.count; i++)
		location_release(location_at(profile, i));
	vec_deinit(&profile->samples);
	intern_deinit(&profile->digests);
	intern_deinit(&profile->heads);
	intern_deinit(&profile->lists);
	intern_deinit(&profile->frames);
	intern_deinit(&profile->texts);
	intern_deinit(&profile->locations);
}

static uint32_t pack_text(struct profile *profile, const char *text)
{
	return text ? 1 + intern_add(&profile->texts, text, strlen(text) + 1) : 0;
}

static const char *text_at(const struct profile *profile, uint32_t number)
{
	return number ? intern_at(&profile->texts, number - 1, NULL) : NULL;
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
		.name = pack_text(profile, frame->name),
		.object = pack_text(profile, frame->object),
		.file = pack_text(profile, frame->file),
		.line = frame->line,
		.inlined = frame->inlined,
	};
	bool by_object = !frame->name && frame->object;

	mix(packing, (uint64_t)packed.name << 32 | packed.file);
	mix(packing, packed.line << 1 | packed.inlined);
	if (detail->objects || by_object)
		mix(packing,
		    detail->objects ? packed.object : pack_text(profile, basename(frame->object)));
	if (by_object || (frame->name && detail->style & FRAME_OFFSET))
		mix(packing, frame->offset);
	if (detail->style & FRAME_ADDRESS)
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

static struct packing packing_begin(struct profile *profile, const struct head *head)
{
	uint64_t words[COMM_SIZE / sizeof(uint64_t)] = {};
	struct packing packing = {};

	/* It is secret, so that no traced program can make its stack pass for another. */
	if (!profile->salt)
		(void)!getrandom(&profile->salt, sizeof(profile->salt), GRND_INSECURE);
	packing.digest = profile->salt;
	if (profile->detail.comms)
		memcpy(words, head->key.comm, strnlen(head->key.comm, COMM_SIZE));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		mix(&packing, words[i]);
	for (size_t i = 0; i < ARRAY_SIZE(head->key.labels); i++)
		mix(&packing, (uintptr_t)head->key.labels[i]);
	mix(&packing, (uintptr_t)head->truncated);
	mix(&packing, profile->detail.pids ? head->key.pid : 0);
	return packing;
}

#define INTERN_LIST(profile, list) \
	intern_add(&(profile)->lists, (list)->items, (list)->count * sizeof(*(list)->items))

void profile_add(struct profile *profile, const struct stack *stack, const struct profile_key *key,
		 uint64_t count, uint64_t weight)
{
	const struct head head = { stack->truncated, *key };
	_cleanup_(packing_deinit) struct packing packing = packing_begin(profile, &head);
	uint32_t number;

	pack_kernel(profile, &packing, &stack->kernel);
	pack_user(profile, &packing, &stack->user);
	number = intern_add(&profile->digests, &packing.digest, sizeof(packing.digest));
	if (number == profile->samples.count) {
		struct packed_sample sample = {};

		sample.head = intern_add(&profile->heads, &head, sizeof(head));
		sample.kernel = INTERN_LIST(profile, &packing.kernel);
		sample.user = INTERN_LIST(profile, &packing.user);
		sample.biases = INTERN_LIST(profile, &packing.biases);
		vec_push(&profile->samples, sample);
	}
	profile->samples.items[number].count += count;
	profile->samples.items[number].weight += weight;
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

void profile_peek(const struct profile *profile, size_t index, struct profile_sample *sample)
{
	const struct packed_sample *packed = &profile->samples.items[index];
	const struct head *head = intern_at(&profile->heads, packed->head, NULL);

	sample->stack.truncated = head->truncated;
	sample->key = head->key;
	sample->count = packed->count;
	sample->weight = packed->weight;
}

void profile_read(const struct profile *profile, size_t index, struct profile_sample *sample)
{
	const struct packed_sample *packed = &profile->samples.items[index];

	profile_peek(profile, index, sample);
	unpack(profile, packed->kernel, NULL, &sample->stack.kernel);
	unpack(profile, packed->user, intern_at(&profile->lists, packed->biases, NULL),
	       &sample->stack.user);
}

void profile_sample_deinit(struct profile_sample *sample)
{
	stack_deinit(&sample->stack);
}

static bool has_pending(const struct profile *profile, const struct packed_sample *sample)
{
	size_t size;
	const struct frame_ref *ref = intern_at(&profile->lists, sample->user, &size);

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

void profile_finish(struct profile *profile)
{
	_cleanup_(profile_sample_deinit) struct profile_sample named = {};
	size_t kept = 0;

	name_locations(profile);
	for (size_t i = 0, count = profile->samples.count; i < count; i++) {
		if (!has_pending(profile, &profile->samples.items[i]))
			continue;
		profile_read(profile, i, &named);
		profile->samples.items[i].count = profile->samples.items[i].weight = 0;
		profile_add(profile, &named.stack, &named.key, named.count, named.weight);
	}
	vec_for_each(sample, &profile->samples)
		if (sample->count || sample->weight)
			profile->samples.items[kept++] = *sample;
	profile->samples.count = kept;
}
