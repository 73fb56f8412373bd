/*
 * One run of a tracing subcommand. It drives any number of sources through one wait, and handles
 * the scope, signals, the deadline, losses and the exit status for all of them:
 *
 *	session_open()		check privileges and scope, fork the program, open the output
 *	session_add()...	a source, which its owner then loads
 *	session_start()		attach the sources, and switch tracing on
 *	session_run()		flush the header, release the program, and hand out events
 *	session_finish()	report the totals
 *
 * Every function logs its own failures.
 */
#pragma once

#include "core/event/source.h"
#include "core/event/waiter.h"
#include "core/out/status.h"

/* What the user chose through the shared options. */
struct session_options {
	struct output_options output;
	struct target_options target;
	uint64_t duration;  /* in ns; 0 for no limit */
	size_t buffer_size; /* per CPU; 0 for the subcommand's default */
};

struct session {
	struct output out;
	struct target target;
	struct timebase timebase;
	const char *loss_remedy; /* goes with the total; a source that knows better sets it */
	sigset_t signals;	 /* those to be waited for; may be changed until the start */
	uint64_t start_time, deadline;
	bool over;  /* tracing is off */
	int signal; /* the one that ended it, or 0 */
	int error;  /* the first that session_stop() was given */

	/* The rest is private. */
	const struct session_options *options;
	VEC(struct source *) sources;
	struct waiter waiter;
	uint64_t next_wake, next_flush;
};

/*
 * `*result` is to be freed even on failure. A program that cannot be found gives its exit status,
 * not an errno.
 */
int session_open(struct session **result, const struct session_options *options);
/* Its first and last step, for a subcommand that has rules of its own for them. */
int session_open_scope(struct session **result, const struct session_options *options,
		       const struct target_options *scope, const struct target_rules *rules);
int session_open_output(struct session *session, const struct output_options *options,
			int default_fd);
void session_free(struct session *session);
DEFINE_CLEANUP(struct session *, session_free);

/* The source belongs to the session. */
struct source *session_add(struct session *session, const struct source_ops *ops, void *context);
/* --buffer-size, or else `wanted`, scaled down on a machine with many CPUs. */
size_t session_buffer_size(const struct session *session, size_t wanted);

int session_start(struct session *session);
/* Returns once the trace has ended and every event has been handed out. */
void session_run(struct session *session);
/* End the trace early; `err`, unless it is 0, has been logged and will be the result. */
void session_stop(struct session *session, int err);
/* From a tick, or after the run: hand out what has been written by now. */
void session_catch_up(struct session *session);

static inline uint64_t session_time_of_day(const struct session *session, uint64_t time)
{
	return timebase_to_wall(&session->timebase, time);
}

/* The time of day now. */
uint64_t session_time(const struct session *session);

/* The caller has added what it printed to `out.events`. Returns the exit status, or an errno. */
int session_finish(struct session *session);
/* Its two steps, without its hints. The second takes the result of the first. */
int session_close_output(struct session *session);
int session_status(struct session *session, int output_error);
