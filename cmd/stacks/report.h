/* The report of an interval: stacks that read the same are merged, and printed by count. */
#pragma once

#include "cmd/stacks/stacks.h"
#include "cmd/stacks/tally.h"
#include "core/out/flamegraph.h"
#include "core/trace/kernel_stack.h"
#include "core/trace/profile.h"

/* Zero may be deinitialised. */
struct report {
	const struct stacks_options *options;
	struct output *out;
	const struct profile *profile;
	struct flamegraph *graph;
	struct tally tally;
	struct kernel_names kernel_names;
	struct kernel_lines kernel_lines;
	unsigned int kernel_depth_max;
	/* The stack in hand. */
	framevec kernel, user;
	const char *truncated;
};

int report_init(struct report *report, const struct stacks_options *options, struct output *out,
		const struct bpf_object *obj, const struct profile *profile);
void report_deinit(struct report *report);
void report_print(struct report *report, uint64_t time);
/* What covers the whole run: the share of complete stacks, and the flame graph. */
int report_finish(struct report *report, uint64_t time);
