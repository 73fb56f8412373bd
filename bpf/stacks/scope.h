/* What bpf/stacks/scope.bpf.h and cmd/stacks/probe/user/scope.c share. */
#pragma once

#include <linux/types.h>

struct scope_config {
	__u64 cgroup;  /* its id, if the scope is no list of processes; else 0 */
	__u32 follows; /* children are in the scope */
	__u32 swaps;   /* the kernel may swap the inherited perf events of two tasks */
};

enum scope_change {
	SCOPE_ARRIVED, /* a process is in the scope, and has not inherited the probes */
	/* The rest only where events are swapped. */
	SCOPE_BORN,
	SCOPE_CLONED, /* born of a task with no event of its own, so that the two can be swapped */
	SCOPE_GONE,
};

struct scope_event {
	__u32 change;
	__u32 tid; /* 0 for a task that our namespace cannot see */
	__u64 time;
	__u64 dropped; /* events so far that found no room */
};
