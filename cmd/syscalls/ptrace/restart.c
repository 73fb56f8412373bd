#include "cmd/syscalls/ptrace/restart.h"

#include "cmd/syscalls/decode/codes.h"
#include "cmd/syscalls/task/tracee.h"
#include "core/base/clock.h"
#include "core/base/macro.h"
#include "core/base/mem.h"

#include <linux/io_uring.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

/* io_uring_enter's flags that concern its timeout: EXT_ARG, ABS_TIMER and EXT_ARG_REG. */
#define URING_TIMEOUT_FLAGS 0x68

enum timeout_form {
	NO_TIMEOUT,
	IN_MILLISECONDS,
	IN_TIMESPEC, /* of two longs */
	IN_TIMESPEC64,
	IN_URING_ARGUMENT,
};

/* Any other call, such as one on a socket that has a timeout, gets the whole of that again. */
static const struct timed_wait {
	const char *name;
	unsigned int argument[ABI_COUNT];
	enum timeout_form form;
	int timed_out;
} timed_waits[] = {
	{ "epoll_wait", { 3, 3 }, IN_MILLISECONDS },
	{ "epoll_pwait", { 3, 3 }, IN_MILLISECONDS },
	{ "epoll_pwait2", { 3, 3 }, IN_TIMESPEC64 },
	{ "io_getevents", { 4, 4 }, IN_TIMESPEC },
	{ "io_uring_enter", { 4, 4 }, IN_URING_ARGUMENT, -ETIME },
	{ "rt_sigtimedwait", { 2, 2 }, IN_TIMESPEC, -EAGAIN },
	{ "rt_sigtimedwait_time64", { 2, 2 }, IN_TIMESPEC64, -EAGAIN },
	{ "semop", .form = NO_TIMEOUT },
	{ "semtimedop", { 3, 5 }, IN_TIMESPEC, -EAGAIN }, /* compat: only inside ipc() */
	{ "semtimedop_time64", { 3, 3 }, IN_TIMESPEC64, -EAGAIN },
};

static bool are_all_in(uint64_t signals, uint64_t set)
{
	return signals && !(signals & ~set);
}

static const struct timed_wait *find_timed_wait(const struct sys_call *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(timed_waits); i++)
		if (!strcmp(call->name, timed_waits[i].name))
			return &timed_waits[i];
	return NULL;
}

/* As far as the registers alone tell. */
static bool waits_for_ever(const struct timed_wait *wait, const struct sys_regs *regs)
{
	uint64_t argument = regs->args[wait->argument[regs->abi]];

	if (wait->form == NO_TIMEOUT)
		return true;
	if (wait->form == IN_URING_ARGUMENT)
		return !(regs->args[3] & IORING_ENTER_EXT_ARG);
	return wait->form == IN_MILLISECONDS ? (int32_t)argument < 0 : !argument;
}

/* False if it has none, or one that no trace will see the end of. */
static bool read_timeout(const struct timed_wait *wait, const struct sys_regs *regs, uint64_t *ns)
{
	uint64_t argument = regs->args[wait->argument[regs->abi]];
	uint32_t narrow[2];
	uint64_t wide[2];

	if (waits_for_ever(wait, regs))
		return false;
	if (wait->form == IN_MILLISECONDS) {
		*ns = (uint32_t)argument * NS_PER_MS;
		return true;
	}
	if (wait->form == IN_URING_ARGUMENT &&
	    ((regs->args[3] & URING_TIMEOUT_FLAGS) != IORING_ENTER_EXT_ARG ||
	     mem_read(regs->mem, argument + offsetof(struct io_uring_getevents_arg, ts), &argument,
		      sizeof(argument))))
		return false;
	if (wait->form == IN_TIMESPEC && regs->abi == ABI_COMPAT) {
		if (!argument || mem_read(regs->mem, argument, narrow, sizeof(narrow)))
			return false;
		wide[0] = narrow[0];
		wide[1] = narrow[1];
	} else if (!argument || mem_read(regs->mem, argument, wide, sizeof(wide))) {
		return false;
	}
	*ns = wide[0] * NS_PER_SEC + (uint32_t)wide[1];
	return wide[0] <= INT32_MAX;
}

static void set_deadline(struct restart *restart, const struct sys_regs *regs, uint64_t entered)
{
	const struct timed_wait *wait = find_timed_wait(regs->call);
	uint64_t timeout;

	if (wait && read_timeout(wait, regs, &timeout)) {
		restart->deadline = entered + timeout;
		restart->timed_out = wait->timed_out;
	}
}

void restart_enter(struct restart *restart)
{
	restart->is_final = false;
	if (!TAKE(restart->is_due, false))
		restart->deadline = 0;
}

void restart_exit(struct restart *restart, struct sys_regs *regs, uint64_t entered, uint64_t now)
{
	if (!restart->deadline || now < restart->deadline) {
		if (!regs->call || !tracee_can_restart(regs->tid) ||
		    !are_all_in(restart->waker, restart->ignored))
			return;
		if (!restart->deadline)
			set_deadline(restart, regs, entered);
	}
	restart->is_due = !restart->deadline || now < restart->deadline;
	regs->ret = restart->is_due ? -ERESTARTNOHAND : restart->timed_out;
	arch_set_result(regs->tid, regs->ret);
	/* The kernel acts on that code only if it has a signal or a stop to see to. */
	if (restart->is_due)
		ptrace(PTRACE_INTERRUPT, regs->tid, NULL, NULL);
}

void restart_signal(struct restart *restart, pid_t tid, int signal, bool sees_exits)
{
	if (restart->is_due) {
		restart->is_due = signals_of(tid).ignored & signal_bit(signal);
		if (!restart->is_due)
			arch_cancel_restart(tid);
	} else if (!sees_exits && !restart->is_final) {
		*restart = (struct restart){ .is_due = restart_unfollowed(tid, signal) };
	}
}

bool restart_unfollowed(pid_t tid, int signal)
{
	struct signals signals;

	/* SIGCONT follows a stop, which fails a wait under no tracer too. */
	if (signal == SIGCONT || !tracee_can_restart(tid))
		return false;
	signals = signals_of(tid);
	if (!are_all_in(signals.pending | (signal ? signal_bit(signal) : 0), signals.ignored))
		return false;
	arch_restart_call(tid);
	return true;
}

void restart_interrupted(struct restart *restart, pid_t tid)
{
	const struct timed_wait *wait;
	struct sys_regs regs;

	if (restart->is_final || !tracee_read_restartable(tid, &regs))
		return;
	wait = find_timed_wait(regs.call);
	if (!wait || !waits_for_ever(wait, &regs))
		return;
	arch_restart_call(tid);
	restart->is_due = true;
}
