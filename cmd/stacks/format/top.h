/* The heaviest functions of profiles, each with its own weight and that of all its stacks. */
#pragma once

#include "core/out/output.h"
#include "core/stack/profile.h"

/* Zero is empty. */
struct top {
	struct profile_detail detail;
	struct intern keys; /* of functions */
	struct intern texts;
	VEC(struct function) functions; /* numbered as `keys` */
	uint64_t weight, stacks;
};

void top_deinit(struct top *top);
/* The profile need not outlive the call. */
void top_add(struct top *top, const struct profile *profile);
/* A `function` record for each of the first `count` by own weight. Nothing may be added after. */
void top_print(struct top *top, size_t count, struct output *out, uint64_t time);
