/*
 * Requests to the throttler of cmd/syscalls/bpf/throttle.c: a slot to wait in, and a wakeup.
 */
#pragma once

#include "bpf/syscalls/task.bpf.h"
#include "core/arch/arch.h"

/* The most that bpf_loop() allows. The clock ends a wait long before. */
#define THROTTLE_SPINS (1 << 23)

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct throttle_slot);
} throttle_slots SEC(".maps");

/* The throttler has a thread on the lower half of its CPUs, and one on the upper or only. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, ARCH_PAGE_MIN);
} wakeups_lower SEC(".maps"), wakeups_upper SEC(".maps");

static __always_inline bool throttler_has_one_cpu(void)
{
	return !config.upper_cpus;
}

/*
 * A ring buffer wakes its reader only if it was empty. That matters on a real-time kernel, where
 * the wakeup takes this CPU from the task, so that it is the task's next request that is served.
 */
static __always_inline void throttler_wake(void *wakeups)
{
	bpf_ringbuf_output(wakeups, &(__u32){ 0 }, sizeof(__u32), 0);
}

/* Wake the thread that can run while this task waits. */
static __always_inline void throttler_wake_other_half(void)
{
	if (throttler_has_one_cpu() || bpf_get_smp_processor_id() < config.upper_cpus)
		throttler_wake(&wakeups_upper);
	else
		throttler_wake(&wakeups_lower);
}

static __always_inline void throttler_wake_both(void)
{
	throttler_wake(&wakeups_lower);
	throttler_wake(&wakeups_upper);
}

/* Returns false if the throttler has got in first. */
static __always_inline bool slot_cancel(struct throttle_slot *slot, __u32 tid)
{
	return __sync_val_compare_and_swap(&slot->word, tid | SLOT_WAITING, 0) !=
	       (tid | SLOT_CLAIMED);
}
