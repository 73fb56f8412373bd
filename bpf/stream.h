/* The event stream: what bpf/stream.bpf.h and core/trace/stream.c share. */
#pragma once

#include <linux/types.h>

#define COMM_SIZE 16

/* The first member of every event. stream_emit() fills in `time` and `lost`. */
struct event {
	__u64 time;	   /* on the kernel's monotonic clock */
	__u32 lost;	   /* this CPU's count so far, which places a gap among the events */
	__u16 kind, flags; /* the subcommand's own */
};

/* One for each CPU, on a cache line of its own, and mapped by the reader. */
struct stream_cpu {
	__u32 writing; /* events that have their time but are not in the buffer yet */
	__u32 lost;
	__u32 unwired; /* failures other than a full buffer: the CPU came on line late */
	__u32 padding[13];
};
