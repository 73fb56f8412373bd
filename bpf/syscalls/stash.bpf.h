/*
 * Keeping an entry's record until the exit shows whether the call is wanted: by its result, or by
 * its duration. The reader fetches the entries of calls that hang.
 */
#pragma once

#include "bpf/syscalls/capture.bpf.h"

/* If it returns false, the entry is still to be sent. */
static __always_inline bool stash_put(__u64 key, struct capture *capture)
{
	struct stash *stash;
	__u64 size;

	if (capture->at)
		return false;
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
	return true;
}

static __always_inline bool stash_entry(struct thread *thread, struct capture *capture)
{
	thread->entered = bpf_ktime_get_ns();
	chunk_put_value(capture, CHUNK_TIME, thread->entered);
	if (!stash_put(bpf_get_current_task(), capture))
		return false;
	fence(&thread->stashed_at);
	thread->stashed_at = thread->entered;
	return true;
}

/* At the exit. Returns whether the entry is in the stash, and has not been sent. */
static __always_inline bool stash_claim(__u64 *stashed_at)
{
	return __sync_lock_test_and_set(stashed_at, 0);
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

/* Copy a stash to this CPU's workspace. Returns that, or NULL. */
static __always_inline struct capture *stash_fetch(__u64 key)
{
	struct stash *stash = bpf_map_lookup_elem(&stashes, &key);
	struct workspace *space = workspace_for(WORK_ENTRY);
	__u64 size = stash ? stash->size : 0;

	barrier_var(size);
	if (!stash || !space || size > STASH_SIZE)
		return NULL;
	barrier_var(size);
	bpf_probe_read_kernel(space->capture.data, size, stash->data);
	space->capture.used = size;
	return &space->capture;
}

struct stash_sweep {
	void *ctx;
	__u64 before;
};

/*
 * It is copied and stamped before it is claimed, so that it is whole, and older than the exit's
 * record. Returns whether the sweep has to end.
 */
static __always_inline bool sweep_stash(struct stash_sweep *sweep, __u64 key, __u64 *stashed_at)
{
	__u64 since = *(volatile __u64 *)stashed_at, size;
	struct capture *capture;

	if (!since || since > sweep->before)
		return false;
	fence(stashed_at);
	capture = stash_fetch(key);
	if (!capture)
		return false;
	capture->head.event.time = bpf_ktime_get_ns();
	size = capture->used;
	barrier_var(size);
	if (size > STASH_SIZE)
		return false;
	barrier_var(size);
	if (__sync_val_compare_and_swap(stashed_at, since, 0) == since)
		stream_emit_stamped(sweep->ctx, &capture->head.event, size);
	return stream_backlog() > config.drop_above / 4;
}

static __always_inline struct stash_sweep sweep_begin(void *ctx, __u64 age)
{
	__u64 now = bpf_ktime_get_ns();

	return (struct stash_sweep){ ctx, now > age ? now - age : 0 };
}

static long send_if_hanging(void *map, __u64 *key, struct thread *thread, struct stash_sweep *sweep)
{
	return sweep_stash(sweep, *key, &thread->stashed_at);
}

/* The reader runs this, for the calls that began at least `age` ago. */
SEC("?raw_tp")
int BPF_PROG(send_hanging_calls, __u64 age)
{
	struct stash_sweep sweep = sweep_begin(ctx, age);

	bpf_for_each_map_elem(&threads, send_if_hanging, &sweep, 0);
	return 0;
}
