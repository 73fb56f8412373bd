/*
 * Counts and weights by stack. Equal stacks are merged here, and nowhere else. A long interval on
 * a busy machine meets new stacks without end, so their parts are shared, and a frame that has its
 * name refers to no process or file.
 */
#pragma once

#include "bpf/lib/kernel_limits.h"
#include "core/base/intern.h"
#include "core/out/frames.h"
#include "core/stack/stack.h"

/*
 * What will be shown of a stack, and so tells it from others. A frame always goes by its name, or
 * without one by its object and offset. With `objects` and FRAME_OFFSET, every frame goes by all
 * three. Less detail keeps the profile as small as its report.
 */
struct profile_detail {
	unsigned int style; /* enum frame_style */
	bool objects;	    /* the whole path of each frame's object */
	bool comms, pids;
	bool delimited; /* a mark between the kernel's frames and the user's */
};

/* What a stack is counted under, beside its frames. */
struct profile_key {
	uint64_t pid;
	char comm[COMM_SIZE];
	const char *labels[2]; /* string constants or NULL, for the foot of a flame graph */
};

/* One distinct stack. Where the detail leaves something out, this is the first that was added. */
struct profile_sample {
	struct stack stack;
	struct profile_key key;
	uint64_t count, weight;
};

/* Zero is empty. */
struct profile {
	struct profile_detail detail;

	/* The rest is private. */
	VEC(struct packed_sample) samples;
	uint64_t salt;
	struct intern digests; /* numbered as `samples` */
	struct intern heads, lists, frames, texts, locations;
};

/* Leaves it empty, with the same detail. */
void profile_deinit(struct profile *profile);
/*
 * `count` events that weigh `weight` together, such as their time or their bytes. Where events
 * are only counted, the two are equal. Nothing that is passed in need outlive the call.
 */
void profile_add(struct profile *profile, const struct stack *stack, const struct profile_key *key,
		 uint64_t count, uint64_t weight);
/* Name the frames that were waiting for a JIT's names. Nothing may be added after this. */
void profile_finish(struct profile *profile);

static inline size_t profile_size(const struct profile *profile)
{
	return profile->samples.count;
}

/*
 * After profile_finish(). `sample` starts as zero, may be used again, and is to be deinitialised.
 */
void profile_read(const struct profile *profile, size_t index, struct profile_sample *sample);
/* The same but for the frames, which are most of the work. */
void profile_peek(const struct profile *profile, size_t index, struct profile_sample *sample);
void profile_sample_deinit(struct profile_sample *sample);
