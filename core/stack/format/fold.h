/* A sample as one row of layers, root first: a folded line, or a tower of a flame graph. */
#pragma once

#include "core/stack/profile.h"

enum layer_kind {
	LAYER_MARK, /* the state, or what stands in for missing frames */
	LAYER_USER,
	LAYER_DELIMITER, /* between the user's frames and the kernel's, if there are both */
	LAYER_KERNEL,
	LAYER_WAKEUP, /* between a stack and its waker's */
	LAYER_WAKER,  /* the last: who that was */
};

struct layer {
	enum layer_kind kind;
	const struct frame *frame;
	const char *text; /* for a layer that is neither a frame nor the waker */
	bool of_waker;
};

typedef void layer_fn(void *context, const struct profile_sample *sample,
		      const struct layer *layer);

/* A waker's stack is upside down, so that its leaf meets that of the stack which it woke. */
void fold_sample(const struct profile_sample *sample, layer_fn *put, void *context);
