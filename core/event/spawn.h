/*
 * Starting the traced program. The process is forked first of all and held, so that it inherits
 * none of the descriptors, signal settings or limits that tracing needs, and so that its pid is
 * known before any probe is attached. If it is never released it exits without running anything.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A signal that ends the trace has often reached the program too. It gets this long to end. */
#define SPAWN_GRACE_NS 250000000

/* Zero is "no program". */
struct spawn {
	pid_t pid;
	int gate; /* the held process waits on this socket; -1 once released */
	bool reaped;
	int status; /* once it is, as a shell gives it */
};

/*
 * The file that `name` stands for, by PATH unless it has a slash; the caller frees it. The search
 * is made here so that the program starts with a single execve. NULL, with errno, if there is none.
 */
char *spawn_find(const char *name);
/* 0 if `argv` is NULL or its program is found. Else say why not, and return 126 or 127. */
int spawn_check(char *const *argv);

/*
 * `before_exec`, if not NULL, runs in the held process after its release. With `in_place` that is
 * the calling process, so that the program stays its parent's child. The call then returns in a new
 * process, which is no relative and cannot wait for it.
 */
int spawn_hold(struct spawn *spawn, char *const *argv, bool in_place, void (*before_exec)(void *),
	       void *context);
/* If the program cannot be run, the process says why and exits with 126 or 127. */
void spawn_release(struct spawn *spawn);
/* A status of wait() as a shell gives it: the code, or 128 + the signal. */
int spawn_shell_status(int status);
/*
 * Reap the process if it can be, and say whether it is gone. Until then it is a zombie, which
 * others take for alive. One that has a tracer can be reaped only after that has seen its end.
 */
bool spawn_reap(struct spawn *spawn);
/* What it makes with CLONE_PARENT is our child too, and it may wait for that to vanish. */
void spawn_reap_siblings(const struct spawn *spawn);
/* Wait for that, and return its status. */
int spawn_wait(struct spawn *spawn);
/* A program that was released runs on. */
void spawn_deinit(struct spawn *spawn);
