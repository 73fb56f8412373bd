/*
 * The ptrace engine's own state. engine.c starts and ends the trace and waits for stops; stops.c
 * turns each stop into an event and resumes the task. See docs/internals/ptrace-engine.md.
 */
#pragma once

#include "cmd/syscalls/engine.h"
#include "cmd/syscalls/ptrace/restart.h"
#include "cmd/syscalls/ptrace/seccomp.h"
#include "cmd/syscalls/ptrace/tamper.h"
#include "core/base/hash.h"
#include "core/os/procfs.h"

#include <signal.h>
#include <sys/wait.h>

#define SYSCALL_TRAP (SIGTRAP | 0x80)

enum task_state {
	TASK_RUNNING, /* or in a stop that we have not yet collected */
	TASK_QUEUED,  /* `status` is collected and waits its turn */
	TASK_STOPPED, /* handled; to be resumed once its event is printed */
	TASK_DELAYED, /* by injection, until `resume_time` */
};

struct task {
	pid_t tid, pid;
	enum task_state state;
	int status;
	uint64_t kernel_time; /* used so far, in ns; only for -c */

	/* How to resume it. */
	int signal;
	bool group_stopped;
	uint64_t resume_time;

	bool launching;	  /* it is still our own code, on its way to execve */
	bool interrupted; /* the next trap is of our making */
	bool in_call;	  /* we want to see the exit of `regs` */
	bool shown;	  /* and its entry was handed out */
	bool refused;	  /* its program is of an ABI that is not traced */
	enum abi shown_abi;
	struct sys_regs regs;
	const struct sys_call *resumes; /* the call that attaching has interrupted */
	uint64_t entry_time, entry_kernel_time;
	struct tamper tamper;
	struct restart restart;

	char comm[COMM_SIZE];
	uint64_t comm_expiry;
	UT_hash_handle hh;
};

enum tracer_phase {
	TRACER_RUNNING,
	TRACER_LEAVING, /* each task is detached at its next stop */
	TRACER_SERVING, /* the trace is over, but tasks under our seccomp filter need a tracer */
	TRACER_DONE,	/* only the output is left to finish */
};

struct tracer {
	struct engine engine;
	const struct sys_settings *settings;
	enum tracer_phase phase;
	struct source *source;
	struct spawn *spawn; /* the session's */
	bool awaits_program;
	seccomp_program filter; /* empty if every call stops */
	struct wakeup ending;	/* a signal that has yet to be acted on */
	bool signalled;		/* one has been */

	struct task *tasks, *current;
	size_t delayed;
	VEC(pid_t) queue;
	size_t queue_at;
	VEC(struct sys_event) notices; /* events that need no stopped task */
	size_t notices_at;

	uint64_t now, next_idle;
	uint64_t leave_by;
	uint64_t next_timeout; /* no restarted wait is due to end before this */
	bool busy;	       /* something was handed out since the last IDLE */
	unsigned int misses;   /* how often in a row polling found no stop */
	uint64_t next_poll;

	struct sys_event event;
	siginfo_t siginfo;
	char ended_comm[COMM_SIZE]; /* the event outlives its task */
	struct live_view live;
};

/* The signal that a stopped task is about to be given, or 0. */
static inline int stop_signal(int status)
{
	return WIFSTOPPED(status) && !(status >> 16) && WSTOPSIG(status) != SYSCALL_TRAP ?
		       WSTOPSIG(status) :
		       0;
}

struct task *tracer_find(struct tracer *tracer, pid_t tid);
/* `pid` is 0 if it is not known. */
struct task *tracer_add(struct tracer *tracer, pid_t tid, pid_t pid);
void tracer_remove(struct tracer *tracer, struct task *task);
/* Queue an event about a task. The result is valid until the next one. */
struct sys_event *tracer_notice(struct tracer *tracer, enum sys_event_kind kind,
				const struct task *task);
/* Queue the ATTACHED event of a new child, unless the trace is over. */
void tracer_announce(struct tracer *tracer, const struct task *task);
/* The task's name if the output wants it, else NULL. */
const char *tracer_comm(struct tracer *tracer, struct task *task);

/* For a task whose call has failed with EINTR, before any other thread is detached. */
void tracer_find_waker(struct tracer *tracer, struct task *task);
/* Handle a task's `status`. Returns whether `event` is set. A live task becomes `current`. */
bool tracer_handle(struct tracer *tracer, struct task *task);
/* Let a stopped task go on: traced, delayed or detached. */
void tracer_resume(struct tracer *tracer, struct task *task);
