/* Who waits in an fsync on ext4, where the flush is made by the journal's own thread. */
#pragma once

#include "bpf/bio/dirty.bpf.h"

/* A thread's place follows from its id. Of two that meet there, the later is kept. */
#define FSYNC_PLACES 32
/* One whose return we have missed must not own the journal's flushes for ever. */
#define FSYNC_EXPIRY_NS (60 * 1000000000ULL)

struct fsyncs {
	struct fsync {
		__u64 since; /* 0 for a free place */
		__u32 thread, writer;
	} places[FSYNC_PLACES];
};

/* By the device number of the file system. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 256);
	__type(key, __u32);
	__type(value, struct fsyncs);
} syncing SEC(".maps");

static const struct fsyncs no_fsyncs;

/* The writer that came last of those still waiting, or WRITER_NONE. */
__noinline int fsync_waiter(__u32 device)
{
	const struct fsyncs *all = bpf_map_lookup_elem(&syncing, &device);
	__u32 writer = WRITER_NONE;
	__u64 latest = 0;

	if (!all)
		return WRITER_NONE;
	for (int i = 0; i < FSYNC_PLACES; i++) {
		if (all->places[i].since > latest) {
			latest = all->places[i].since;
			writer = all->places[i].writer;
		}
	}
	return bpf_ktime_get_ns() - latest < FSYNC_EXPIRY_NS ? writer : WRITER_NONE;
}

static __always_inline struct fsync *fsync_place(__u32 device, __u32 thread)
{
	struct fsyncs *all = bpf_map_lookup_elem(&syncing, &device);

	return all ? &all->places[thread % FSYNC_PLACES] : NULL;
}

TRACEPOINT_PROG("raw_tp/ext4_sync_file_enter", fsync_began, struct file *file)
{
	__u32 device = BPF_CORE_READ(file, f_inode, i_sb, s_dev);
	__u32 thread = bpf_get_current_pid_tgid(), writer = writer_current_id();
	struct fsync *place;

	if (!target_wants_current())
		return 0;
	writer_remember(writer);
	if (!fsync_place(device, thread))
		bpf_map_update_elem(&syncing, &device, &no_fsyncs, BPF_NOEXIST);
	place = fsync_place(device, thread);
	if (place)
		*place = (struct fsync){ bpf_ktime_get_ns(), thread, writer };
	return 0;
}

TRACEPOINT_PROG("raw_tp/ext4_sync_file_exit", fsync_ended, struct inode *inode)
{
	__u32 thread = bpf_get_current_pid_tgid();
	struct fsync *place = fsync_place(BPF_CORE_READ(inode, i_sb, s_dev), thread);

	if (place && place->thread == thread)
		place->since = 0;
	return 0;
}
