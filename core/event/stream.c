#include "core/event/stream.h"

#include "core/base/alloc.h"
#include "core/base/log.h"
#include "core/event/features.h"
#include "core/event/loader.h"
#include "core/event/ring.h"
#include "core/event/spill.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>

/* For the CPUs' clocks to agree, and for side-band records, which are not announced. */
#define SLACK_NS (200 * NS_PER_US)
/* A CPU stalled in mid-event holds the others back for no longer than this. */
#define STALL_NS (100 * NS_PER_MS)
/* Room for the mappings of some 500 programs that start on one CPU. */
#define SIDEBAND_SIZE (512 << 10)

struct cpu_buffer {
	struct ring ring;
	/* The oldest unread record; of a side-band one, the header and the time. */
	struct stream_sample next;
	uint64_t horizon; /* nothing older than this is still to come */
	uint32_t lost, lost_reported, unwired;
	uint32_t consumed, published;
	uint32_t batch_left; /* bytes of the batch that is being read */
	uint64_t batch_number;
};

struct stream {
	struct cpu_buffer *buffers; /* one for each CPU's events, and then one for its side band */
	unsigned int cpu_count, buffer_count;
	/* The buffers as a binary heap, by buffer_time(). */
	struct cpu_buffer **heap;
	volatile struct stream_cpu *cpus;
	struct spill spill;
	size_t ring_size, watermark;
	int rings_fd, epoll_fd, flusher_fd;
	bool eager, eager_sideband;
	bool rewired; /* and the reader has yet to be told */
	uint64_t now;
	struct record record;
	uint64_t copy[(UINT16_MAX + 1 + SPILL_BLOCK) / sizeof(uint64_t)];
};

size_t stream_fit_size(size_t size, size_t floor, size_t budget)
{
	budget = MIN(budget, feature_lockable_memory());
	while (size > floor && size * sysconf(_SC_NPROCESSORS_ONLN) > budget)
		size /= 2;
	return size;
}

void stream_configure(struct bpf_object *obj)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "stream_cpus"),
				 libbpf_num_possible_cpus());
}

static int wire_cpu(struct stream *stream, unsigned int cpu)
{
	struct epoll_event wake = { .events = EPOLLIN };
	struct ring *ring = &stream->buffers[cpu].ring;
	int err;

	ring_close(ring);
	ring_close(&stream->buffers[stream->cpu_count + cpu].ring);
	err = ring_open(ring, cpu, stream->ring_size, stream->watermark);
	if (err)
		return err;
	if (bpf_map_update_elem(stream->rings_fd, &cpu, &ring->fd, BPF_ANY) ||
	    epoll_ctl(stream->epoll_fd, EPOLL_CTL_ADD, ring->fd, &wake))
		return -errno;
	return 0;
}

static int explain_wiring(const struct stream *stream, int err)
{
	if (err == -ENOMEM)
		return log_error(
			err,
			"cannot lock a buffer of %zu KiB for each CPU. Lower --buffer-size, or raise 'ulimit -l'.",
			stream->ring_size >> 10);
	if (err == -EACCES || err == -EPERM)
		return log_error(err, "%s", feature_lacks_perf_buffers() ?: strerror(-err));
	return log_error(err, "cannot open a perf buffer: %s", strerror(-err));
}

