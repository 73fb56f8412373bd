/* What a trace sleeps on: its stream, the signals that end it, and the ends of its processes. */
#pragma once

#include "core/event/stream.h"
#include "core/event/target.h"

/* Zero may be deinitialised. */
struct waiter {
	struct target *target;
	int epoll_fd, signal_fd;
	size_t watched;	    /* of the target's processes */
	bool program_ended; /* the launched one */
	bool peeked;
};

/* What happened during a wait, beyond the stream having records. */
struct wakes {
	int signal, signal_code; /* 0 if none came; its si_code */
	bool reader_gone;
};

/*
 * Blocks SIGINT, SIGTERM, SIGHUP (but not under nohup) and `extra_signal`, unless that is 0.
 * `stream` may be NULL. Logs failures.
 */
int waiter_init(struct waiter *waiter, struct target *target, const struct stream *stream,
		int extra_signal);
void waiter_deinit(struct waiter *waiter);
/* If `fd` is a pipe, also wake when its reader leaves. Logs failures. */
int waiter_watch_reader(struct waiter *waiter, int fd);

/* Sleep for at most `ns`. The target is told of the processes that have ended. */
struct wakes waiter_wait(struct waiter *waiter, uint64_t ns);
/* The same without sleeping. That may use up the stream's wake, so the next wait is skipped. */
struct wakes waiter_peek(struct waiter *waiter);
/*
 * The status to end with, once tracing is off: the launched program's if it has ended, else that
 * of the `signal` that ended the trace, or 0. With `lingers`, wait for the program or a signal.
 */
int waiter_program_status(struct waiter *waiter, int signal, bool lingers);
