/* What bpf/stacks/probe.bpf.h and the kinds of probe in cmd/stacks/probe share. */
#pragma once

#include <linux/types.h>

/* An fentry program is tied to its function when it loads, so the object has this many. */
#define PROBE_FENTRY_MAX 64

#define PROBE_PHASES 2 /* entry and exit */
#define PROBE_SYSCALLS 512

struct probe_filter {
	__u8 wanted[PROBE_PHASES][PROBE_SYSCALLS];
};

/* A file whose semaphores the kernel misplaces is starting up at `start` in a thread. */
struct semaphore_call {
	__u64 start;
	__u32 tid, file;
};

/* Where a program runs, which says what its context is and what lies on top of the stack. */
enum probe_hook {
	HOOK_KPROBE,	 /* the registers at a kernel function's entry */
	HOOK_FENTRY,	 /* no registers; the program and its trampoline are on the stack */
	HOOK_TRACEPOINT, /* no registers; the program and the tracepoint's glue are */
	HOOK_UPROBE,	 /* the user registers */
	HOOK_TIMER,	 /* a perf event's context, in either mode */
};
