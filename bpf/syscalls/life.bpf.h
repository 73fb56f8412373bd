/* What happens to a traced task between its calls: birth, exec, signals and its end. */
#pragma once

#include "bpf/syscalls/history.bpf.h"
#include "bpf/syscalls/stage.bpf.h"

#define CLD_STOPPED 5
#define TRACE_SIGNAL_IGNORED 1

/* Places in a siginfo, taken as an array of int. */
enum {
	SI_SIGNO,
	SI_CODE = 2,
	SI_PID = 4,
	SI_UID,
	SI_STATUS,
};

struct CORE_TYPE linux_binprm {
	const char *filename, *interp;
};

static __always_inline bool is_launching(void)
{
	return config.launched && state.launch != LAUNCH_OVER && current_pid() == config.launched;
}

static __always_inline void task_record_begin(struct sys_task_record *record,
					      const struct thread *thread,
					      enum sys_record_kind kind)
{
	record_begin(&record->head, thread, kind, thread->untraced ? SYS_UNTRACED : 0);
	if (config.comm)
		bpf_get_current_comm(record->comm, sizeof(record->comm));
}

static __always_inline void other_record_begin(struct sys_task_record *record,
					       struct task_struct *task, enum sys_record_kind kind)
{
	record->head = (struct sys_record){
		.event.kind = kind, .pid = task_pid(task), .tid = task_tid(task), .nr = -1
	};
	if (config.comm)
		BPF_CORE_READ_STR_INTO(&record->comm, task, comm);
}

/* Global, so that it is verified once. */
__noinline int task_record_send(TRACEPOINT_CTX, struct sys_task_record *record)
{
	stage_flush(ctx);
	return record ? stream_emit(ctx, &record->head.event, sizeof(*record)) : 0;
}

/* Runs before the child does, so this record comes before any of the child's own. */
TRACEPOINT_PROG("raw_tp/sched_process_fork", on_fork, struct task_struct *parent,
		struct task_struct *child)
{
	struct sys_task_record record = {};

	if (!target_wants_current() || BPF_CORE_READ(parent, flags) & PF_KTHREAD)
		return 0;
	other_record_begin(&record, child, SYS_RECORD_BORN);
	if (thread_is_left_out(record.head.pid, record.head.tid))
		return 0;
	thread_set_known(record.head.tid, true);
	task_record_send((void *)ctx, &record);
	return 0;
}

TRACEPOINT_PROG("raw_tp/sched_process_exec", on_exec, struct task_struct *unused, int former_pid,
		struct linux_binprm *binary)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct sys_task_record record = {};
	struct thread *thread;

	if (!target_wants_current())
		return 0;
	if (is_launching())
		state.launch = LAUNCH_OVER;
	thread = current_thread();
	if (!thread)
		return 0;
	thread->flags |= SYS_NEW_STACK;
	if (!ARCH_COMPAT_IS_TRACED)
		thread->refused = false;
	if (BPF_CORE_READ(binary, interp) != BPF_CORE_READ(binary, filename))
		thread->flags |= SYS_INTERPRETED;
	if (former_pid == task->pid)
		return 0;

	/* A traced thread stays so under its new number, and so does the number that was named. */
	record.value = thread->untraced ? 0 : thread->tid;
	thread_set_known(thread->tid, false);
	thread_identify(thread, record.value);
	task_record_begin(&record, thread, SYS_RECORD_RENUMBERED);
	if (!config.history)
		task_record_send((void *)ctx, &record);
	return 0;
}

/* Without the thread's state the record is lost. */
static __always_inline struct thread *thread_for_record(void)
{
	struct thread *thread = current_thread();

	if (!thread)
		stream_count_lost();
	return thread;
}

/* Not inlined, which keeps the record off the stack of a call that is traced. */
static __noinline void refuse_call(void *ctx)
{
	struct thread *thread = thread_for_record();
	struct sys_task_record record = {};

	if (!thread || thread->untraced || thread->refused)
		return;
	thread->refused = true;
	task_record_begin(&record, thread, SYS_RECORD_REFUSED);
	if (!config.history)
		task_record_send(ctx, &record);
}

