/* What an engine gives the printer. */
#pragma once

#include "cmd/syscalls/options/settings.h"
#include "cmd/syscalls/task/view.h"
#include "core/base/clock.h"
#include "symbols/frame.h"

enum sys_event_kind {
	/* The launched program's first event is its execve: what leads up to that is left out. */
	SYS_EV_ENTER,
	SYS_EV_EXIT, /* ignored unless it follows the same task's ENTER */
	SYS_EV_CALL, /* both at once, with no line between them */
	SYS_EV_SIGNAL,
	SYS_EV_STOPPED, /* by job control */
	/*
	 * A task is traced from here on: one named by -p, or a new child. Optional for a launched
	 * program. Lines carry "[pid N]" while more than one task is known.
	 */
	SYS_EV_ATTACHED,
	/* Thread `former_tid` is in execve and has taken the leader's `tid`. Its EXIT follows. */
	SYS_EV_SUPERSEDED,
	SYS_EV_ENDED,	 /* a call that is still open ends in "= ?" */
	SYS_EV_DETACHED, /* a call that is still open ends in "<detached ...>" */
	SYS_EV_LOST,	 /* `lost` calls are missing here: of `tid`, or of anyone if that is 0 */
	SYS_EV_REFUSED,	 /* the task has made its first call in an ABI that is not traced */
	SYS_EV_TOTAL,	 /* for -c, from an engine that `counts`; added to what came before */
	/*
	 * The engine is about to wait, so output is flushed. While a task is in a call, or lines
	 * were handed out since the last one, this must come every 0.1 s. Only `time` is set.
	 */
	SYS_EV_IDLE,
};

/* How injection changed a call. */
enum sys_mark {
	SYS_MARK_RESULT = 1 << 0,
	SYS_MARK_POKED = 1 << 1,
	SYS_MARK_DELAYED = 1 << 2,
	SYS_MARK_SHORT = 1 << 3,
};

/* One row of -c. Times are in ns: on the clock with -w, else spent in the kernel. */
struct sys_total {
	uint64_t calls, errors;
	uint64_t time, shortest, longest;
};

static inline void sys_total_add(struct sys_total *sum, const struct sys_total *more)
{
	sum->shortest = sum->calls ? MIN(sum->shortest, more->shortest) : more->shortest;
	sum->longest = MAX(sum->longest, more->longest);
	sum->calls += more->calls;
	sum->errors += more->errors;
	sum->time += more->time;
}

/* Valid, with its views, only while it is being printed. What does not apply is zero. */
struct sys_event {
	enum sys_event_kind kind;
	pid_t pid, tid;	  /* as numbered in our PID namespace */
	const char *comm; /* needed only if sys_wants_comm() */
	uint64_t time;	  /* on the session's timebase; for CALL, of the entry */
	uint64_t ip;	  /* for -i; 0 if unknown */

	/* ENTER, EXIT and CALL; `abi` also for SIGNAL, for TOTAL, `nr` is a call's index. */
	enum abi abi;
	uint64_t nr; /* unless the engine `stops`, also for SIGNAL and ENDED: of the last call */
	uint64_t args[SYS_ARGS + 1]; /* the registers, then SYS_ARG_SP; not needed for EXIT */
	struct sys_view *entry; /* ENTER and CALL; for SIGNAL, the source of its stack, or NULL */
	struct sys_view *exit;	/* EXIT and CALL */
	bool selected;		/* the engine has called sys_selects() itself, and it agreed */
	/* For a restart_syscall whose first part was not seen: what it resumes, or NULL. */
	const struct sys_call *resumes;
	/*
	 * An io_uring operation leaves the task's own call open, and `nr` is a call's index. It is
	 * a CALL, or an ENTER that no EXIT follows: one with the status `abandoned`, or still in
	 * flight.
	 */
	const struct sys_operation *operation;
	enum sys_status abandoned;

	/* EXIT and CALL. */
	int64_t ret;	    /* as the kernel returns it, sign-extended: -ENOENT, -ERESTARTSYS */
	uint64_t duration;  /* in ns */
	uint64_t cpu_time;  /* the part of it spent running in the kernel, for -c without -w */
	unsigned int marks; /* enum sys_mark */
	bool unavailable;   /* the call returned, but its result could not be had */

	int signal;	     /* SIGNAL and STOPPED */
	const void *siginfo; /* SIGNAL: 128 bytes in the native layout, or NULL */
	int status;	     /* ENDED: as wait() gives it */
	pid_t former_tid;    /* SUPERSEDED */
	/* ATTACHED: how many threads were attached along with this one; -1 for each of those. */
	int threads;
	uint64_t lost;		       /* LOST */
	const struct sys_total *total; /* TOTAL */
};

struct engine_traits {
	bool stops;		       /* tasks wait while their events are printed */
	bool counts;		       /* -c is fed by TOTAL events alone, not by the calls */
	const char *misses_operations; /* why io_uring's are not seen, and the remedy; or NULL */
};

/* Have the decoder read the task through `view`, which may be NULL. */
static inline void sys_regs_look(struct sys_regs *regs, struct sys_view *view)
{
	regs->view = view;
	regs->mem = view ? &view->mem : NULL;
}

/* The call of an ENTER or a CALL, as the decoder takes it. */
static inline void sys_event_regs(const struct sys_event *event, struct sys_regs *regs)
{
	*regs = (struct sys_regs){
		.abi = event->abi, .nr = event->nr, .tid = event->tid, .operation = event->operation
	};
	sys_regs_look(regs, event->entry);
	memcpy(regs->args, event->args, sizeof(regs->args));
	sys_regs_resolve(regs);
}
