/*
 * Inside the printer. printer.c decides what is written and when; a form, strace's lines or
 * records, decides how it looks. Lines are written in halves, so they cannot be made from records.
 */
#pragma once

#include "cmd/syscalls/event.h"
#include "cmd/syscalls/failures/failures.h"
#include "cmd/syscalls/print/destination.h"
#include "cmd/syscalls/print/last.h"
#include "cmd/syscalls/print/summary.h"
#include "cmd/syscalls/print/summary_files.h"
#include "core/base/hash.h"
#include "core/os/procfs.h"

enum call_state {
	CALL_NONE,    /* the task is in no call that is shown */
	CALL_HELD,    /* the first half waits in `line.held` */
	CALL_WRITTEN, /* it is in the output; as "unfinished", unless the task has the open line */
};

/* What one form has made of a task's call so far. */
struct draft {
	struct decoder decoder;
	struct strbuf held, stack;
};

struct shown_task {
	pid_t tid, pid;
	char comm[COMM_SIZE];
	struct output *out;
	enum abi abi;
	uint64_t nr, ip; /* of the last event that had them */

	enum call_state state;
	uint64_t entry_time;
	bool reported_blocked;
	size_t column; /* how long the first half is */
	struct sys_regs regs;
	struct draft line, record;
	struct failure_task failures;
	struct call_file file; /* for --by file */
	bool succeeded;	       /* it is a child whose process has exited with 0 */
	/* Its io_uring operations are written whole, each through this second task. */
	struct shown_task *ring, *submitter;
	UT_hash_handle hh;
};

struct printer {
	const struct sys_settings *settings;
	struct session *session;
	struct engine_traits engine;
	const struct form *forms[3]; /* ended by NULL; none if there are only reports at the end */
	struct destination to;
	struct decode_options line_options, record_options;
	bool is_text;
	bool shows_lines, shows_records; /* in the output, as opposed to the timeline */
	bool holds_calls;		 /* a call is written when it has returned */
	bool eager;			 /* output is flushed before the task goes on */
	bool done;			 /* --syscall-limit is reached */

	struct shown_task *tasks, *last;
	struct shown_task *exiting; /* the last event was its entry to exit or exit_group */
	uint64_t calls, next_sweep;
	pid_t refused; /* the last process that was, since each of its threads is */
	int fatal_signal;
	struct call_set seen;
	struct sys_summary *summary;
	struct summary_files *files; /* for --by file */
	struct failures *failures;
	struct last *last_calls; /* NULL without --last */
	bool last_calls_due;

	/* For lines. */
	bool always_pid, colors;
	struct shown_task *open_line; /* whose call the output ends in the middle of */
	strvec notes;		      /* for stderr, once that line has ended */
	uint64_t previous_time, clock_second;
	char clock_text[24];
};

/* Those that take an event write to `task->out`, and leave committing it to the caller. */
struct form {
	/* The first half of a call: a line goes into `held` only if that is its state. */
	void (*enter)(struct printer *printer, struct shown_task *task,
		      const struct sys_event *event);
	/* The rest. `regs` has the result. */
	void (*exit)(struct printer *printer, struct shown_task *task,
		     const struct sys_event *event);
	/* The rest of a call without a result: SYS_UNFINISHED, SYS_UNAVAILABLE or SYS_DETACHED. */
	void (*abandon)(struct printer *printer, struct shown_task *task,
			const struct sys_event *event, enum sys_status why);
	/* A held call has not returned for a while. */
	void (*blocked)(struct printer *printer, struct shown_task *task);
	/* Keep the stack that is to follow the call. */
	void (*stack)(struct printer *printer, struct shown_task *task, const struct stack *stack);
	/* SIGNAL or STOPPED, with a stack or NULL; SUPERSEDED or ENDED. */
	void (*other)(struct printer *printer, struct shown_task *task,
		      const struct sys_event *event, const struct stack *stack);
};

extern const struct form line_form, record_form;

/* End the open line, if there is one, with `ending`. */
void lines_interrupt(struct printer *printer, const char *ending);
/* Say something on stderr, between two lines. Takes over `text`. */
void lines_warn(struct printer *printer, char *text);
/* The same of attaching or detaching, unless -q. */
void lines_note(struct printer *printer, char *text);
/* ATTACHED or DETACHED. */
void lines_attachment(struct printer *printer, const struct sys_event *event);
/* The task is about to make a call of another ABI than its last. */
void lines_personality(struct printer *printer, struct shown_task *task,
		       const struct sys_event *event);
