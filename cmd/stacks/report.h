/* What is shown of a run: the stacks or functions of each interval, and the files of the whole. */
#pragma once

#include "cmd/stacks/format/tally.h"
#include "cmd/stacks/format/top.h"
#include "cmd/stacks/options.h"
#include "core/stack/format/files.h"

/* Zero may be deinitialised. */
struct report {
	const struct stacks_options *options;
	struct output *out;
	const struct profile *profile;
	struct profile_files files;
	struct tally tally;
	struct top top; /* only for the summary that takes the place of the stacks */
};

/* What the report will show of each stack. */
struct profile_detail report_detail(const struct stacks_options *options);

/* Once the output is open, and before it is emptied. */
int report_init(struct report *report, const struct stacks_options *options, struct output *out,
		const struct profile *profile);
void report_deinit(struct report *report);
/*
 * Add the profile to what covers the whole run. That is each interval's, or for --leaks, whose
 * intervals show growth, one of all that is left at the end.
 */
void report_add(struct report *report);
/* Print the profile as that of an interval. */
void report_print(struct report *report, uint64_t time);
/* What covers the whole run: the totals, the flame graph and the pprof profile. */
int report_finish(struct report *report, uint64_t time);
