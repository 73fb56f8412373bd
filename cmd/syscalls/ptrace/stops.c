/* What each kind of ptrace stop means, and how the task goes on from it. */
#include "cmd/syscalls/ptrace/stacks.h"
#include "cmd/syscalls/ptrace/tracer.h"
#include "cmd/syscalls/task/paths.h"
#include "cmd/syscalls/task/tracee.h"
#include "core/base/log.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

/* Another thread may rename a task through /proc, unseen. */
#define COMM_LIFETIME (20 * NS_PER_MS)

typedef struct __ptrace_syscall_info syscall_info;

struct task *tracer_find(struct tracer *tracer, pid_t tid)
{
	struct task *task;

	HASH_FIND_INT(tracer->tasks, &tid, task);
	return task;
}

static pid_t process_of(pid_t tid)
{
	/* Far cheaper than /proc, and enough for all but threads. */
	return tgkill(tid, tid, 0) ? procfs_process_of(tid) : tid;
}

struct task *tracer_add(struct tracer *tracer, pid_t tid, pid_t pid)
{
	struct task *task = xnew(struct task);

	task->tid = tid;
	task->pid = pid ?: process_of(tid);
	HASH_ADD_INT(tracer->tasks, tid, task);
	return task;
}

void tracer_remove(struct tracer *tracer, struct task *task)
{
	tracer->delayed -= task->state == TASK_DELAYED;
	if (tracer->current == task)
		tracer->current = NULL;
	HASH_DEL(tracer->tasks, task);
	live_view_forget(&tracer->live, task->tid);
	tamper_deinit(&task->tamper);
	free(task);
}

struct sys_event *tracer_notice(struct tracer *tracer, enum sys_event_kind kind,
				const struct task *task)
{
	vec_push(&tracer->notices, { kind, task->pid, task->tid });
	return &tracer->notices.items[tracer->notices.count - 1];
}

void tracer_announce(struct tracer *tracer, const struct task *task)
{
	if (tracer->phase == TRACER_RUNNING)
		tracer_notice(tracer, SYS_EV_ATTACHED, task);
}

const char *tracer_comm(struct tracer *tracer, struct task *task)
{
	if (!sys_wants_comm(tracer->settings))
		return NULL;
	if (tracer->now >= task->comm_expiry) {
		procfs_comm(task->tid, task->comm);
		task->comm_expiry = tracer->now + COMM_LIFETIME;
	}
	return task->comm;
}

static struct sys_event *begin_event(struct tracer *tracer, enum sys_event_kind kind,
				     struct task *task)
{
	tracer->event = (struct sys_event){
		.kind = kind,
		.pid = task->pid,
		.tid = task->tid,
		.comm = tracer_comm(tracer, task),
		.time = tracer->now,
	};
	return &tracer->event;
}

static struct sys_view *focus(struct tracer *tracer, const struct task *task, bool with_stack)
{
	return live_view_focus(&tracer->live, task->pid, task->tid, with_stack);
}

/* False if the task was killed in its stop; its end will be reported. */
static bool read_info(struct tracer *tracer, const struct task *task, syscall_info *info)
{
	if (ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(*info), info) > 0)
		return true;
	if (errno != ESRCH && TAKE(tracer->phase, TRACER_DONE) != TRACER_DONE)
		session_stop(tracer->engine.session,
			     log_error(-EIO, "this kernel cannot describe a stopped call. "
					     "Use Linux 5.3 or later."));
	return false;
}

