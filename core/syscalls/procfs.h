/* What /proc says of a task. Nothing here logs: a task that has gone has no answers. */
#pragma once

#include "core/base/strbuf.h"

#include <sys/types.h>

#define COMM_SIZE 16

/* Is it mounted, and for our PID namespace? If not, its numbers mean other tasks. */
bool procfs_is_ours(void);

/* The text of /proc/TID/status, or false. */
bool procfs_status(pid_t tid, struct strbuf *status);
/* What follows "NAME:\t" in it, to the end of the text; "" if there is no such line. */
const char *procfs_field(struct strbuf *status, const char *name);
/* The first number of a field, or 0. */
long procfs_number(struct strbuf *status, const char *name);
/* If this returns false, `comm` is unchanged. */
bool procfs_comm(pid_t tid, char comm[COMM_SIZE]);

/* Translates the ids that a task in another PID namespace uses. Zero is empty. */
struct pid_cache {
	pid_t found[256];
};

/* Our number for the task that `tid` knows as `pid`, or 0. */
pid_t procfs_translate(struct pid_cache *cache, pid_t tid, pid_t pid);
