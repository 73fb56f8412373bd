/* The threads that are there when tracing begins, and the calls that they are blocked in. */
#pragma once

#include "cmd/syscalls/bpf/tracker.h"

/* Once tracing is live: tell the tracker of the launched program, or of what -p names. */
void attach_launched(struct tracker *tracker, pid_t pid, uint64_t now);
void attach_named(struct tracker *tracker, const struct sys_settings *settings, pid_t named,
		  uint64_t now);
/* Of a cgroup and those below it, only blocked threads: the others make themselves known. */
void attach_cgroup(struct tracker *tracker, const struct sys_settings *settings, int cgroup_fd,
		   pid_t throttler, uint64_t now);
