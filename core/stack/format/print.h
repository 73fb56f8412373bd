/* Printing a profile: a `stack` record for each of its stacks, the heaviest last. */
#pragma once

#include "core/out/output.h"
#include "core/stack/profile.h"

/* How a stack looks as text. Each layout has a file of its own. */
struct profile_layout {
	/* All before the weight. `label` is that of --label, or NULL. */
	void (*put)(struct strbuf *text, const struct profile_sample *sample,
		    const struct profile_detail *detail, const char *label);
	/*
	 * The rest. Of the frames, `sample` has only its waker's. `*carry` starts as 0, and takes
	 * what was rounded off from each stack to the next.
	 */
	void (*end)(struct strbuf *text, const struct profile_sample *sample,
		    const struct profile_detail *detail, int64_t *carry);
};

extern const struct profile_layout profile_blocks, profile_folded;

/* Stacks of equal weight are in the order of their text, in JSON too. */
void profile_print(const struct profile *profile, const struct profile_layout *layout,
		   struct output *out, uint64_t time);
