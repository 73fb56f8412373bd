/*
 * What an engine gives the printer. An engine finds out what the traced tasks do and hands it out
 * as events, in the order of the lines. It prints nothing but its own errors.
 *
 *	sys_*_open()	check the scope and fork the program, held
 *	start()		make tracing live; the output is open by now
 *	next()...	the first call releases the program
 *	finish()	the exit status
 *
 * The printer applies every filter of struct sys_filter, so an engine filters only to save work.
 */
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

/* Valid, with its views, until the next call of next(). What does not apply is zero. */
struct sys_event {
	enum sys_event_kind kind;
	pid_t pid, tid;	  /* as numbered in our PID namespace */
	const char *comm; /* needed only if sys_wants_comm() */
	uint64_t time;	  /* on the engine's timebase; for CALL, of the entry */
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

struct engine {
	int (*start)(struct engine *engine);
	/* Returns 1 with `*event` set, 0 at the end, or a negative errno that has been logged. */
	int (*next)(struct engine *engine, const struct sys_event **event);
	/* End early and leave the tasks running. next() hands out what is left, then returns 0. */
	void (*stop)(struct engine *engine);
	/* As waiter_program_status(). */
	int (*finish)(struct engine *engine, bool lingers);
	void (*free)(struct engine *engine);
	/* Optional. For the watchdog: let the tasks go while the main thread is stuck. */
	void (*let_go)(struct engine *engine);

	/* Set by the time that start() returns. */
	const struct timebase *timebase;
	pid_t program;		 /* the launched process, or 0 */
	bool stops;		 /* tasks wait while their events are printed */
	bool counts;		 /* -c is fed by TOTAL events alone, not by the calls */
	uint64_t skipped;	 /* see output_skipped(); set by the time that next() returns 0 */
	bool left_out_children;	 /* of what -p names; likewise */
	const char *loss_remedy; /* a sentence that follows the total of LOST */

	int interrupted; /* the signal that ended the trace, or 0 */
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
	*regs = (struct sys_regs){ .abi = event->abi, .nr = event->nr, .tid = event->tid };
	sys_regs_look(regs, event->entry);
	memcpy(regs->args, event->args, sizeof(regs->args));
	sys_regs_resolve(regs);
}

/* NULL if the BPF engine is worth a try here, else the cause and the remedy. */
const char *sys_bpf_lacks(void);

/* `*engine`, if set, is to be freed even on failure. The settings outlive it. */
int sys_ptrace_open(struct engine **engine, const struct sys_settings *settings);
/*
 * If BPF is `optional` and the kernel refuses any of it, this logs nothing and returns
 * SYS_BPF_REFUSED. Nothing has been run or traced then.
 */
int sys_bpf_open(struct engine **engine, const struct sys_settings *settings, bool optional);
#define SYS_BPF_REFUSED 1

/* Open the engine that --engine names or, for `auto`, the fastest that can do what is asked. */
int sys_engine_open(struct engine **engine, const struct sys_settings *settings);
