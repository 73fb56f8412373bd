/*
 * --failures: failed calls by errno and by what they failed on. Most failures are a search's
 * misses, such as the loader's or a shell's, and those are left out once it has found its file.
 */
#pragma once

#include "cmd/syscalls/failures/subject.h"

struct failures;

/* A failure that may yet turn out to be part of a search. */
struct failure_miss {
	struct failure *failure;
	uint64_t when;
	uint64_t successes; /* the task's, at the time */
};

/* What is kept for each task. Zero it, and set `pid`. */
struct failure_task {
	pid_t pid;
	struct subjects subjects;
	uint64_t successes;
	VEC(struct failure_miss) misses;
	bool sweeping; /* its last call was a close() or an fcntl() of this descriptor */
	int swept_fd;
};

struct failures *failures_new(void);
void failures_free(struct failures *failures);

void failures_enter(struct failures *failures, struct failure_task *task,
		    const struct sys_regs *regs);
void failures_exit(struct failures *failures, struct failure_task *task,
		   const struct sys_regs *regs, struct sys_view *view);
/* The task has gone. `succeeded` if its process has too, with 0, and is not the launched one. */
void failures_end_task(struct failures *failures, struct failure_task *task, bool succeeded);
/* In the order of their last occurrence. Every task has been ended. */
void failures_print(struct failures *failures, struct output *out, uint64_t time);
