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
