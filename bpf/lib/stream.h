/* The event stream: what bpf/lib/stream.bpf.h and core/event/stream.c share. */
#pragma once

#include "bpf/lib/event.h"
#include "bpf/lib/kernel_limits.h"

#include <linux/perf_event.h>

/*
 * A record of this kind is a batch, whose `time` is its number. Its events follow within it, from
 * the next multiple of eight bytes on, each laid out as if it were a record of its own.
 */
#define STREAM_BATCH_KIND 0xfffd
/* The most that a batch takes in the buffer. */
#define STREAM_BATCH_MAX 4096
#define STREAM_BATCH_ONE (1 << 16)

/* How a record of PERF_SAMPLE_RAW begins. */
struct __attribute__((packed, aligned(4))) stream_sample {
	struct perf_event_header header;
	__u32 size;
	struct event event;
};

/* What an event takes in the buffer, with perf's header, size and padding. */
#define STREAM_FOOTPRINT(size) (((size) + 8 + 4 + 7) & ~7)

/* One for each CPU, mapped by the reader. Each side writes to a cache line of its own. */
struct stream_cpu {
	__u32 writing; /* those with an event, or the batch, on its way to the buffer */
	__u32 lost;
	__u32 unwired;	  /* failures other than a full buffer: the CPU came on line late */
	__u32 written;	  /* bytes of events, which less `consumed` is the backlog */
	__u64 batch_time; /* of the oldest event in the batch */
	__u32 batched;	  /* what waits in the batch: events * STREAM_BATCH_ONE + bytes */
	__u32 padding[9];
	__u32 consumed;
	__u32 reader_padding[15];
};
