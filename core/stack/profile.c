#include "core/stack/profile.h"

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
	uint32_t is_site : 1; /* it has no name yet: a JIT may write its names late */
	uint32_t next_bias : 1;
};

typedef VEC(struct frame_ref) refvec;

/* A stack on its way in. */
struct packing {
	struct profile_head head;
	refvec kernel, user;
	VEC(uint64_t) biases;
	uint64_t digest; /* of how it reads */
};

static void packing_deinit(struct packing *packing)
{
	vec_deinit(&packing->kernel);
	vec_deinit(&packing->user);
	vec_deinit(&packing->biases);
}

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
	intern_deinit(&profile->heads);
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

static uint32_t pack_site(struct profile *profile, struct site *site)
{
	size_t known = profile->sites.ends.count;
	uint32_t number = intern_add(&profile->sites, &site, sizeof(struct site *));

	if (number == known)
		site_hold(site);
	return number;
}

static void mix(struct packing *packing, uint64_t word)
{
	packing->digest = hash_mix(packing->digest, word);
}

/* Returns its number, having mixed into the digest what is shown of it. */
static uint32_t pack_frame(struct profile *profile, struct packing *packing,
			   const struct frame *frame, uint64_t addr)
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
		mix(packing, addr);
	return intern_add(&profile->frames, &packed, sizeof(packed));
}

static void pack_kernel(struct profile *profile, struct packing *packing, const framevec *frames)
{
	mix(packing, frames->count);
	vec_for_each(each, frames) {
		struct frame frame = *each;

		frame.object_offset = frame.addr;
		vec_push(&packing->kernel, { pack_frame(profile, packing, &frame, frame.addr) });
	}
}

static void add_user_ref(struct packing *packing, uint32_t number, bool is_site, uint64_t bias)
{
	size_t count = packing->biases.count;
	bool next_bias = !count || bias != packing->biases.items[count - 1];

	if (next_bias)
		vec_push(&packing->biases, bias);
	vec_push(&packing->user, { number, is_site, next_bias });
}

static void pack_user_frame(struct profile *profile, struct packing *packing,
			    const struct frame *frame, uint64_t addr)
{
	add_user_ref(packing, pack_frame(profile, packing, frame, addr), false,
		     addr - frame->object_offset);
}

static void pack_named_site(struct profile *profile, struct packing *packing, struct site *site,
			    uint64_t addr)
{
	const struct frame *frame;

	for (size_t count = site_frames(site, &frame); count--; frame++)
		pack_user_frame(profile, packing, frame, addr);
}

static void pack_user(struct profile *profile, struct packing *packing,
		      const struct known_stack *user)
{
	for (const struct known_frame *at = user->frames; at < user->frames + user->count; at++) {
		if (site_is_pending(at->site)) {
			uint32_t number = pack_site(profile, at->site);

			mix(packing, ~(uint64_t)number);
			add_user_ref(packing, number, true, at->addr);
		} else {
			pack_named_site(profile, packing, at->site, at->addr);
		}
	}
}

static struct packing packing_begin(struct profile *profile, const struct profile_head *head)
{
	uint64_t words[COMM_SIZE / sizeof(uint64_t)] = {};
	struct packing packing = { *head };

	/* It is secret, so that no traced program can make its stack pass for another. */
	if (!profile->salt)
		(void)!getrandom(&profile->salt, sizeof(profile->salt), GRND_INSECURE);
	packing.digest = profile->salt;
	memcpy(words, head->comm, strnlen(head->comm, COMM_SIZE));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		mix(&packing, words[i]);
	mix(&packing, (uintptr_t)head->truncated);
	mix(&packing, profile->detail.pids ? head->pid : 0);
	return packing;
}

#define INTERN_LIST(profile, list) \
	intern_add(&(profile)->lists, (list)->items, (list)->count * sizeof(*(list)->items))

static void merge(struct profile *profile, const struct packing *packing, uint64_t count)
{
	uint32_t number = intern_add(&profile->digests, &packing->digest, sizeof(packing->digest));

	if (number == profile->stacks.count) {
		struct profile_stack stack = {};

		stack.head = intern_add(&profile->heads, &packing->head, sizeof(packing->head));
		stack.kernel = INTERN_LIST(profile, &packing->kernel);
		stack.user = INTERN_LIST(profile, &packing->user);
		stack.biases = INTERN_LIST(profile, &packing->biases);
		vec_push(&profile->stacks, stack);
	}
	profile->stacks.items[number].count += count;
}

void profile_add(struct profile *profile, const struct profile_head *head, const framevec *kernel,
		 const struct known_stack *user, uint64_t count)
{
	_cleanup_(packing_deinit) struct packing packing = packing_begin(profile, head);

	pack_kernel(profile, &packing, kernel);
	pack_user(profile, &packing, user);
	merge(profile, &packing, count);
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
		if (ref->is_site)
			site_name(site_at(profile, ref->number), bias, frames);
		else
			vec_push(frames, frame_at(profile, ref->number, bias));
	}
}

const struct profile_head *profile_read(const struct profile *profile,
					const struct profile_stack *stack, framevec *kernel,
					framevec *user)
{
	unpack(profile, stack->kernel, NULL, kernel);
	unpack(profile, stack->user, intern_at(&profile->lists, stack->biases, NULL), user);
	return intern_at(&profile->heads, stack->head, NULL);
}

static bool has_sites(const struct profile *profile, const struct profile_stack *stack)
{
	size_t size;
	const struct frame_ref *ref = intern_at(&profile->lists, stack->user, &size);

	for (; size; size -= sizeof(*ref), ref++)
		if (ref->is_site)
			return true;
	return false;
}

/* The frames' texts are in the profile, so it must have all of them before any is pointed to. */
static void name_sites(struct profile *profile)
{
	for (size_t i = 0; i < profile->sites.ends.count; i++) {
		_cleanup_(packing_deinit) struct packing unused = {};

		pack_named_site(profile, &unused, site_at(profile, i), 0);
	}
}

static void add_again(struct profile *profile, struct profile_stack *stack)
{
	_cleanup_(vec_deinitp) framevec kernel = {}, user = {};
	_cleanup_(packing_deinit) struct packing packing =
		packing_begin(profile, profile_read(profile, stack, &kernel, &user));

	pack_kernel(profile, &packing, &kernel);
	vec_for_each(frame, &user)
		pack_user_frame(profile, &packing, frame, frame->addr);
	merge(profile, &packing, TAKE(stack->count, 0));
}

void profile_finish(struct profile *profile)
{
	size_t kept = 0;

	name_sites(profile);
	for (size_t i = 0, count = profile->stacks.count; i < count; i++)
		if (has_sites(profile, &profile->stacks.items[i]))
			add_again(profile, &profile->stacks.items[i]);
	vec_for_each(stack, &profile->stacks)
		if (stack->count)
			profile->stacks.items[kept++] = *stack;
	profile->stacks.count = kept;
}