/* For a call whose exit was missed. Its line, if it has one, ends without a result. */
static __always_inline void lose_call(struct thread *thread)
{
	if (thread->state != CALL_DROPPED) {
		state.unpaired = true;
		stream_count_lost();
	}
	thread->state = CALL_NONE;
	thread->stashed_at = 0;
}

/* Returns whether it was asked for, and so whether `end` is to be sent. */
static __always_inline bool report_history(void *ctx, const struct thread *thread,
					   struct sys_task_record *end)
{
	struct workspace *space = workspace_for(WORK_EXIT);

	if (!space || !history_is_wanted())
		return false;
	record_begin(&space->capture.head, thread, HISTORY_BLOCK_KIND, 0);
	end->stack = history_send(ctx, history_of(thread), &space->capture);
	end->head.event.flags |= history_of(thread)->has_gap ? SYS_HAS_GAP : 0;
	end->head.event.flags |= !ARCH_COMPAT_IS_TRACED && thread->refused ? SYS_REFUSED : 0;
	return true;
}

static __always_inline void report_end(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct signal_struct *group = task->signal;
	struct sys_task_record record = {};
	__u32 tid = current_tid();
	struct thread *thread;

	/* A task that is known may have left the cgroup since. */
	if (!(target_has_current() || thread_is_known(tid)) || !target_enabled())
		return;
	thread = thread_for_record();
	if (!thread) {
		thread_set_known(tid, false);
		return;
	}
	task_record_begin(&record, thread, SYS_RECORD_ENDED);
	record.last_call = last_call_number(task_regs(task));
	if (thread->state != CALL_NONE && thread->nr != record.last_call)
		lose_call(thread);
	if (!group->live.counter)
		record.head.event.flags |= SYS_LAST;
	if (group->flags & SIGNAL_GROUP_EXIT) {
		record.value = record.process_status = group->group_exit_code;
	} else {
		record.value = task->exit_code;
		record.process_status = task->group_leader->exit_code;
	}
	if (config.history ? report_history(ctx, thread, &record) :
			     !thread->untraced || record.head.event.flags & SYS_LAST)
		task_record_send(ctx, &record);
	thread_set_known(tid, false);
}

TRACEPOINT_PROG("raw_tp/sched_process_exit", on_end)
{
	report_end(ctx);
	/* For every task: one that has left the scope since its last call still has its state. */
	thread_forget();
	if (config.history)
		history_free();
	return 0;
}

static __always_inline bool signal_is_wanted(int signal)
{
	return config.signals >> ((signal - 1) & 63) & 1;
}

static __always_inline void signal_send(void *ctx, struct sys_task_record *record,
					const struct pt_regs *regs)
{
	if (stream_backlog() > config.drop_above) {
		stream_count_lost();
		return;
	}
	if (read_user_ip(&record->ip, regs))
		record->head.event.flags |= SYS_COMPAT;
	task_record_send(ctx, record);
}

static __noinline void report_stop(void *ctx, int signal)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct sys_task_record record = { .value = signal };
	struct thread *thread = signal_is_wanted(signal) ? thread_for_record() : NULL;

	if (thread) {
		task_record_begin(&record, thread, SYS_RECORD_STOPPED);
		signal_send(ctx, &record, task_regs(task));
	}
}

/* Not inlined, which keeps the record off the stack while the unwinder needs it. */
static __noinline void report_signal(void *ctx, int signal, void *info, __u64 stack)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct sys_task_record record = { .stack = stack };
	struct thread *thread = thread_for_record();

	if (!thread || thread->untraced)
		return;
	task_record_begin(&record, thread, SYS_RECORD_SIGNAL);
	bpf_probe_read_kernel(record.siginfo, sizeof(record.siginfo), info);
	record.siginfo[SI_SIGNO] = signal;
	if (config.pids)
		describe_pid(&record.sender, bpf_get_current_task(), record.siginfo[SI_PID]);
	signal_send(ctx, &record, task_regs(task));
}

