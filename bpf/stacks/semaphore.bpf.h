/*
 * Having a process wait, as a file starts up in it, until cmd/stacks/probe/user/semaphore.c has
 * raised that file's semaphores. BPF cannot sleep, so it spins.
 */
#pragma once

#include "bpf/lib/target.bpf.h"

#define SEMAPHORE_WAIT_NS 50000000
/* Where the kernel does not preempt, the thread that we wait for may be waiting for this CPU. */
#define SEMAPHORE_YIELD_NS 2000000
#define SEMAPHORE_SPINS (1 << 23)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} semaphore_calls SEC(".maps");

/* By thread id. User space removes each when it is done. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, bool);
} semaphore_waits SEC(".maps");

__u64 semaphores_late SEC(".data.semaphores");

struct semaphore_wait {
	__u64 began, task_flags;
	__u32 tid;
};

static __always_inline __u64 current_task_flags(void)
{
	return BPF_CORE_READ(current_task(), thread_info.flags);
}

static long semaphore_spin(__u32 round, struct semaphore_wait *wait)
{
	__u64 waited = bpf_ktime_get_ns() - wait->began;
	__u32 tid = wait->tid;

	if (!bpf_map_lookup_elem(&semaphore_waits, &tid) ||
	    (waited > SEMAPHORE_YIELD_NS && current_task_flags() != wait->task_flags))
		return true;
	if (waited < SEMAPHORE_WAIT_NS)
		return false;
	__sync_fetch_and_add(&semaphores_late, 1);
	return true;
}

SEC("?uprobe")
int on_file_start(struct pt_regs *ctx)
{
	__u32 tid = current_tid();
	struct semaphore_call call = { PT_REGS_IP(ctx), tid, bpf_get_attach_cookie(ctx) };
	struct semaphore_wait wait = { bpf_ktime_get_ns(), current_task_flags(), tid };

	bpf_tail_call(ctx, &probe_nowhere, TAIL_CALL_NOWHERE);
	if (!target_wants_current())
		return 0;
	if (bpf_map_update_elem(&semaphore_waits, &tid, &(bool){ true }, BPF_ANY) ||
	    bpf_ringbuf_output(&semaphore_calls, &call, sizeof(call), BPF_RB_FORCE_WAKEUP))
		__sync_fetch_and_add(&semaphores_late, 1);
	else
		bpf_loop(SEMAPHORE_SPINS, semaphore_spin, &wait, 0);
	bpf_map_delete_elem(&semaphore_waits, &tid);
	return 0;
}
