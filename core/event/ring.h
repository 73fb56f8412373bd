/* One CPU's perf buffer. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

/* Zero is a closed ring, which reads as empty. */
struct ring {
	struct perf_event_mmap_page *control;
	const char *data;
	size_t size;
	uint64_t head, tail; /* what lies between them is unread */
	int fd;
};

/*
 * `size` is a power of two, or else a page if that is more. The reader is woken for each
 * `watermark` bytes. -ENODEV means that the CPU is off line.
 */
int ring_open(struct ring *ring, int cpu, size_t size, size_t watermark);
void ring_close(struct ring *ring);

/* The unread bytes, whether or not they have been taken in. */
uint32_t ring_fill(const struct ring *ring);
/* Take in what the kernel has written since the last call. */
void ring_refresh(struct ring *ring);
/* Copy bytes from `offset` into the oldest unread record, which may wrap around the end. */
void ring_copy(const struct ring *ring, size_t offset, void *to, size_t size);
/* Give `size` bytes back to the kernel. */
void ring_consume(struct ring *ring, size_t size);
