/*
 * Holding a task back until the reader has caught up. cmd/syscalls/bpf/throttle.c is the other
 * half.
 *
 * BPF cannot put a task to sleep, and ptrace can, but interrupts whatever call it finds the task
 * in. So the task waits here, at the exit of a call, for the moment that it takes the holder to
 * ask for the stop. A task that cannot be stopped, because it has a debugger, is slowed down.
 * Nothing depends on one attempt's success: what gets past the mark meanwhile goes to the spill.
 */
#pragma once

#include "bpf/lib/stream.bpf.h"
#include "bpf/syscalls/restart.bpf.h"
#include "bpf/syscalls/siblings.bpf.h"

/* A task's wait, which doubles with each step of hold_urgency(). */
#define HOLD_PATIENCE_NS 1000000
/* Once calls are being dropped there is little to gain. */
#define HOLD_LAST_TRY_NS 100000
/* A reader that is merely busy catches up sooner than this. */
#define HOLD_STALLED_NS 100000000
/* The spill counts against a memory cgroup that the program may share. Past this, stop any task. */
#define HOLD_SPILL_BLOCKS ((16 << 20) / SPILL_BLOCK)

struct hold_wait {
	struct hold_slot *slot;
	__u64 deadline, task_flags;
	__u32 tid;
};

static __always_inline struct hold_slot *hold_slot(void)
{
	return array_at(&hold_slots,
			RESTART_SLOTS + (holder_has_one_cpu() ? 0 : bpf_get_smp_processor_id()));
}

static long hold_spin(__u32 round, struct hold_wait *wait)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 now = bpf_ktime_get_ns();

	/* A holder that finds its claim gone knows that it may have hit the next call. */
	if (*(volatile __u32 *)&wait->slot->word == (wait->tid | HOLD_CLAIMED)) {
		if (now < wait->deadline + HOLDER_LATE_NS && !task_is_killed(task))
			return false;
		__sync_val_compare_and_swap(&wait->slot->word, wait->tid | HOLD_CLAIMED, 0);
		return true;
	}
	/* The flags change when the stop is due, and when another task needs this CPU. */
	if (state.behind_since && now < wait->deadline &&
	    more(task)->thread_info.flags == wait->task_flags)
		return false;
	return holder_has_one_cpu() || hold_withdraw(wait->slot, wait->tid);
}

/* With one CPU the holder runs in the task's place, so the offer stands until the next call. */
static __always_inline void hold_end_offer(void)
{
	struct hold_slot *slot = holder_has_one_cpu() ? hold_slot() : NULL;

	if (slot && slot->word)
		hold_withdraw(slot, current_tid());
	restart_end_offer();
}

/* How many quarters are used of the buffer's room above the mark, or of the spill. */
static __always_inline __u32 hold_urgency(__u32 backlog)
{
	__u32 excess = backlog > config.hold_above ? backlog - config.hold_above : 0;
	__u32 of_buffer = 4ULL * excess / (config.drop_above - config.hold_above);
	__u32 of_spill = 4 * spill.used / (spill.capacity + 1);

	return of_buffer > of_spill ? of_buffer : of_spill;
}

/*
 * A held task's signals wake its siblings. A wait that fails for that is restarted, but a transfer
 * cannot be. So such a task is only slowed while the reader may be merely busy, or a transfer is
 * under way, for as long as there is room.
 */
static __always_inline bool hold_is_due(struct task_struct *task, __u32 urgency, bool stalled)
{
	if (urgency >= 2 || spill.used > HOLD_SPILL_BLOCKS || !signals_would_go_to_siblings(task))
		return true;
	return stalled && !a_sibling_is_in_transfer();
}

static __always_inline void hold_if_behind(struct task_struct *task)
{
	__u32 backlog = config.hold_above ? stream_backlog() : 0, urgency;
	struct thread *thread;
	struct hold_wait wait;
	__u64 now, since;

	/* Or a task that is only slowed would keep the buffer at the mark, and the others held. */
	if (backlog <= (state.behind_since ? config.hold_above / 4 : config.hold_above))
		return;
	thread = current_thread();
	wait.slot = hold_slot();
	if (!thread || thread->untraced || !wait.slot || task_is_killed(task))
		return;

	now = bpf_ktime_get_ns();
	since = state.behind_since ?: now;
	if (since == now && backlog > config.hold_above)
		state.behind_since = now;
	urgency = hold_urgency(backlog);
	wait.deadline = now + (urgency < 4 ? HOLD_PATIENCE_NS << urgency : HOLD_LAST_TRY_NS);
	wait.task_flags = more(task)->thread_info.flags;
	wait.tid = thread->tid;
	if (!more(task)->ptrace && hold_is_due(task, urgency, now > since + HOLD_STALLED_NS)) {
		if (more(task)->signal->live.counter > 1)
			restart.is_needed = true;
		wait.slot->word = wait.tid | HOLD_WAITING;
		holder_ring_other_half();
	}
	if (bpf_loop(HOLD_SPINS, hold_spin, &wait, 0) == HOLD_SPINS)
		hold_withdraw(wait.slot, wait.tid);
}
