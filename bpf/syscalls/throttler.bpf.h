/* Making an offer to the holder of cmd/syscalls/bpf/throttle.c: a slot to wait in, and its bells.
 */
#pragma once

#include "bpf/syscalls/task.bpf.h"

/* The most that bpf_loop() allows. The clock ends a wait long before. */
#define HOLD_SPINS (1 << 23)

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct hold_slot);
} hold_slots SEC(".maps");

/* The holder has a thread on the lower half of its CPUs, and one on the upper or only. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} hold_bell_lower SEC(".maps"), hold_bell_upper SEC(".maps");

static __always_inline bool holder_has_one_cpu(void)
{
	return !config.upper_cpus;
}

/*
 * Only a bell that was silent wakes anybody. That matters on a real-time kernel, where the waking
 * takes this CPU from the task, so that it is the task's next offer that is taken up.
 */
static __always_inline void holder_ring(void *bell)
{
	bpf_ringbuf_output(bell, &(__u32){ 0 }, sizeof(__u32), 0);
}

/* Wake the thread that can run while this task waits. */
static __always_inline void holder_ring_other_half(void)
{
	if (holder_has_one_cpu() || bpf_get_smp_processor_id() < config.upper_cpus)
		holder_ring(&hold_bell_upper);
	else
		holder_ring(&hold_bell_lower);
}

static __always_inline void holder_ring_both(void)
{
	holder_ring(&hold_bell_lower);
	holder_ring(&hold_bell_upper);
}

/* Returns false if the holder has got in first. */
static __always_inline bool hold_withdraw(struct hold_slot *slot, __u32 tid)
{
	return __sync_val_compare_and_swap(&slot->word, tid | HOLD_WAITING, 0) !=
	       (tid | HOLD_CLAIMED);
}
