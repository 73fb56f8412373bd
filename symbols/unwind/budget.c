#include "symbols/unwind/budget.h"

#include "core/base/clock.h"
#include "core/base/strbuf.h"

#define BUDGET_NS NS_PER_SEC
#define BUDGET_BYTES (128 << 20)

/* What RLIMIT_DATA counts, and a little more; 0 if unknown. */
static uint64_t data_size(void)
{
	_cleanup_(strbuf_deinit) struct strbuf sizes = {};
	uint64_t pages = 0;
	char *at;

	if (strbuf_read_file(&sizes, "/proc/self/statm", 256))
		return 0;
	at = strbuf_str(&sizes);
	for (int field = 0; field < 6; field++)
		pages = strtoull(at, &at, 10);
	return pages * getpagesize();
}

struct budget budget_begin(void)
{
	struct budget budget = { clock_ns(CLOCK_MONOTONIC_COARSE) + BUDGET_NS,
				 clock_ns(CLOCK_THREAD_CPUTIME_ID) + BUDGET_NS };
	uint64_t used = data_size();
	struct rlimit limit;

	getrlimit(RLIMIT_DATA, &limit);
	budget.data_limit = limit;
	limit.rlim_cur = MIN(limit.rlim_cur, used + BUDGET_BYTES);
	if (used)
		setrlimit(RLIMIT_DATA, &limit);
	return budget;
}

void budget_end(struct budget *budget)
{
	setrlimit(RLIMIT_DATA, &budget->data_limit);
}

/* The first clock is the cheap one. */
bool budget_time_is_up(const struct budget *budget)
{
	return clock_ns(CLOCK_MONOTONIC_COARSE) > budget->wall_deadline &&
	       clock_ns(CLOCK_THREAD_CPUTIME_ID) > budget->cpu_deadline;
}
