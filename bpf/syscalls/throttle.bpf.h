/*
 * Holding a task back until the reader has caught up. cmd/syscalls/bpf/throttle.c is the other
 * half.
 *
 * BPF cannot put a task to sleep, and ptrace can, but interrupts whatever call it finds the task
 * in. So the task waits here, at the exit of a call, for the moment that it takes the throttler to
 * ask for the stop. A task that cannot be stopped, because it has a debugger, is slowed down.
 * Nothing depends on one attempt's success: what gets past the mark meanwhile goes to the spill.
 */
#pragma once

#include "bpf/lib/stream.bpf.h"
#include "bpf/syscalls/restart.bpf.h"
#include "bpf/syscalls/siblings.bpf.h"

/* A task's wait, which doubles with each step of throttle_urgency(). */
#define THROTTLE_WAIT_NS 1000000
/* Once calls are being dropped there is little to gain. */
#define THROTTLE_LAST_TRY_NS 100000
/* A reader that is merely busy catches up sooner than this. */
#define THROTTLE_STALLED_NS 100000000
/* The spill counts against a memory cgroup that the program may share. Past this, stop any task. */
#define THROTTLE_SPILL_BLOCKS ((16 << 20) / SPILL_BLOCK)

struct throttle_wait {
	struct throttle_slot *slot;
	__u64 deadline, task_flags;
	__u32 tid;
};

static __always_inline struct throttle_slot *throttle_slot(void)
{
	return array_at(&throttle_slots,
			RESTART_SLOTS + (throttler_has_one_cpu() ? 0 : bpf_get_smp_processor_id()));
}

static long throttle_spin(__u32 round, struct throttle_wait *wait)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 now = bpf_ktime_get_ns();

	/* A throttler that finds its claim gone knows that it may have hit the next call. */
	if (*(volatile __u32 *)&wait->slot->word == (wait->tid | SLOT_CLAIMED)) {
		if (now < wait->deadline + THROTTLER_TIMEOUT_NS && !task_is_killed(task))
			return false;
		__sync_val_compare_and_swap(&wait->slot->word, wait->tid | SLOT_CLAIMED, 0);
		return true;
	}
	/* The flags change when the stop is due, and when another task needs this CPU. */
	if (state.behind_since && now < wait->deadline &&
	    task->thread_info.flags == wait->task_flags)
		return false;
	return throttler_has_one_cpu() || slot_cancel(wait->slot, wait->tid);
}

/* With one CPU the throttler runs in the task's place, so a request stands until the next call. */
static __always_inline void throttle_cancel_request(void)
{
	struct throttle_slot *slot = throttler_has_one_cpu() ? throttle_slot() : NULL;

	if (slot && slot->word)
		slot_cancel(slot, current_tid());
	restart_cancel_request();
}

/* How many quarters are used of the buffer's room above the mark, or of the spill. */
static __always_inline __u32 throttle_urgency(__u32 backlog)
{
	__u32 excess = backlog > config.throttle_above ? backlog - config.throttle_above : 0;
	__u32 of_buffer = 4ULL * excess / (config.drop_above - config.throttle_above);
	__u32 of_spill = 4 * spill.used / (spill.capacity + 1);

	return of_buffer > of_spill ? of_buffer : of_spill;
}

/*
 * A held task's signals wake its siblings. A wait that fails for that is restarted, but a transfer
 * cannot be. So such a task is only slowed while the reader may be merely busy, or a transfer is
 * under way, for as long as there is room.
 */
static __always_inline bool throttle_is_due(struct task_struct *task, __u32 urgency, bool stalled)
{
	if (urgency >= 2 || spill.used > THROTTLE_SPILL_BLOCKS ||
	    !signals_would_go_to_siblings(task))
		return true;
	return stalled && !a_sibling_is_in_transfer();
}

static __always_inline void throttle_if_behind(struct task_struct *task)
{
	__u32 backlog = config.throttle_above ? stream_backlog() : 0, urgency;
	struct thread *thread;
	struct throttle_wait wait;
	__u64 now, since;

	/* Or a task that is only slowed would keep the buffer at the mark, and the others held. */
	if (backlog <= (state.behind_since ? config.throttle_above / 4 : config.throttle_above))
		return;
	thread = current_thread();
	wait.slot = throttle_slot();
	if (!thread || thread->untraced || !wait.slot || task_is_killed(task))
		return;

	now = bpf_ktime_get_ns();
	since = state.behind_since ?: now;
	if (since == now && backlog > config.throttle_above)
		state.behind_since = now;
	urgency = throttle_urgency(backlog);
	wait.deadline = now + (urgency < 4 ? THROTTLE_WAIT_NS << urgency : THROTTLE_LAST_TRY_NS);
	wait.task_flags = task->thread_info.flags;
	wait.tid = thread->tid;
	if (!task->ptrace && throttle_is_due(task, urgency, now > since + THROTTLE_STALLED_NS)) {
		if (task->signal->live.counter > 1)
			restart.is_needed = true;
		fence(&wait.slot->word);
		wait.slot->word = wait.tid | SLOT_WAITING;
		throttler_wake_other_half();
	}
	if (bpf_loop(THROTTLE_SPINS, throttle_spin, &wait, 0) == THROTTLE_SPINS)
		slot_cancel(wait.slot, wait.tid);
	/* On its way out, the task must see the stop that was asked for before the slot changed. */
	fence(&wait.slot->word);
}
