/* The first member of every event. stream_emit() fills in `time` and `lost`. */
#pragma once

#include <linux/types.h>

struct event {
	__u64 time;	   /* on the kernel's monotonic clock */
	__u32 lost;	   /* this CPU's count so far, which places a gap among the events */
	__u16 kind, flags; /* the subcommand's own, but for those of a spill's stub and a batch */
};
