/*
 * Finding the calls that holding a thread has cut short. core/syscalls/bpf/mend_x86.c mends them.
 *
 * The kernel does not discard an ignored signal that is addressed to a task under ptrace, and a
 * signal for a process is addressed to its leader, or for SIGCHLD to the thread that forked. If
 * that task is held, another thread is woken for the signal, and its call fails with EINTR or moves
 * fewer bytes. That thread waits here, at the call's exit, for the holder to stop it.
 */
#pragma once

#include "bpf/syscalls_hold.h"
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

/* A thread that was woken for such a signal, or whose last call is being made again. */
struct sleeper {
	int pid; /* the kernel's own number */
	bool woken;
	__u64 first_cut; /* or 0 */
};

static struct {
	bool is_needed; /* a thread that has siblings has been held */
	struct sleeper sleepers[256];
} mend SEC(".data.mend");

struct CORE_TYPE task_struct___mend {
	struct {
		unsigned long sig[1];
	} CORE_TYPE blocked;
	unsigned long jobctl;
	struct sighand_struct *sighand;
};

struct CORE_TYPE signal_struct___mend {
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

static __always_inline struct sleeper *sleeper_slot(int pid)
{
	return &mend.sleepers[pid & 255];
}

/* Global, so that it is verified once. */
__noinline int signal_is_ignored(__u64 address, __u32 signal)
{
	struct task_struct___mend *task = (void *)address;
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
	struct signal_struct___mend *group;
	struct sleeper *sleeper;
	int pid;

	if (!mend.is_needed || !to_group || not_queued || !BPF_CORE_READ(receiver, ptrace) ||
	    !signal_is_ignored((__u64)task, signal))
		return 0;
	group = (void *)BPF_CORE_READ(receiver, signal);
	pid = BPF_CORE_READ(group, curr_target, pid);
	sleeper = sleeper_slot(pid);
	if (sleeper->pid != pid)
		*sleeper = (struct sleeper){ .pid = pid };
	sleeper->woken = true;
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
	struct signal_struct___mend *group = (void *)more(task)->signal;
	struct task_struct___mend *current = (void *)task;
	__u64 pending = (group->shared_pending.signal.sig[0] | more(task)->pending.signal.sig[0]) &
			~current->blocked.sig[0];

	if ((!woken && !pending) || current->jobctl || more(task)->ptrace)
		return false;
	bpf_loop(64, drop_ignored, &pending, 0);
	return !pending;
}

struct mend_wait {
	__u64 deadline, task_flags;
};

/* A holder that is woken on this CPU gets to run before the task is back in user space. */
static long mend_spin(__u32 round, struct mend_wait *wait)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 now = bpf_ktime_get_ns();

	if (more(task)->thread_info.flags != wait->task_flags &&
	    wait->deadline > now + HOLDER_LAST_CALL_NS)
		wait->deadline = now + HOLDER_LAST_CALL_NS;
	return ((struct task_struct___mend *)task)->jobctl || now >= wait->deadline;
}

/* Returns whether the holder was asked. Global, so that it is verified once. */
__noinline int mend_ask(int may_be_cut)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct sleeper *sleeper = sleeper_slot(task->pid);
	struct mend_wait wait = { .task_flags = more(task)->thread_info.flags };
	bool known = sleeper->pid == task->pid;
	struct hold_request request = {};
	__u64 now;

	if (!may_be_cut || !was_woken_in_vain(task, known && sleeper->woken)) {
		if (known)
			sleeper->pid = 0;
		return false;
	}
	now = bpf_ktime_get_ns();
	*sleeper = (struct sleeper){ task->pid, false, (known ? sleeper->first_cut : 0) ?: now };
	request.tid = current_tid();
	request.waited = now - sleeper->first_cut;
	if (bpf_ringbuf_output(&hold_bell, &request, sizeof(request), BPF_RB_FORCE_WAKEUP))
		return false;
	wait.deadline = now + HOLDER_LATE_NS;
	bpf_loop(HOLD_SPINS, mend_spin, &wait, 0);
	return true;
}

/* At each exit. Returns the result to show: a call that will be made again has not failed. */
static __always_inline long mend_if_cut_short(struct task_struct *task, const struct pt_regs *regs)
{
	long ret = call_result(regs);
	int nr;

	if (!config.hold_above || !mend.is_needed)
		return ret;
	nr = call_number(regs);
	/* close() is the one call that has done its work when it fails with EINTR. */
	if (mend_ask(nr >= 0 &&
		     (ret > 0 || (ret == -EINTR && nr != (call_is_i386(task) ? 6 : 3)))) &&
	    ret == -EINTR)
		return -ERESTARTNOHAND;
	return ret;
}

/* Has the holder just been asked to mend this task's call? */
static __always_inline bool mend_is_due(struct task_struct *task)
{
	struct sleeper *sleeper = sleeper_slot(task->pid);

	return sleeper->pid == task->pid && sleeper->first_cut;
}
