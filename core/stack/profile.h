/*
 * The counts of an interval by stack. Stacks that read the same are merged here, and nowhere else.
 * A long interval on a busy machine meets new stacks without end, so their parts are shared, and a
 * frame that has its name refers to no process or file.
 */
#pragma once

#include "bpf/lib/kernel_limits.h"
#include "core/base/intern.h"
#include "core/stack/user/known.h"

/* What will be shown of a stack, and so tells it from others. */
struct profile_detail {
	unsigned int style; /* of core/out/frames.h */
	bool objects;	    /* the whole path of each frame's object */
	bool pids;
};

/* All of a stack but its frames. */
struct profile_head {
	const char *truncated; /* a string constant that says why frames are missing, or NULL */
	uint64_t pid;
	char comm[COMM_SIZE];
};

struct profile_stack {
	uint64_t count;
	/* The rest is private, and describes the first of the stacks that were merged. */
	uint32_t head, kernel, user, biases;
};

/* Zero is empty. */
struct profile {
	struct profile_detail detail;
	VEC(struct profile_stack) stacks;

	/* The rest is private. */
	uint64_t salt;
	struct intern digests; /* numbered as `stacks` */
	struct intern heads, lists, frames, texts, sites;
};

/* Leaves it empty, with the same detail. */
void profile_deinit(struct profile *profile);
void profile_add(struct profile *profile, const struct profile_head *head, const framevec *kernel,
		 const struct known_stack *user, uint64_t count);
/* Name the frames that were waiting for a JIT's names. Nothing may be added after this. */
void profile_finish(struct profile *profile);

/* After profile_finish(). Replaces the contents of both lists. */
const struct profile_head *profile_read(const struct profile *profile,
					const struct profile_stack *stack, framevec *kernel,
					framevec *user);
