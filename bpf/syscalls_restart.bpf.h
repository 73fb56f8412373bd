/*
 * Hiding the one side effect of holding a task from the other threads of its process.
 *
 * The kernel does not discard an ignored signal that is addressed to a task under ptrace, and a
 * signal for a process is addressed to its leader, or for SIGCHLD to the thread that forked. If
 * that task is held, another thread is woken for the signal, and a call such as epoll_wait() fails
 * with EINTR. That thread waits here, at the call's exit, for the holder to have it restarted.
 */
#pragma once

#include "bpf/syscalls_x86.bpf.h"

#define ERESTARTNOHAND 514
#define SIGNAL_UNKILLABLE 0x40
#define IGNORED_BY_DEFAULT \
	(1UL << (SIGCHLD - 1) | 1UL << (SIGCONT - 1) | 1UL << (SIGURG - 1) | 1UL << (SIGWINCH - 1))

/* The longest wait for a holder that is on its way; and once another task needs this CPU. */
#define HOLDER_LATE_NS 20000000
#define HOLDER_LAST_CALL_NS 1500000
/* The most that bpf_loop() allows. The clock ends a wait long before. */
#define HOLD_SPINS (1 << 23)

/* Wakes the holder, with a struct hold_request. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} hold_bell SEC(".maps");

#define WOKEN_SLOTS 256

static struct {
	bool is_needed;		/* a thread that has siblings has been held */
	int woken[WOKEN_SLOTS]; /* threads that such a signal has woken, by the kernel's own number
				 */
} restart SEC(".data.restart");

struct CORE_TYPE task_struct___signals {
	struct {
		unsigned long sig[1];
	} CORE_TYPE blocked;
	unsigned long jobctl;
	struct sighand_struct *sighand;
};

struct CORE_TYPE signal_struct___signals {
	struct {
		struct {
			unsigned long sig[1];
		} CORE_TYPE signal;
	} CORE_TYPE shared_pending;
	struct task_struct *curr_target;
};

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
	struct task_struct___signals *task = (void *)address;
	struct sighand_struct *actions = BPF_CORE_READ(task, sighand);
	__u64 handler;

	bpf_probe_read_kernel(&handler, sizeof(handler),
			      (void *)&actions->action[0].sa.sa_handler +
				      (signal - 1) * bpf_core_field_size(actions->action[0]));
	if (handler)
		return handler == (__u64)SIG_IGN;
	return IGNORED_BY_DEFAULT >> ((signal - 1) & 63) & 1 ||
	       BPF_CORE_READ(more((void *)address), signal, flags) & SIGNAL_UNKILLABLE;
}

/*
 * The woken thread finds the signal pending, unless yet another thread has taken it by then. This
 * runs under the lock that taking it needs, so one sign or the other is always there.
 */
TRACEPOINT_PROG("raw_tp/signal_generate", on_signal_kept, int signal, __u64 info,
		struct task_struct *task, int to_group, int not_queued)
{
	struct task_struct___sys *receiver = more(task);
	struct signal_struct___signals *group;
	int pid;

	if (!restart.is_needed || !to_group || not_queued || !BPF_CORE_READ(receiver, ptrace) ||
	    !signal_is_ignored((__u64)task, signal))
		return 0;
	group = (void *)BPF_CORE_READ(receiver, signal);
	pid = BPF_CORE_READ(group, curr_target, pid);
	restart.woken[(__u32)pid % WOKEN_SLOTS] = pid;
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

static __always_inline bool was_woken_in_vain(struct task_struct *task, bool woken)
{
	struct signal_struct___signals *group = (void *)more(task)->signal;
	struct task_struct___signals *current = (void *)task;
	__u64 pending = (group->shared_pending.signal.sig[0] | more(task)->pending.signal.sig[0]) &
			~current->blocked.sig[0];

	if ((!woken && !pending) || current->jobctl || more(task)->ptrace)
		return false;
	bpf_loop(64, drop_ignored, &pending, 0);
	return !pending;
}

struct restart_wait {
	__u64 deadline, task_flags;
};

/* A holder that is woken on this CPU gets to run before the task is back in user space. */
static long restart_spin(__u32 round, struct restart_wait *wait)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 now = bpf_ktime_get_ns();

	if (more(task)->thread_info.flags != wait->task_flags &&
	    wait->deadline > now + HOLDER_LAST_CALL_NS)
		wait->deadline = now + HOLDER_LAST_CALL_NS;
	return ((struct task_struct___signals *)task)->jobctl || now >= wait->deadline;
}

/* Returns whether the holder has come, or is about to run here. Global, to be verified once. */
__noinline int restart_ask(int woken)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct restart_wait wait = { bpf_ktime_get_ns() + HOLDER_LATE_NS,
				     more(task)->thread_info.flags };
	struct hold_request request = { .cpu = bpf_get_smp_processor_id(),
					.restart = current_tid() };

	if (!was_woken_in_vain(task, woken) ||
	    bpf_ringbuf_output(&hold_bell, &request, sizeof(request), BPF_RB_FORCE_WAKEUP))
		return false;
	bpf_loop(HOLD_SPINS, restart_spin, &wait, 0);
	return ((struct task_struct___signals *)task)->jobctl ||
	       more(task)->thread_info.flags != wait.task_flags;
}

/* At each exit. Returns whether the call will be made again. */
static __always_inline bool restart_if_disturbed(struct task_struct *task)
{
	const struct pt_regs *regs;
	int *slot;
	bool woken;

	if (!config.hold_above || !restart.is_needed)
		return false;
	slot = &restart.woken[(__u32)task->pid % WOKEN_SLOTS];
	woken = *slot == task->pid;
	if (woken)
		*slot = 0;
	regs = task_regs(task);
	return call_result(regs) == -EINTR && call_can_restart(task, regs) && restart_ask(woken);
}
