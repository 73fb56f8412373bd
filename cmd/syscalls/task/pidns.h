/* Translating the ids that a task in another PID namespace uses. */
#pragma once

#include "cmd/syscalls/task/view.h"

#include <sys/types.h>

/* Zero is empty. */
struct pid_cache {
	pid_t found[256];
};

/* The task, group or session that `tid` knows as `pid`, as /proc has it now. False if none. */
bool pidns_describe(struct pid_cache *cache, pid_t tid, pid_t pid, struct pidinfo *info);
