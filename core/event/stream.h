/*
 * The CPUs' perf buffers as one stream, in time order, with every loss counted and placed.
 *
 * A record is handed out only when no CPU can still produce an older one. Each CPU says when it
 * is between stamping an event and writing it, so the order holds without a long delay.
 */
#pragma once

#include "bpf/lib/stream.h"
#include "core/base/clock.h"

#include <stdbool.h>
#include <stddef.h>

/* The longest that an event waits in a buffer below its watermark. */
#define STREAM_REFRESH_NS (50 * NS_PER_MS)

struct bpf_object;
struct stream;

/* The type of a side-band record of our own: a buffer is new, and nothing is redirected to it. */
#define STREAM_REWIRED 0x10000

enum record_kind {
	RECORD_EVENT, /* `data` begins with a struct event */
	RECORD_LOST,  /* `lost` events are missing here */
	/*
	 * `data` is a perf record from an event redirected to stream_sideband_fd(). That event must
	 * use CLOCK_MONOTONIC and sample_id_all, with the time as the last field.
	 */
	RECORD_SIDEBAND,
};

/* Valid until the next call. `data` is aligned; `size` may include up to 7 bytes of padding. */
struct record {
	enum record_kind kind;
	unsigned int cpu;
	uint64_t time; /* never less than that of the record before */
	const void *data;
	size_t size;
	uint64_t lost;
};

/* Halve a default size, down to `floor`, until all CPUs' buffers fit `budget` and may be locked. */
size_t stream_fit_size(size_t size, size_t floor, size_t budget);

/* Before loading. */
void stream_configure(struct bpf_object *obj);
/*
 * After loading. `size` is per CPU and is rounded up to a power of two. An `eager` stream wakes its
 * reader for each record, which makes one cost the traced program ten times more.
 */
int stream_open(struct stream **result, struct bpf_object *obj, size_t size, bool eager);
void stream_free(struct stream *stream);
/* With bpf/lib/stream_batch.bpf.h: a raw tracepoint's program that flushes its CPU's batch. */
void stream_set_flusher(struct stream *stream, int program_fd);

/* Readable when some buffer has passed its watermark. A quiet stream must be refreshed by time. */
int stream_poll_fd(const struct stream *stream);
/*
 * A buffer for side-band records, so that they crowd out no event. Negative for a CPU that is off
 * line. The first call comes before the first stream_refresh(). It can be `eager` where the rest is
 * not.
 */
int stream_sideband_fd(struct stream *stream, unsigned int cpu, bool eager);

/* The unread bytes in the fullest buffer and in the spill. */
uint32_t stream_backlog(const struct stream *stream);

/* Take in what was written before `now`. With `last`, the probes are off: take in everything. */
void stream_refresh(struct stream *stream, uint64_t now, bool last);
/* No record that is still to be handed out is older than this. */
uint64_t stream_next_time(const struct stream *stream);
/* The next record taken in, or NULL. */
const struct record *stream_next(struct stream *stream);
/*
 * After stream_next() has run dry. If an eager buffer has records left that were too young to be
 * put in order, sleep the moment that they need, and return true.
 */
bool stream_settle(const struct stream *stream);