int stream_open(struct stream **result, struct bpf_object *obj, size_t size, bool eager)
{
	struct stream *stream = *result = xnew(struct stream);

	stream->cpu_count = libbpf_num_possible_cpus();
	stream->buffer_count = stream->cpu_count;
	stream->buffers = xcalloc(2UL * stream->cpu_count, sizeof(*stream->buffers));
	stream->heap = xcalloc(2UL * stream->cpu_count, sizeof(*stream->heap));
	stream->rings_fd = bpf_object__find_map_fd_by_name(obj, "stream_rings");
	for (stream->ring_size = getpagesize(); stream->ring_size < size;)
		stream->ring_size *= 2;
	stream->eager = eager;
	stream->watermark = eager ? 1 : stream->ring_size / 8;

	stream->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	stream->cpus =
		loader_map_memory(obj, "stream_cpus", stream->cpu_count * sizeof(*stream->cpus));
	if (stream->epoll_fd < 0 || !stream->cpus || !spill_open(&stream->spill, obj))
		return log_errno("cannot set up the event stream");

	for (unsigned int cpu = 0; cpu < stream->cpu_count; cpu++) {
		int err = wire_cpu(stream, cpu);

		if (err && err != -ENODEV)
			return explain_wiring(stream, err);
		stream->heap[cpu] = &stream->buffers[cpu];
	}
	return 0;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	for (unsigned int at = 0; at < stream->buffer_count; at++)
		ring_close(&stream->buffers[at].ring);
	if (stream->cpus)
		munmap((void *)stream->cpus, stream->cpu_count * sizeof(*stream->cpus));
	spill_close(&stream->spill);
	closep(&stream->epoll_fd);
	free(stream->heap);
	free(stream->buffers);
	free(stream);
}

void stream_set_flusher(struct stream *stream, int program_fd)
{
	stream->flusher_fd = program_fd;
}

int stream_poll_fd(const struct stream *stream)
{
	return stream->epoll_fd;
}

int stream_sideband_fd(struct stream *stream, unsigned int cpu, bool eager)
{
	const struct ring *shared = &stream->buffers[cpu].ring;
	struct ring *ring = &stream->buffers[stream->cpu_count + cpu].ring;

	if (!shared->control)
		return -ENODEV;
	for (; stream->buffer_count < 2 * stream->cpu_count; stream->buffer_count++)
		stream->heap[stream->buffer_count] = &stream->buffers[stream->buffer_count];
	if (ring->control)
		return ring->fd;
	stream->eager_sideband = eager || stream->eager;
	/* Where no more memory may be locked, the events' buffer serves for both. */
	if (ring_open(ring, cpu, SIDEBAND_SIZE, stream->eager_sideband ? 1 : SIDEBAND_SIZE / 8))
		return shared->fd;
	if (epoll_ctl(stream->epoll_fd, EPOLL_CTL_ADD, ring->fd, &(struct epoll_event){ EPOLLIN }))
		return -errno;
	return ring->fd;
}

static bool buffer_empty(const struct cpu_buffer *buffer)
{
	return buffer->ring.tail == buffer->ring.head;
}

/*
 * Runs one record behind, since `written` is raised only after the record is in the buffer. It is
 * stored only now and then, because the writer reads it for each event.
 */
static void count_consumed(struct stream *stream, struct cpu_buffer *buffer, uint32_t size)
{
	if (buffer->consumed - buffer->published >= stream->ring_size / 64)
		stream->cpus[buffer - stream->buffers].consumed = buffer->published =
			buffer->consumed;
	buffer->consumed += size;
}

/* Step to the first event of a batch, or over a batch that was sent twice. */
static void enter_batch(struct stream *stream, struct cpu_buffer *buffer)
{
	const struct stream_sample *batch = &buffer->next;
	bool again = TAKE(buffer->batch_number, batch->event.time) == batch->event.time;

	count_consumed(stream, buffer, batch->header.size);
	buffer->batch_left =
		again ? 0 : batch->header.size - STREAM_FOOTPRINT(sizeof(batch->event));
	ring_consume(&buffer->ring, batch->header.size - buffer->batch_left);
}

static void buffer_peek(struct stream *stream, struct cpu_buffer *buffer)
{
	struct stream_sample *next = &buffer->next;
	uint64_t time = buffer->horizon;

	for (;; enter_batch(stream, buffer)) {
		if (buffer_empty(buffer))
			return;
		ring_copy(&buffer->ring, 0, next, sizeof(*next));
		if (unlikely(next->header.type != PERF_RECORD_SAMPLE))
			break;
		if (likely(next->event.kind != STREAM_BATCH_KIND))
			return;
	}
	/* The kernel's notice of a full buffer has a time only if a side-band event wrote it. */
	if (next->header.type == PERF_RECORD_LOST)
		time = 0;
	else
		ring_copy(&buffer->ring, next->header.size - sizeof(time), &time, sizeof(time));
	next->event = (struct event){ .time = time, .lost = buffer->lost_reported };
}

