/*
 * Counts and weights by stack. Equal stacks are merged here, and nowhere else. A long interval on
 * a busy machine meets new stacks without end, so their parts are shared, and a frame that has its
 * name refers to no process or file.
 */
#pragma once

#include "bpf/lib/kernel_limits.h"
#include "bpf/stack/stackmap.h"
#include "core/base/intern.h"
#include "core/out/frames.h"
#include "core/stack/stack.h"

/* What the weights measure. */
enum profile_unit {
	UNIT_NONE, /* events are only counted, and each weighs 1 */
	UNIT_NS,
	UNIT_BYTES,
};

/*
 * What will be shown of a stack, and so tells it from others. A frame always goes by its name, or
 * without one by its object and offset, and a Python frame by its file too. With `objects` and
 * FRAME_OFFSET, every frame goes by all three. Less detail keeps the profile as small as its
 * report.
 */
struct profile_detail {
	unsigned int style; /* enum frame_style */
	bool objects;	    /* the whole path of each frame's object */
	bool segments;	    /* its segment, and its place in the file */
	bool comms, pids, tids;
	bool names_only; /* the keys have a comm and no pid */
	bool delimited;	 /* a mark between the kernel's frames and the user's */
	bool exact;	 /* keep a second profile too, with `objects`, `segments` and `pids` */
	enum profile_unit unit;
	size_t limit; /* unless 0, stacks beyond so many keep only their state */
};

/* What a stack is counted under, beside its frames. */
struct profile_key {
	uint32_t pid, tid;
	char comm[COMM_SIZE];
	enum stack_state state;
	enum stack_context context; /* of a waker */
	const char *labels[2];	    /* string constants or NULL, for the foot of a flame graph */
};

/* Who ended a wait. */
struct profile_waker {
	struct stack stack;
	struct profile_key key; /* with no pid and no comm for an interrupt */
};

/* One distinct stack. Where the detail leaves something out, this is the first that was added. */
struct profile_sample {
	struct stack stack;
	struct profile_key key;
	uint64_t count, weight;
	bool woken; /* it has a waker */
	struct profile_waker waker;
};

/* Zero is empty. */
struct profile {
	struct profile_detail detail;
	struct profile *exact; /* if the detail asks for it, and something was added */
	uint64_t over_limit;   /* the count of what the limit has taken the frames from */

	/* The rest is private. */
	VEC(struct packed_sample) samples;
	uint64_t salt;
	struct intern digests; /* numbered as `samples` */
	struct intern heads, wakers, lists, frames, texts, segments, locations;
};

/* Leaves it empty, with the same detail. */
void profile_deinit(struct profile *profile);
/*
 * Nothing that is passed in need outlive the call. A negative count or weight, cast, takes back
 * what was added.
 */
void profile_add(struct profile *profile, const struct profile_sample *sample);
/*
 * Name the frames that were waiting for a JIT's names, and drop the stacks that weigh less than
 * nothing or have nothing at all. Nothing may be added after this.
 */
void profile_finish(struct profile *profile);
/* After profile_finish(): drop the stacks for which `unwanted` is true. */
void profile_remove(struct profile *profile,
		    bool (*unwanted)(const struct profile_sample *sample, void *context),
		    void *context);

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
