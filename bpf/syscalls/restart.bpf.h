/*
 * Hiding the one side effect of holding a task from the other threads of its process.
 *
 * The kernel does not discard an ignored signal that is addressed to a task under ptrace, and a
 * signal for a process is addressed to its leader, or for SIGCHLD to the thread that forked. If
 * that task is held, another thread is woken for the signal, and a call such as epoll_wait() fails
 * with EINTR. That thread waits here, at the call's exit, for the throttler to have it restarted.
 *
 * The sender makes the request for it and wakes both of the throttler's threads. So one of them
 * runs, whichever CPU the thread waits on, and even where a probe's own wakeups wait for its end.
 */
#pragma once

#include "bpf/syscalls/rows.bpf.h"
#include "bpf/syscalls/throttler.bpf.h"

#define ERESTARTNOHAND 514
#define SIGNAL_UNKILLABLE 0x40
#define IGNORED_BY_DEFAULT \
	(1UL << (SIGCHLD - 1) | 1UL << (SIGCONT - 1) | 1UL << (SIGURG - 1) | 1UL << (SIGWINCH - 1))

static struct {
	bool is_needed; /* a thread that has siblings has been held */
} restart SEC(".data.restart");

struct CORE_TYPE sighand_struct {
	struct {
		struct {
			void *sa_handler;
		} CORE_TYPE sa;
	} CORE_TYPE action[1];
};

/* Global, so that it is verified once. */
__noinline int signal_is_ignored(__u64 address, __u32 signal)
{
	struct task_struct *task = (void *)address;
	struct sighand_struct *actions = BPF_CORE_READ(task, sighand);
	__u64 handler;

	bpf_probe_read_kernel(&handler, sizeof(handler),
			      (void *)&actions->action[0].sa.sa_handler +
				      (signal - 1) * bpf_core_field_size(actions->action[0]));
	if (handler)
		return handler == (__u64)SIG_IGN;
	return IGNORED_BY_DEFAULT >> ((signal - 1) & 63) & 1 ||
	       BPF_CORE_READ(task, signal, flags) & SIGNAL_UNKILLABLE;
}

static __always_inline struct throttle_slot *restart_slot(__u32 tid)
{
	return array_at(&throttle_slots, tid % RESTART_SLOTS);
}

static __always_inline bool is_request_of(__u32 word, __u32 tid)
{
	return (word & ~(SLOT_WAITING | SLOT_CLAIMED)) == tid;
}

/* Global, so that it is verified once. */
__noinline int restart_request(__u32 tid)
{
	struct throttle_slot *slot = restart_slot(tid);
	__u32 word = slot ? slot->word : 0;

	if (slot && word != tid && !(word & (SLOT_WAITING | SLOT_CLAIMED)))
		__sync_val_compare_and_swap(&slot->word, word, tid | SLOT_WAITING);
	return 0;
}

static __always_inline bool is_held(struct task_struct *task)
{
	return task_pid(BPF_CORE_READ(task, parent)) == state.throttler;
}

/* If no thread wanted the signal, the kernel's choice is still that for an earlier one. */
static __always_inline bool was_woken_for(struct task_struct *task, int signal)
{
	return !(BPF_CORE_READ(task, __state) & TASK_INTERRUPTIBLE) &&
	       !(BPF_CORE_READ(task, blocked.sig[0]) >> ((signal - 1) & 63) & 1) &&
	       !BPF_CORE_READ(task, ptrace);
}

/*
 * Only then is it harmless to stop it: the signal has disturbed this call already, and the thread
 * will wait at its exit. An exec would change its number. Global, so that it is verified once.
 */
__noinline int task_is_in_restartable_call(__u64 address)
{
	struct pt_regs regs;
	__u32 flags = other_call_flags((void *)address, &regs);

	return (!call_has_returned(&regs) || call_result(&regs) == -EINTR) &&
	       (flags & (ROW_RESTARTS | ROW_EXECS)) == ROW_RESTARTS;
}

