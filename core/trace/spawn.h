/*
 * Starting the traced program. The process is forked first of all and held, so that it inherits
 * none of the descriptors, signal settings or limits that tracing needs, and so that its pid is
 * known before any probe is attached. If it is never released it exits without running anything.
 */
#pragma once

#include <sys/types.h>

/* Zero is "no program". */
struct spawn {
	pid_t pid;
	int gate; /* the held process waits on this socket; -1 once released */
};

/* `before_exec`, if not NULL, runs in the new process after its release. */
int spawn_hold(struct spawn *spawn, char *const *argv, void (*before_exec)(void *), void *context);
/* If the program cannot be run, the process says why and exits with 126 or 127. */
void spawn_release(struct spawn *spawn);
/* Reap the process and return its status as a shell gives it: the code, or 128 + the signal. */
int spawn_wait(struct spawn *spawn);
/* A program that was released runs on. */
void spawn_deinit(struct spawn *spawn);
