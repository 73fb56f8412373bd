/* Profiles as one self-contained SVG, with zoom, search and tooltips. */
#pragma once

#include "core/stack/profile.h"

struct flamegraph;

/*
 * Opens the file at once, so that a bad path fails before the work is done. `path` must outlive
 * `*graph`, which is to be freed even on failure. Logs failures.
 */
int flamegraph_open(struct flamegraph **graph, const char *path);
void flamegraph_free(struct flamegraph *graph);
DEFINE_CLEANUP(struct flamegraph *, flamegraph_free);

/* A stack is as wide as its weight. The profile need not outlive the call. */
void flamegraph_add(struct flamegraph *graph, const struct profile *profile);
/* Call once. `events` names, in the plural, what a profile without a unit counts. Logs failures. */
int flamegraph_write(struct flamegraph *graph, const char *title, const char *events);
