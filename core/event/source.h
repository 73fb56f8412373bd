/*
 * Something that a session takes events from: a BPF object with its links and perf buffers, or a
 * ptracer. session_add() makes one. Every function logs its own failures.
 */
#pragma once

#include "core/event/loader.h"
#include "core/event/stream.h"
#include "core/event/target.h"

/* All are optional, and are given the source's `context`. Times are on the session's timebase. */
struct source_ops {
	/* The last step before tracing is switched on. By default, loader_attach(). */
	int (*attach)(void *context);
	/* Tracing is on, and a launched program is still held. */
	int (*start)(void *context);

	/* What the stream brings, in one order of time with the streams of all other sources. */
	void (*event)(void *context, const struct record *record);
	void (*sideband)(void *context, const struct record *record);
	void (*lost)(void *context, const struct record *record); /* by default, output_lost() */
	/* After each wait and its records. Returns the latest time for the next call, or 0. */
	uint64_t (*poll)(void *context, uint64_t now);
	void (*tick)(void *context); /* at each `interval` */

	/* One of the session's signals has come. Returns whether it ends the trace. */
	bool (*signal)(void *context, int signal, int code);
	/* Tracing is about to be switched off. This may come from inside a write. */
	void (*stop)(void *context);
	/*
	 * The loop cannot run, because a write or the program's end is being waited for. Returns
	 * true if it has to: the rest of the write is then put off.
	 */
	bool (*blocked)(void *context);
	/* The last record has been handed out. */
	void (*drained)(void *context);

	bool ends_itself;   /* it follows its tasks, and calls session_stop() when they have gone */
	bool covers_misses; /* a program that the kernel skips has a spare, so nothing is lost */
};

struct source {
	uint64_t interval; /* between ticks, in ns; 0 for none */
	bool has_tracees;  /* until this is cleared it is polled, even after the trace has ended */
	struct bpf_object *obj; /* the owner closes it, after the session */
	struct stream *stream;
	struct links links;    /* the owner adds those that it attaches itself */
	struct target *target; /* the session's */

	/* The rest is private to the session. */
	const struct source_ops *ops;
	void *context;
	struct slim_types types;
	struct skipped skipped;
	uint64_t next_tick;
};

/* What to open the source's object with. */
const struct bpf_object_open_opts *source_open_options(struct source *source);
/*
 * Load an object that is built on bpf/lib/target.bpf.h and bpf/lib/stream.bpf.h, give it the scope,
 * and open its stream. The last two arguments are stream_open()'s.
 */
int source_load(struct source *source, struct bpf_object *obj, size_t buffer_size, bool eager);
void source_free(struct source *source);
