/* What ties a bio to its cause while it passes through a volume or waits on a cgroup's limit. */
#pragma once

#include "bpf/lib/kernel.bpf.h"

#define LINKS_MAX 8192
/* An LRU map may begin to evict before it is full, and never says so. */
#define LINKS_SAFE (LINKS_MAX / 2)

/* Where a volume was asked for an I/O. That is all that block_bio_remap says of the original. */
struct place {
	__u64 sector;
	__u32 disk, op;
};

/* The bio that is in flight at each place. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, LINKS_MAX);
	__type(key, struct place);
	__type(value, __u64);
} places SEC(".maps");

/* What is known of a bio before block_bio_queue sees it, possibly in another task. */
struct origin {
	__u64 target; /* to tell it from a later bio at the same address */
	__u64 upper;  /* if remapped: the volume's bio, or 0 */
	__u64 task;   /* if throttled: the submitter, */
	__u64 stack;  /* its stack, */
	__u32 writer; /* and its id */
	__u32 is_remapped;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, LINKS_MAX);
	__type(key, __u64);
	__type(value, struct origin);
} origins SEC(".maps");

/* How many entries each would have if none had been evicted. */
__s64 place_count, origin_count;

static __always_inline void link_put(void *map, __s64 *count, const void *key, const void *value)
{
	if (bpf_map_update_elem(map, key, value, BPF_NOEXIST))
		bpf_map_update_elem(map, key, value, BPF_ANY);
	else
		__sync_fetch_and_add(count, 1);
}

static __always_inline void link_drop(void *map, __s64 *count, const void *key)
{
	if (!bpf_map_delete_elem(map, key))
		__sync_fetch_and_add(count, -1);
}
