/* The cgroup of a task, for a kernel whose /sys is not at hand. */
#pragma once

#include "cmd/bt/kernel/tasks.h"

/* Append the id of each task in or below the v2 cgroup at `path`, as /proc/PID/cgroup spells it. */
void tasks_find_in_cgroup(const struct kernel *kernel, const ktaskvec *tasks, const char *path,
			  pidvec *tids);
