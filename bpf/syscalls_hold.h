/* What the probes tell the holder when they ring. */
#pragma once

#include <linux/types.h>

struct hold_request {
	__u32 cpu;
	__u32 tid; /* a task whose call is to be mended; 0 for one that waits in its CPU's slot */
	__u64 waited; /* in ns, since that call was first cut short */
};
