/* What the user asked of `ktrace stacks`. */
#pragma once

#include "cmd/options.h"
#include "cmd/stacks/weigh/weigher.h"

struct stacks_options {
	struct session_options common;
	enum probe_mode mode;
	const char *pattern;
	unsigned int frequency; /* of --sample and --wall */
	struct weighing weighing;
	VEC(const char *) excluded; /* wildcards for functions */
	bool no_idle;
	enum probe_method method;
	uint64_t interval;
	unsigned int cpu;
	unsigned int style; /* enum frame_style */
	unsigned int symbolizer_flags;
	const char *flamegraph, *pprof;
	unsigned int top; /* how many functions take the place of the stacks; 0 for none */
	bool by_cpu, is_regex, per_process, per_thread, kernel_only, user_only;
	bool timestamp, delimited, folded, debug, list;
};

extern const struct argp stacks_argp;

/* Is the output bcc's layout, which is for people to read? */
static inline bool prints_blocks(const struct stacks_options *options)
{
	return !options->folded && !options->common.output.json;
}
