/* The records that every run has: its start, its losses and its end. */
#pragma once

#include "core/out/output.h"

/* Tracing is live: write the `start` record, and flush. */
int output_start(struct output *out, uint64_t time);
/* Report a gap here. In text, `what` names the things lost, in the plural. */
void output_lost(struct output *out, uint64_t time, uint64_t count, const char *what);
/* Runs of a probe that the kernel left out, not knowing whether they were of traced tasks. */
void output_skipped(struct output *out, uint64_t time, uint64_t count);
/* Write the `end` record, or for text the total loss followed by `remedy`, and close. */
int output_finish(struct output *out, uint64_t time, const char *remedy);