bool stream_settle(const struct stream *stream)
{
	unsigned int first = stream->eager	    ? 0 :
			     stream->eager_sideband ? stream->cpu_count :
						      stream->buffer_count;

	for (unsigned int at = first; at < stream->buffer_count; at++)
		if (!buffer_empty(&stream->buffers[at])) {
			usleep(SLACK_NS / NS_PER_US);
			return true;
		}
	return false;
}

/* Events dropped after the last record that the buffer holds. */
static bool buffer_lost_tail(const struct cpu_buffer *buffer)
{
	return buffer_empty(buffer) && (int32_t)(buffer->lost - buffer->lost_reported) > 0;
}

/* An empty buffer stands for the oldest record that it may yet get. */
static uint64_t buffer_time(const struct cpu_buffer *buffer)
{
	if (!buffer_empty(buffer))
		return buffer->next.event.time;
	return buffer_lost_tail(buffer) ? 0 : buffer->horizon;
}

static void sift_down(struct stream *stream, unsigned int at)
{
	struct cpu_buffer **heap = stream->heap, *moving = heap[at];
	uint64_t time = buffer_time(moving);

	for (unsigned int child; (child = 2 * at + 1) < stream->buffer_count; at = child) {
		if (child + 1 < stream->buffer_count &&
		    buffer_time(heap[child + 1]) < buffer_time(heap[child]))
			child++;
		if (time <= buffer_time(heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

/* A task that stays on its CPU and makes no more calls would keep its batch for ever. */
static void flush_batch(const struct stream *stream, unsigned int cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, there, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	bpf_prog_test_run_opts(stream->flusher_fd, &there);
}

/* Whatever is read after this, the buffer's head above all, is no older. */
static uint32_t load_acquire(const volatile uint32_t *word)
{
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static bool has_batch_before(const volatile struct stream_cpu *shared, uint64_t time)
{
	return load_acquire(&shared->batched) && shared->batch_time < time;
}

/* The time before which a CPU has written all its events. */
static uint64_t cpu_horizon(const struct stream *stream, unsigned int cpu)
{
	const volatile struct stream_cpu *shared = &stream->cpus[cpu];
	uint64_t horizon = stream->now - SLACK_NS;

	if (has_batch_before(shared, horizon))
		flush_batch(stream, cpu);
	if (load_acquire(&shared->writing) || has_batch_before(shared, horizon))
		return stream->now - STALL_NS;
	return horizon;
}

static void refresh_buffer(struct stream *stream, unsigned int cpu, bool last)
{
	const volatile struct stream_cpu *shared = &stream->cpus[cpu];
	struct cpu_buffer *buffer = &stream->buffers[cpu];
	uint64_t horizon = last ? UINT64_MAX : cpu_horizon(stream, cpu);
	const bool unwired = shared->unwired != buffer->unwired && !last;

	/* Nothing may be written to a buffer between our last look at it and its closing. */
	if (unwired)
		bpf_map_delete_elem(stream->rings_fd, &cpu);
	/* Read the counters before the head, so that they speak of nothing later than it. */
	buffer->lost = load_acquire(&shared->lost);
	buffer->horizon = MAX(buffer->horizon, horizon);
	ring_refresh(&buffer->ring);

	/* A CPU that has been off line needs a new buffer. What it missed meanwhile is counted. */
	if (unwired && buffer_empty(buffer)) {
		stream->rewired |= !wire_cpu(stream, cpu);
		buffer->unwired = shared->unwired; /* with those that failed while it was made */
	}
	buffer_peek(stream, buffer);
}

/* With the probes off, wait for those that are still running. */
static void finish_cpu(const struct stream *stream, unsigned int cpu)
{
	volatile struct stream_cpu *shared = &stream->cpus[cpu];

	for (uint64_t waited = 0; waited < STALL_NS; waited += NS_PER_MS) {
		if (shared->batched)
			flush_batch(stream, cpu);
		if (!load_acquire(&shared->batched) && !load_acquire(&shared->writing))
			return;
		usleep(1000);
	}
	shared->lost += shared->batched / STREAM_BATCH_ONE;
}

void stream_refresh(struct stream *stream, uint64_t now, bool last)
{
	stream->now = now;
	for (unsigned int cpu = 0; cpu < stream->cpu_count; cpu++) {
		if (last)
			finish_cpu(stream, cpu);
		refresh_buffer(stream, cpu, last);
	}
	for (unsigned int at = stream->cpu_count; at < stream->buffer_count; at++) {
		struct cpu_buffer *buffer = &stream->buffers[at];

		buffer->horizon = MAX(buffer->horizon, last ? UINT64_MAX : now - SLACK_NS);
		ring_refresh(&buffer->ring);
		buffer_peek(stream, buffer);
	}
	for (unsigned int at = stream->buffer_count / 2; at--;)
		sift_down(stream, at);
}

uint32_t stream_backlog(const struct stream *stream)
{
	uint32_t most = 0;

	for (unsigned int cpu = 0; cpu < stream->cpu_count; cpu++)
		most = MAX(most, ring_fill(&stream->buffers[cpu].ring));
	return most + spill_bytes(&stream->spill);
}

/* Replace the stub that has just been copied with its event. */
static void unspill(struct stream *stream)
{
	struct spill_stub stub;

	memcpy(&stub, stream->copy, sizeof(stub));
	stream->record.size = stub.size;
	if (!spill_take(&stream->spill, stub, stream->copy)) {
		stream->record.kind = RECORD_LOST;
		stream->record.lost = 1;
	}
}

static void take_record(struct stream *stream, struct cpu_buffer *buffer)
{
	struct record *record = &stream->record;
	const struct stream_sample *next = &buffer->next;

	if (likely(next->header.type == PERF_RECORD_SAMPLE)) {
		record->kind = RECORD_EVENT;
		record->size = next->size;
		ring_copy(&buffer->ring, offsetof(struct stream_sample, event), stream->copy,
			  record->size);
		if (buffer->batch_left)
			buffer->batch_left -= next->header.size;
		else
			count_consumed(stream, buffer, next->header.size);
		if (unlikely(next->event.kind == SPILL_STUB_KIND))
			unspill(stream);
	} else {
		record->kind = RECORD_SIDEBAND;
		record->size = next->header.size;
		ring_copy(&buffer->ring, 0, stream->copy, record->size);
	}
	/* An interrupt's event can overtake the one that it interrupted, by microseconds. */
	record->time = MAX(record->time, next->event.time);
	record->data = stream->copy;
	buffer->horizon = MAX(buffer->horizon, next->event.time);
	ring_consume(&buffer->ring, next->header.size);
	buffer_peek(stream, buffer);
}

static const struct record *tell_rewired(struct stream *stream)
{
	static const struct perf_event_header notice = { STREAM_REWIRED, .size = sizeof(notice) };

	stream->rewired = false;
	stream->record.kind = RECORD_SIDEBAND;
	stream->record.data = &notice;
	stream->record.size = sizeof(notice);
	return &stream->record;
}

uint64_t stream_next_time(const struct stream *stream)
{
	return buffer_time(stream->heap[0]);
}

const struct record *stream_next(struct stream *stream)
{
	struct record *record = &stream->record;
	struct cpu_buffer *buffer = stream->heap[0];
	uint32_t lost = buffer_empty(buffer) ? buffer->lost : buffer->next.event.lost;

	if (unlikely(stream->rewired))
		return tell_rewired(stream);
	record->cpu = buffer - stream->buffers;
	if (record->cpu >= stream->cpu_count)
		record->cpu -= stream->cpu_count;
	if (unlikely((int32_t)(lost - buffer->lost_reported) > 0)) {
		record->kind = RECORD_LOST;
		record->lost = lost - buffer->lost_reported;
		/* A gap lies just after the record before it. */
		record->time =
			record->time ?: MIN(buffer_time(buffer) ?: buffer->horizon, stream->now);
		buffer->lost_reported = lost;
	} else if (buffer_empty(buffer)) {
		return NULL;
	} else {
		take_record(stream, buffer);
	}
	sift_down(stream, 0);
	return record;
}
