#include "core/event/ring.h"

#include "core/base/macro.h"
#include "core/os/perf_event.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

int ring_open(struct ring *ring, int cpu, size_t size, size_t watermark)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_type = PERF_SAMPLE_RAW,
		.sample_period = 1,
		.watermark = 1,
		.wakeup_watermark = watermark,
		/* Other events can share a buffer only if they have the same clock. */
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	_cleanup_(closep) int fd = perf_open(&attr, -1, cpu);
	size_t page = getpagesize();
	char *area;

	if (fd < 0)
		return fd;
	size = MAX(size, page);
	area = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (area == MAP_FAILED)
		return errno == EPERM ? -ENOMEM : -errno; /* EPERM is the limit on locked memory */
	*ring = (struct ring){ .control = (void *)area, .data = area + page, .size = size };
	ring->fd = TAKE_FD(fd);
	return 0;
}

void ring_close(struct ring *ring)
{
	if (!ring->control)
		return;
	munmap(ring->control, getpagesize() + ring->size);
	close(ring->fd);
	*ring = (struct ring){};
}

uint32_t ring_fill(const struct ring *ring)
{
	if (!ring->control)
		return 0;
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->tail;
}

void ring_refresh(struct ring *ring)
{
	if (ring->control)
		ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void ring_copy(const struct ring *ring, size_t offset, void *to, size_t size)
{
	size_t start = (ring->tail + offset) & (ring->size - 1);
	size_t first = ring->size - start;

	if (likely(size <= first)) {
		memcpy(to, ring->data + start, size);
	} else {
		memcpy(to, ring->data + start, first);
		memcpy((char *)to + first, ring->data, size - first);
	}
}

void ring_consume(struct ring *ring, size_t size)
{
	const uint64_t batch = 1024;
	uint64_t before = ring->tail;

	/* The writer's CPU reads this cache line for each event, so store to it in batches. */
	ring->tail += size;
	if (ring->tail == ring->head || ring->tail / batch != before / batch)
		__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
