/* What a session sleeps on: its streams, its signals, and the ends of its processes. */
#pragma once

#include "core/event/target.h"

#include <signal.h>

/* Zero may be deinitialised. */
struct waiter {
	struct target *target;
	sigset_t signals;
	int epoll_fd, signal_fd; /* -1 while there are only signals to wait for */
	size_t watched;		 /* of the target's processes */
	bool program_ended;	 /* the launched one */
	bool peeked;
};

/* The signal that came during a wait, if any but SIGCHLD did, and its si_code. */
struct wakeup {
	int signal, code;
};

/* Blocks the signals. Under nohup, SIGHUP is left out. */
void waiter_init(struct waiter *waiter, struct target *target, const sigset_t *signals);
void waiter_deinit(struct waiter *waiter);
/* Also wake when `fd` is readable. This and the next log failures. */
int waiter_watch(struct waiter *waiter, int fd);
/* Each wait does this too, since the target's list can grow. */
int waiter_watch_processes(struct waiter *waiter);

/* Sleep for at most `ns`. The target is told of the processes that have ended. */
struct wakeup waiter_wait(struct waiter *waiter, uint64_t ns);
/* The same without sleeping. That may use up a source's wakeup, so the next wait is skipped. */
struct wakeup waiter_peek(struct waiter *waiter);
