/*
 * A process that works for ktrace and may outlive it. It is no child of ours, so no wait can be
 * for it; it has a session of its own; and it holds neither our output nor our probes.
 */
#pragma once

#include <sys/types.h>

/* In the orphan: at its end of file, ktrace has let go of the orphan or has ended. */
#define ORPHAN_LIFELINE 0

struct orphan {
	pid_t pid;
	int lifeline; /* close it to let go; it polls as POLLERR once the orphan has ended */
};

/* `run` gets a copy of `fd`, the only descriptor that is passed on. Does not log. */
int orphan_start(struct orphan *orphan, const char *name, void (*run)(int fd), int fd);
