#include "core/base/clock.h"

#include "core/base/strbuf.h"

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

static int64_t namespace_offset(void)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	int64_t seconds;
	char *at;

	/* The first line is "monotonic SECONDS NANOSECONDS". */
	if (strbuf_read_file(&text, "/proc/self/timens_offsets", 4096))
		return 0;
	at = strchrnul(strbuf_str(&text), ' ');
	seconds = strtoll(at, &at, 10);
	return seconds * (int64_t)NS_PER_SEC + strtoll(at, NULL, 10);
}

void timebase_init(struct timebase *base)
{
	base->namespace_offset = namespace_offset();
	base->wall_offset = clock_ns(CLOCK_REALTIME) - timebase_now(base);
	timebase_sync(base);
}

void timebase_sync(struct timebase *base)
{
	uint64_t before = timebase_now(base);
	uint64_t wall = clock_ns(CLOCK_REALTIME);
	uint64_t after = timebase_now(base);
	int64_t earliest = wall - after, latest = wall - before;

	/* An offset that still fits stays: jitter in it would print events out of order. */
	if (base->wall_offset < earliest - (int64_t)NS_PER_MS ||
	    base->wall_offset > latest + (int64_t)NS_PER_MS)
		base->wall_offset = earliest + (latest - earliest) / 2;
}