static bool handle_entry(struct tracer *tracer, struct task *task, const syscall_info *info)
{
	const struct sys_settings *settings = tracer->settings;
	struct sys_event *event = begin_event(tracer, SYS_EV_ENTER, task);
	bool is_exec, new_abi, has_ring;

	/* A seccomp stop has these at the same places. */
	event->nr = info->entry.nr;
	memcpy(event->args, info->entry.args, sizeof(info->entry.args));
	event->args[SYS_ARG_SP] = info->stack_pointer;
	event->abi = abi_of_audit_arch(info->arch);
	event->ip = info->instruction_pointer;
	event->resumes = TAKE_PTR(task->resumes);
	event->entry = focus(tracer, task, true);
	sys_event_regs(event, &task->regs);

	/* By the exit of any other call, it is known whether the stack will be printed. */
	is_exec = sys_call_is(task->regs.call, CALL_EXECS);
	if (task->launching || !sys_call_is(task->regs.call, CALL_EXECS | CALL_EXITS))
		event->entry->stack = NULL;
	task->in_call = true;
	task->shown = (is_exec || !task->launching) && tracer->phase == TRACER_RUNNING &&
		      sys_selects(&settings->filter, &task->regs);
	task->entry_time = tracer->now;
	task->entry_kernel_time = task->kernel_time;
	restart_enter(&task->restart);
	if (task->restart.deadline)
		tracer->next_timeout = MIN(tracer->next_timeout, task->restart.deadline);
	if (task->shown && settings->injections.count) {
		const struct tamper_plan *plan = &task->tamper.plan;

		tamper_enter(&task->tamper, &settings->injections, &task->regs, &tracer->live);
		event->marks = plan->marks;
		task->resume_time = plan->enter_delay ? tracer->now + plan->enter_delay : 0;
		/* Only a syscall stop passes a signal on. */
		if (info->op == PTRACE_SYSCALL_INFO_ENTRY)
			task->signal = plan->signal;
		else if (plan->signal)
			tgkill(task->pid, task->tid, plan->signal);
	}
	event->selected = task->shown;
	/* Of a call that it leaves out, the printer still wants a new ABI or a ring, and -n the
	 * number. */
	new_abi = TAKE(task->shown_abi, event->abi) != event->abi;
	has_ring = sys_call_is(task->regs.call, CALL_SUBMITS);
	return task->shown ||
	       ((new_abi || has_ring || settings->format.number) && !task->launching);
}

/* A thread that takes a signal is in its stop by the time that the signal is no longer pending. */
void tracer_find_waker(struct tracer *tracer, struct task *task)
{
	struct signals signals = signals_of(task->tid);
	uint64_t pending = signals.pending;

	for (struct task *other = tracer->tasks; other && !pending; other = other->hh.next) {
		siginfo_t stop = {};

		if (other->pid == task->pid && other->state == TASK_RUNNING &&
		    !waitid(P_PID, other->tid, &stop, WSTOPPED | WNOHANG | WNOWAIT | __WALL) &&
		    stop_signal(W_STOPCODE(stop.si_status)))
			pending = signal_bit(stop.si_status);
	}
	task->restart.waker = pending ?: task->restart.waker;
	task->restart.ignored = signals.ignored;
}

static bool handle_exit(struct tracer *tracer, struct task *task, const syscall_info *info)
{
	struct sys_view *view = focus(tracer, task, !task->launching);
	struct sys_regs *regs = &task->regs;
	struct sys_event *event;

	if (!TAKE(task->in_call, false))
		return false;
	regs->ret = abi_long(regs->abi, info->exit.rval);
	/* A signal that we have injected is meant to interrupt. */
	if (regs->ret == -EINTR && (!task->tamper.plan.signal || task->restart.deadline)) {
		tracer_find_waker(tracer, task);
		restart_exit(&task->restart, regs, task->entry_time, tracer->now);
	}
	task->restart.waker = 0;
	task->restart.is_final = STOP_HIDES_SIGRETURN && regs->ret == -EINTR;
	if (regs->ret > 0 && !tracer->settings->follow && task->tid != tracer->spawn->pid &&
	    sys_call_is(regs->call, CALL_FORKS))
		tracer->source->target->left_out_children |= process_of(regs->ret) != task->pid;
	if (tracer->live.stacks)
		stack_reader_saw(tracer->live.stacks, task->pid, regs);
	if (sys_wants_comm(tracer->settings) && regs->call && !strcmp(regs->call->name, "prctl"))
		task->comm_expiry = 0;
	if (!TAKE(task->shown, false))
		return false;

	event = begin_event(tracer, SYS_EV_EXIT, task);
	if (tracer->settings->injections.count) {
		struct tamper_plan *plan = &task->tamper.plan;

		tamper_exit(&task->tamper, regs, &tracer->live);
		task->restart.is_final |= STOP_HIDES_SIGRETURN && regs->ret == -EINTR;
		event->marks = plan->marks;
		task->resume_time = plan->exit_delay ? tracer->now + plan->exit_delay : 0;
		*plan = (struct tamper_plan){};
	}
	event->abi = regs->abi;
	event->nr = regs->nr;
	event->ip = info->instruction_pointer;
	event->exit = view;
	event->ret = regs->ret;
	event->duration = tracer->now - task->entry_time;
	event->cpu_time = task->kernel_time - MIN(task->kernel_time, task->entry_kernel_time);
	return true;
}

