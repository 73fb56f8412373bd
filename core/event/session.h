/*
 * One run of a tracing subcommand, from the scope and the BPF object to the exit status:
 *
 *	session_open()		check privileges and scope, fork the program, open the output
 *	(the caller opens its object, with `open_options`)
 *	session_load()		load the object and open its perf buffers, if it has any
 *	session_start()		attach, switch tracing on, write the start record
 *	session_next()...	the first call flushes the header and releases the program
 *	session_finish()	report the totals
 *
 * Every function logs its own failures.
 */
#pragma once

#include "core/event/loader.h"
#include "core/event/waiter.h"
#include "core/out/status.h"

/* What the user chose through the shared options. */
struct session_options {
	struct output_options output;
	struct target_options target;
	uint64_t duration;  /* in ns; 0 for no limit */
	size_t buffer_size; /* per CPU; 0 for the subcommand's default */
};

/* What the subcommand chose. */
struct session_rules {
	size_t buffer_size; /* per CPU; scaled down on a machine with many */
	uint64_t interval;  /* between ticks, in ns; 0 for none */
	bool sideband;	    /* hand out side-band records */
	bool eager;	    /* hand out each record as soon as its place is sure */
	bool covers_misses; /* a program that the kernel skips has a spare, so nothing is lost */
};

enum session_step {
	SESSION_END,
	SESSION_RECORD, /* see `record` */
	SESSION_TICK,
};

enum session_state {
	SESSION_READY,
	SESSION_RUNNING,
	SESSION_DRAINING,
};

struct session {
	struct output out;
	struct target target;
	struct timebase timebase;
	struct stream *stream; /* NULL if the object sends no events */
	struct links links;    /* a subcommand adds those that it attaches itself */
	const struct record *record;
	const struct bpf_object_open_opts *open_options;
	const char *loss_remedy; /* goes with the total; a subcommand that knows better sets it */
	void (*chore)(void *context); /* optional; done after each wait */
	void *chore_context;

	/* The rest is private. */
	const struct session_options *options;
	struct session_rules rules;
	struct slim_types types;
	struct bpf_object *obj;
	enum session_state state;
	struct waiter waiter;
	uint64_t deadline, next_tick;
	bool tick_due;
	bool over, interrupted; /* tracing is off, and why */
	int signal;		/* if it was one */
	struct skipped skipped;
	int error;
};

/*
 * `*result` is to be freed even on failure, and before the object. A program that cannot be found
 * gives its exit status, not an errno.
 */
int session_open(struct session **result, const struct session_options *options,
		 const struct session_rules *rules);
void session_free(struct session *session);
DEFINE_CLEANUP(struct session *, session_free);

/* The object must include bpf/lib/target.bpf.h. */
int session_load(struct session *session, struct bpf_object *obj);
int session_start(struct session *session);

/* Wait for the next record or tick. Output is flushed before each wait. */
enum session_step session_next(struct session *session);
/* Take in what has been written so far; session_next() hands it out, then SESSION_TICK. */
void session_catch_up(struct session *session);

/* The time of day of the current record, and of this moment. */
static inline uint64_t session_record_time(const struct session *session)
{
	return timebase_to_wall(&session->timebase, session->record->time);
}

uint64_t session_time(const struct session *session);

/* The caller has added what it printed to `out.events`. Returns the exit status, or an errno. */
int session_finish(struct session *session);
