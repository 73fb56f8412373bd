/* What bpf/syscalls/lookup.bpf.h shares with user space. */
#pragma once

#include <linux/types.h>

/* The dentry cache's hash table: a name with hash H hangs from bucket H >> shift. */
struct dcache_table {
	__u64 buckets; /* 0 if it could not be found */
	__u32 shift;
};

struct dcache_sample {
	__u64 bucket;
	__u32 hash;
};

enum lookup_end {
	LOOKUP_GOES_ON, /* as a result: nothing is known */
	LOOKUP_DONE,	/* the rest, if there is any, is no link */
	LOOKUP_UNCACHED,
	LOOKUP_UNREAD, /* the rest begins with a name that only its file system can look up */
};
