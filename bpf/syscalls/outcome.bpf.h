/* What becomes of a call: it is let in or lost, wanted for its result or not, and counted. */
#pragma once

#include "bpf/syscalls/task.bpf.h"

#define MAX_ERRNO 4095

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sys_row_total);
} totals SEC(".maps");

/* New calls are turned away early, which leaves room for the exits of those that were let in. */
static __always_inline bool admit_call(void)
{
	if (config.history || stream_backlog() <= config.drop_above)
		return true;
	stream_count_lost();
	return false;
}

static __always_inline bool outcome_is_wanted(bool failed)
{
	return !config.outcomes || config.outcomes & (failed ? OUTCOME_FAILURE : OUTCOME_SUCCESS);
}

static __always_inline void count_call(__u32 row, __u64 time, bool failed)
{
	struct sys_row_total *total = array_at(&totals, row);

	if (!total)
		return;
	if (!total->calls++ || time < total->shortest)
		total->shortest = time;
	if (time > total->longest)
		total->longest = time;
	total->errors += failed;
	total->time += time;
}
