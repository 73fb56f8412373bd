/*
 * The process that touches other people's file systems for us. Once a FUSE or NFS server falls
 * silent, even fstat() or close() on one of its files waits for ever, and no signal need end the
 * wait. A helper that gets stuck is left behind until that answers, and another takes over.
 */
#pragma once

#include "core/base/macro.h"

#include <errno.h>
#include <limits.h>
#include <sys/types.h>

#define HELPER_MESSAGE_MAX (4 * PATH_MAX)

/*
 * Runs in the helper, which has our memory as it was when that started. It may change the message,
 * and takes `fd`. Returns a descriptor, 0 for none, or a negative errno.
 */
typedef int helper_job(void *message, int fd);

struct helper_call {
	helper_job *job;
	void *message; /* comes back as the job left it, even one that is stuck */
	size_t size;
	int fd;		/* to lend to the job, or -1 */
	uint64_t place; /* stands for the file system; 0 if that is not known */
};

/*
 * What the job returned, or -ETIMEDOUT if it is stuck. Until it gets on, other calls for its place
 * fail at once with -EHOSTDOWN.
 */
int helper_run(const struct helper_call *call);
/* After -ETIMEDOUT: this is the place that the job has turned out to be stuck at. */
void helper_blame(uint64_t place);
bool helper_is_stuck_at(uint64_t place);
/* For a long job to show that it is not stuck. Outside the helper it does nothing. */
void helper_progress(void);
/* Is that the present helper, or the one before? A trace of our own cgroup must leave them out. */
bool helper_has_pid(pid_t pid);
/* End the present helper. The next one is a fresh copy of this process. */
void helper_dismiss(void);
