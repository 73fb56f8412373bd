/*
 * The process that touches other people's file systems for us. Once a FUSE or NFS server falls
 * silent, even fstat() or close() on one of its files waits for ever, and no signal need end the
 * wait. A helper that gets stuck is left behind, and another takes over. All symbolizers share it.
 */
#pragma once

#include "core/base/macro.h"

#define HELPER_MESSAGE_MAX 8192

/* Runs in the helper, and may change the message. Takes `fd`; returns one, or a negative errno. */
typedef int helper_job(void *message, int fd);

struct helper_call {
	helper_job *job;
	void *message;
	size_t size;
	int fd; /* to lend to the job, or -1 */
	/* Stands for the file system. While a helper is stuck there, calls fail at once. */
	uint64_t place;
	const char *path; /* for the note that says so */
};

/* What the job returned, or -ETIMEDOUT. */
int helper_run(const struct helper_call *call);
/* For a long job to show that it is not stuck. Outside the helper it does nothing. */
void helper_progress(void);
/* End the present helper. The next one is a fresh copy of this process. */
void helper_dismiss(void);
