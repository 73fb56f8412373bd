/* Where HotSpot keeps what a walk needs. */
#pragma once

#include <linux/types.h>

struct hotspot_layout {
	__u64 heaps; /* CodeCache::_heaps */
};
