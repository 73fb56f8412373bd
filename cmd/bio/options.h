/* What the user asked of `ktrace bio`. */
#pragma once

#include "core/event/session.h"

struct bio_options {
	struct session_options common;
	unsigned int shown; /* ROWS_QUEUE and the like */
	uint32_t device;    /* 0 for all */
	uint64_t min_latency, stuck, top;
	bool summary, no_rows;
	bool stacks, lines;
	const char *flamegraph, *pprof;
};

static inline bool bio_takes_stacks(const struct bio_options *options)
{
	return options->stacks || options->flamegraph || options->pprof;
}
