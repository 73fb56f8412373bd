/* Which tasks are traced: what bpf/lib/target.bpf.h and core/event/target.c share. */
#pragma once

#include "bpf/lib/preempt.h" /* for the skeletons: bpf/lib/target.bpf.h has its variables too */

#include <linux/types.h>

/* The kernel's PID_MAX_LIMIT. One bit per process id can neither fill up nor collide. */
#define TARGET_PID_LIMIT (4 << 20)

/* Fixed at load time, so that the verifier removes the tests that do not apply. */
struct target_config {
	__u32 pid_namespace; /* the inode of ours; 0 if it is the initial one */
	__u32 self;	     /* ktrace's own pid */
	__u32 launched;	     /* joins the set when it execs */
	__u8 by_pid, by_cgroup;
	__u8 follows; /* a child joins the set */
};

struct target_switch {
	__u32 enabled;
	__u32 left_out; /* a process of the set has had a child that did not join it */
};