/* SIGKILL also stands here for every signal that on_signal_sent() has reported as fatal. */
TRACEPOINT_PROG("raw_tp/signal_deliver", on_signal, int signal, void *info)
{
	if (!target_wants_current() || signal == SIGKILL || !signal_is_wanted(signal))
		return 0;
	report_signal(ctx, signal, info, capture_stack(ctx));
	if (signal == SIGSTOP)
		report_stop(ctx, signal);
	return 0;
}

/* The terminal's stop signals do not always stop a process. Its word to its parent shows it. */
static __always_inline void notice_terminal_stop(void *ctx, __u64 info)
{
	__s32 words[SI_STATUS + 1];

	if (info <= SEND_SIG_PRIV || !target_has_current())
		return;
	bpf_probe_read_kernel(words, sizeof(words), (void *)info);
	if (words[SI_CODE] == CLD_STOPPED && words[SI_STATUS] >= SIGTSTP &&
	    words[SI_STATUS] <= SIGTTOU)
		report_stop(ctx, words[SI_STATUS]);
}

/* That another task is in the cgroup is known only from its having made a call there. */
static __always_inline bool is_traced(__u32 pid, __u32 tid)
{
	return thread_is_known(tid) ||
	       (!target_config.by_cgroup && target_has_pid(pid) && !thread_is_left_out(pid, tid));
}

/* Not inlined, which keeps the record off the stack while report_stop() has its own there. */
static __noinline void report_early_signal(void *ctx, int signal, __u64 info,
					   struct task_struct *task, bool fatal)
{
	struct task_struct *sender = current_task();
	struct sys_task_record record = {};

	other_record_begin(&record, task, SYS_RECORD_SIGNAL);
	if (!is_traced(record.head.pid, record.head.tid))
		return;

	record.head.event.flags = SYS_EARLY | (fatal ? SYS_FATAL : 0);
	if (info == SEND_SIG_NOINFO) {
		record.siginfo[SI_PID] =
			pid_as_seen_by(BPF_CORE_READ(sender, group_leader, thread_pid), task);
		record.siginfo[SI_UID] = bpf_get_current_uid_gid();
	} else if (info == SEND_SIG_PRIV) {
		record.siginfo[SI_CODE] = SI_KERNEL;
	} else {
		bpf_probe_read_kernel(record.siginfo, sizeof(record.siginfo), (void *)info);
	}
	record.siginfo[SI_SIGNO] = signal;
	if (config.pids)
		describe_pid(&record.sender, (__u64)task, record.siginfo[SI_PID]);
	signal_send(ctx, &record, other_task_regs(task));
}

/*
 * Unless a task is under ptrace, the kernel discards a signal that it ignores, and turns one that
 * kills it into SIGKILL, as the signal is sent. Only this tracepoint sees those.
 */
TRACEPOINT_PROG("raw_tp/signal_generate", on_signal_sent, int signal, __u64 info,
		struct task_struct *task, int to_group, int result)
{
	struct signal_struct *group = BPF_CORE_READ(task, signal);
	bool dying = BPF_CORE_READ(group, flags) & SIGNAL_GROUP_EXIT;

	if (!target_enabled() || signal == SIGKILL)
		return 0;
	if (signal == SIGCHLD)
		notice_terminal_stop(ctx, info);
	if (dying ? result != TRACE_SIGNAL_DELIVERED ||
			    BPF_CORE_READ(group, group_exit_code) != signal :
		    result != TRACE_SIGNAL_IGNORED || !signal_is_wanted(signal) ||
			    BPF_CORE_READ(task, flags) & PF_EXITING)
		return 0;
	report_early_signal(ctx, signal, info, task, dying);
	return 0;
}