static void detach(struct tracer *tracer, struct task *task)
{
	/* If it fails the task was killed, and its end is still to be collected. */
	if (ptrace(PTRACE_DETACH, task->tid, NULL, (long)task->signal)) {
		task->state = TASK_RUNNING;
		return;
	}
	tracer_notice(tracer, SYS_EV_DETACHED, task);
	tracer_remove(tracer, task);
}

/* Under our filter it cannot do without a tracer, and is only left alone. */
static void refuse(struct tracer *tracer, struct task *task)
{
	if (!TAKE(task->refused, true))
		tracer_notice(tracer, SYS_EV_REFUSED, task);
	if (!tracer->filter.count)
		detach(tracer, task);
}

static bool handle_call(struct tracer *tracer, struct task *task)
{
	syscall_info info;

	if (!read_info(tracer, task, &info))
		return false;
	if (info.op == PTRACE_SYSCALL_INFO_EXIT)
		return handle_exit(tracer, task, &info);
	if (info.op == PTRACE_SYSCALL_INFO_SECCOMP && info.seccomp.ret_data != SECCOMP_MARK) {
		/* The program's own filter asks for a tracer. Without one, it would get ENOSYS. */
		arch_set_number(task->tid, -1);
	}
	if (abi_of_audit_arch(info.arch) >= ABIS_TRACED) {
		refuse(tracer, task);
		return false;
	}
	/* A call that we restart stops at its entry, and may then stop for the filter too. */
	if (info.op == PTRACE_SYSCALL_INFO_SECCOMP && task->in_call)
		return false;
	return info.op != PTRACE_SYSCALL_INFO_NONE && handle_entry(tracer, task, &info);
}

static bool handle_signal(struct tracer *tracer, struct task *task, enum sys_event_kind kind)
{
	struct sys_event *event = begin_event(tracer, kind, task);
	syscall_info info;

	event->signal = WSTOPSIG(task->status);
	event->entry = focus(tracer, task, true);
	if (read_info(tracer, task, &info)) {
		event->abi = abi_of_audit_arch(info.arch);
		event->ip = info.instruction_pointer;
	}
	if (kind == SYS_EV_SIGNAL && !ptrace(PTRACE_GETSIGINFO, task->tid, NULL, &tracer->siginfo))
		event->siginfo = &tracer->siginfo;
	return !task->launching;
}

static pid_t event_message(const struct task *task)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, task->tid, NULL, &message);
	return message;
}

/* The child's own first stop may come before this, or after its parent has ended. */
static void handle_fork(struct tracer *tracer, const struct task *parent)
{
	pid_t tid = event_message(parent);
	siginfo_t unused;

	if (tid && !tracer_find(tracer, tid) &&
	    !waitid(P_PID, tid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL))
		tracer_announce(tracer, tracer_add(tracer, tid, 0));
}

/* A thread that calls execve takes the id of its leader, whose end is never reported. */
static struct task *supersede(struct tracer *tracer, struct task *leader, struct task *thread)
{
	pid_t tid = leader->tid;

