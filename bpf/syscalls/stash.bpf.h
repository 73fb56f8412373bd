/*
 * Keeping an entry's record until the exit shows whether the call is wanted: by its result, or by
 * its duration. The reader fetches the entries of calls that hang.
 */
#pragma once

#include "bpf/syscalls/capture.bpf.h"

/* If it returns false, the entry is still to be sent. */
static __always_inline bool stash_entry(struct thread *thread, struct capture *capture)
{
	__u64 key = bpf_get_current_task(), size;
	struct stash *stash;

	if (capture->at)
		return false;
	thread->entered = bpf_ktime_get_ns();
	chunk_put_value(capture, CHUNK_TIME, thread->entered);
	stash = bpf_map_lookup_elem(&stashes, &key);
	if (!stash) {
		bpf_map_update_elem(&stashes, &key, spill.blank, BPF_NOEXIST);
		stash = bpf_map_lookup_elem(&stashes, &key);
	}
	size = capture->used;
	barrier_var(size);
	if (!stash || size > STASH_SIZE)
		return false;
	barrier_var(size);
	stash->size = size;
	capture->head.event.flags |= SYS_STASHED;
	bpf_probe_read_kernel(stash->data, size, capture->data);
	thread->stashed_at = thread->entered;
	return true;
}

/* At the exit. Returns whether the entry is in the stash, and has not been sent. */
static __always_inline bool stash_claim(struct thread *thread)
{
	return __sync_lock_test_and_set(&thread->stashed_at, 0);
}

static __always_inline bool stash_send(void *ctx)
{
	__u64 key = bpf_get_current_task();
	struct stash *stash = bpf_map_lookup_elem(&stashes, &key);
	__u64 size = stash ? stash->size : 0;

	barrier_var(size);
	if (!stash || size > STASH_SIZE)
		return false;
	barrier_var(size);
	return !stream_emit(ctx, &stash->event, size);
}

struct stash_sweep {
	void *ctx;
	__u64 before;
};

/* Copied and stamped before it is claimed, so that it is whole, and older than the exit's record.
 */
static long send_if_hanging(void *map, __u64 *key, struct thread *thread, struct stash_sweep *sweep)
{
	__u64 since = *(volatile __u64 *)&thread->stashed_at;
	struct workspace *space;
	struct stash *stash;
	__u64 size;

	if (!since || since > sweep->before)
		return false;
	stash = bpf_map_lookup_elem(&stashes, key);
	space = workspace_for(WORK_ENTRY);
	if (!stash || !space)
		return false;
	size = stash->size;
	barrier_var(size);
	if (size > STASH_SIZE)
		return false;
	barrier_var(size);
	bpf_probe_read_kernel(space->capture.data, size, stash->data);
	space->capture.head.event.time = bpf_ktime_get_ns();
	if (__sync_val_compare_and_swap(&thread->stashed_at, since, 0) == since)
		stream_emit_stamped(sweep->ctx, &space->capture.head.event, size);
	return stream_backlog() > config.drop_above / 4;
}

/* The reader runs this, for the calls that began at least `age` ago. */
SEC("?raw_tp")
int BPF_PROG(send_hanging_calls, __u64 age)
{
	__u64 now = bpf_ktime_get_ns();
	struct stash_sweep sweep = { ctx, now > age ? now - age : 0 };

	bpf_for_each_map_elem(&threads, send_if_hanging, &sweep, 0);
	return 0;
}
