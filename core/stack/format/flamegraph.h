/*
 * Counted stacks as one self-contained SVG, with zoom, search and tooltips. Push the frames of a
 * stack from its root to its leaf, then count it. Equal stacks add up.
 */
#pragma once

#include "core/out/frames.h"

enum flame_kind {
	FLAME_USER,
	FLAME_KERNEL,
	FLAME_LABEL, /* not code: a process's name, or the mark of a cut stack */
};

struct flamegraph;

/*
 * Opens the file at once, so that a bad path fails before the work is done. `path` must outlive
 * `*graph`, which is to be freed even on failure. Logs failures.
 */
int flamegraph_open(struct flamegraph **graph, const char *path);
void flamegraph_free(struct flamegraph *graph);
DEFINE_CLEANUP(struct flamegraph *, flamegraph_free);

/* `style` is a set of frame_style. Nothing that is passed in need outlive the call. */
void flamegraph_push(struct flamegraph *graph, enum flame_kind kind, const struct frame *frame,
		     unsigned int style);
/* Any bytes, as a FLAME_LABEL. */
void flamegraph_push_label(struct flamegraph *graph, const char *text);
void flamegraph_count(struct flamegraph *graph, uint64_t count);

/* Call once. `unit` names what was counted, in the plural. Logs failures. */
int flamegraph_write(struct flamegraph *graph, const char *title, const char *unit);