	if (tracer->phase != TRACER_SERVING)
		tracer_notice(tracer, SYS_EV_SUPERSEDED, leader)->former_tid = thread->tid;
	thread->kernel_time = leader->kernel_time;
	tracer_remove(tracer, leader);
	HASH_DEL(tracer->tasks, thread);
	live_view_forget(&tracer->live, thread->tid);
	thread->tid = thread->regs.tid = tid;
	thread->state = TASK_STOPPED;
	HASH_ADD_INT(tracer->tasks, tid, thread);
	return tracer->current = thread;
}

static void handle_exec(struct tracer *tracer, struct task *task)
{
	struct task *thread = tracer_find(tracer, event_message(task));

	if (thread && thread != task)
		task = supersede(tracer, task, thread);
	task->comm_expiry = 0;
	task->refused = false;
	live_view_forget(&tracer->live, task->tid);
	if (tracer->live.stacks)
		stack_reader_forget(tracer->live.stacks, task->pid);
	if (!TAKE(task->launching, false) && tracer->settings->detach_on_exec)
		detach(tracer, task);
}

static bool handle_end(struct tracer *tracer, struct task *task)
{
	task->comm_expiry = UINT64_MAX; /* the id may be another's by now */
	begin_event(tracer, SYS_EV_ENDED, task)->status = task->status;
	tracer->event.comm = *task->comm ? memcpy(tracer->ended_comm, task->comm, COMM_SIZE) : NULL;
	if (tracer->live.stacks && task->tid == task->pid)
		stack_reader_forget(tracer->live.stacks, task->pid);
	tracer_remove(tracer, task);
	return true;
}

bool tracer_handle(struct tracer *tracer, struct task *task)
{
	bool interrupted = TAKE(task->interrupted, false);

	if (!WIFSTOPPED(task->status))
		return handle_end(tracer, task);
	tracer->current = task;
	task->state = TASK_STOPPED;
	task->signal = stop_signal(task->status);
	task->group_stopped = false;
	task->resume_time = 0;

	switch (task->status >> 16) {
	case 0:
		if (task->signal) {
			restart_signal(&task->restart, task->tid, task->signal,
				       !tracer->filter.count);
			return handle_signal(tracer, task, SYS_EV_SIGNAL);
		}
		if (interrupted && task->in_call && !tamper_needs_exit(&task->tamper)) {
			/* Its result would be the EINTR or the restart that we caused. */
			restart_interrupted(&task->restart, task->tid);
			return false;
		}
		return handle_call(tracer, task);
	case PTRACE_EVENT_SECCOMP:
		return handle_call(tracer, task);
	case PTRACE_EVENT_STOP:
		task->group_stopped = WSTOPSIG(task->status) != SIGTRAP;
		if (interrupted)
			task->resumes = tracee_interrupted_call(task->tid);
		if (interrupted && !task->group_stopped)
			restart_interrupted(&task->restart, task->tid);
		return task->group_stopped && handle_signal(tracer, task, SYS_EV_STOPPED);
	case PTRACE_EVENT_EXEC:
		handle_exec(tracer, task);
		return false;
	default:
		handle_fork(tracer, task);
		return false;
	}
}

void tracer_resume(struct tracer *tracer, struct task *task)
{
	enum __ptrace_request request = PTRACE_SYSCALL;

	if (tracer->phase == TRACER_LEAVING && !tamper_needs_exit(&task->tamper)) {
		detach(tracer, task);
		return;
	}
	if (task->resume_time > tracer->now && tracer->phase == TRACER_RUNNING) {
		task->state = TASK_DELAYED;
		tracer->delayed++;
		return;
	}
	if (task->tamper.plan.shortening) {
		focus(tracer, task, false);
		tamper_shorten(&task->tamper, &task->regs, &tracer->live);
	}
	if (task->group_stopped)
		request = PTRACE_LISTEN;
	else if (tracer->filter.count && !task->in_call && !task->restart.is_due &&
		 !task->restart.is_final)
		request = PTRACE_CONT;
	task->state = TASK_RUNNING;
	ptrace(request, task->tid, NULL, (long)task->signal);
}