/*
 * This runs under the lock that taking the signal needs. So a thread that gets to its exit before
 * this request is made finds the signal pending, and makes its own.
 */
TRACEPOINT_PROG("raw_tp/signal_generate", on_signal_kept, int signal, __u64 info,
		struct task_struct *task, int to_group, int not_queued)
{
	struct signal_struct *group;
	struct task_struct *chosen;

	if (!restart.is_needed || !to_group || not_queued || !is_held(task) ||
	    !signal_is_ignored((__u64)task, signal))
		return 0;
	group = (void *)BPF_CORE_READ(task, signal);
	chosen = BPF_CORE_READ(group, curr_target);
	if (was_woken_for(chosen, signal) && task_is_in_restartable_call((__u64)chosen))
		restart_request(task_tid(chosen));
	throttler_wake_both();
	return 0;
}

/* Clears each signal in the set, up to the first that is not ignored. */
static long drop_ignored(__u32 index, __u64 *set)
{
	__u64 bit = 1ULL << (index & 63);

	if (*set & bit && !signal_is_ignored((__u64)current_task(), index + 1))
		return true;
	*set &= ~bit;
	return !*set;
}

static __always_inline bool was_woken_spuriously(struct task_struct *task)
{
	struct signal_struct *group = task->signal;
	__u64 pending = (group->shared_pending.signal.sig[0] | task->pending.signal.sig[0]) &
			~task->blocked.sig[0];

	if (!pending || task->jobctl || task->ptrace)
		return false;
	bpf_loop(64, drop_ignored, &pending, 0);
	return !pending;
}

struct restart_wait {
	struct throttle_slot *slot;
	__u64 deadline;
	__u32 tid;
};

static long restart_spin(__u32 round, struct restart_wait *wait)
{
	__u32 word = *(volatile __u32 *)&wait->slot->word;

	return word == wait->tid || !is_request_of(word, wait->tid) ||
	       bpf_ktime_get_ns() >= wait->deadline;
}

/*
 * Returns whether the throttler has come, or has been woken on this CPU and so gets to run before
 * the task is back in user space. Global, so that it is verified once.
 */
__noinline int restart_await(int failed)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct restart_wait wait = { .tid = current_tid() };
	__u64 task_flags = task->thread_info.flags;
	__u32 word;

	if (failed && was_woken_spuriously(task)) {
		restart_request(wait.tid);
		throttler_wake_both();
	}
	wait.slot = restart_slot(wait.tid);
	if (!wait.slot || !is_request_of(wait.slot->word, wait.tid))
		return false;
	if (!failed)
		slot_cancel(wait.slot, wait.tid);
	wait.deadline = bpf_ktime_get_ns() + THROTTLER_TIMEOUT_NS;
	bpf_loop(THROTTLE_SPINS, restart_spin, &wait, 0);
	word = wait.slot->word;
	/* As in throttle_if_behind(). */
	fence(&wait.slot->word);
	if (word == wait.tid)
		return true;
	return is_request_of(word, wait.tid) && task->thread_info.flags != task_flags;
}

/* At each exit. Returns whether the call will be made again. */
static __always_inline bool restart_if_disturbed(struct task_struct *task)
{
	const struct pt_regs *regs;
	bool failed;

	if (!config.throttle_above || !restart.is_needed)
		return false;
	regs = task_regs(task);
	failed = call_result(regs) == -EINTR &&
		 row_at(row_index(regs, call_number(regs), call_is_compat(task)))->flags &
			 ROW_RESTARTS;
	return restart_await(failed) && failed;
}

/* At each entry: what the slot says was about an earlier call. */
static __always_inline void restart_cancel_request(void)
{
	struct throttle_slot *slot;
	__u32 tid, word;

	if (!config.throttle_above || !restart.is_needed)
		return;
	tid = current_tid();
	slot = restart_slot(tid);
	word = slot ? slot->word : 0;
	if (slot && (word & ~SLOT_WAITING) == tid && !bpf_get_current_task_btf()->ptrace)
		__sync_val_compare_and_swap(&slot->word, word, 0);
}
