/* The report of an interval: stacks that read the same are merged, and printed by count. */
#pragma once

#include "cmd/stacks/stacks.h"
#include "core/trace/kernel_stack.h"
#include "core/trace/stackmap.h"

/* Fill in the first two members and leave the rest zero. */
struct report {
	const struct stacks_options *options;
	struct output *out;

	struct kernel_names kernel_names;
	/* The stack in hand. */
	framevec kernel, user;
	const char *truncated;
};

void report_deinit(struct report *report);
void report_print(struct report *report, const struct stackmap *map, uint64_t time);
