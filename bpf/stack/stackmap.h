/* The stack map: what bpf/stack/stackmap.bpf.h and core/stack/stackmap.c share. */
#pragma once

#include "bpf/lib/stream.h"

/* The kernel's own limit on a call chain, kernel.perf_event_max_stack, unless it was changed. */
#define STACK_DEPTH_MAX 127

/* How many stacks the first table of counts holds. */
#define STACKMAP_FIRST_SIZE 16384

/* How many runs of a uprobe's program can be preempted at once before 7.0, beyond 3 a CPU. */
#define STACK_SPARE_SLOTS 128

/* In the event's `flags`. */
#define STACK_KERNEL_FAILED 0x1 /* the kernel would not give its stack */
#define STACK_HELD 0x2		/* it is no hit: charges will name this stack by its id */

/* The `kind` of a struct stack_charge. */
#define STACK_CHARGE_KIND 0xfffc

/* Where a program runs, which says what its context is and what lies on top of the stack. */
enum probe_hook {
	HOOK_KPROBE,	 /* the registers at a kernel function's entry */
	HOOK_FENTRY,	 /* no registers; the program and its trampoline are on the stack */
	HOOK_TRACEPOINT, /* no registers; the program and the tracepoint's glue are */
	HOOK_UPROBE,	 /* the user registers */
	HOOK_TIMER,	 /* a perf event's context, in either mode */
	/* These hold a stack of some other task. */
	HOOK_ASLEEP,	/* as it lay when tracing began */
	HOOK_UNBORN,	/* none, since it has yet to run */
	HOOK_UNSAMPLED, /* none, for the time that it ran after its last sample */
};

/*
 * What a weight was spent in: the state of a thread, that of the process which has a block, or the
 * direction of an I/O.
 */
enum stack_state {
	STATE_NONE,
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_SLEEPING,
	STATE_IO,
	STATE_BLOCKED, /* uninterruptibly, but not for I/O */
	STATE_STOPPED,
	STATE_LIVE,
	STATE_EXITED,
	STATE_READ,
	STATE_WRITTEN,
	STATE_COUNT
};

/* What a waker was running as. */
enum stack_context {
	CONTEXT_TASK,
	CONTEXT_SOFTIRQ, /* on top of the task, which had let softirqs in again */
	CONTEXT_INTERRUPT,
	CONTEXT_TIMER,
};

/* A value in the table. */
struct stack_total {
	__u64 count, weight;
};

struct stack_config {
	__u8 kernel, user; /* take that half */
	__u8 at_entry;	   /* user probes are on the first instructions of functions */
	__u8 per_process, per_thread;
	__u8 by_cpu;
	__u32 cpu;
};

/* One hit on a stack that the table does not hold. The event's `kind` is an enum probe_hook. */
struct stack_event {
	struct event event;
	__u64 id; /* a hash of all that follows */
	/* At a kprobe, the return address on top of the stack, which frame pointers skip. */
	__u64 caller;
	__u64 user; /* the id of the user half */
	__u32 pid, tid, kernel_depth, context;
	char comm[COMM_SIZE];
	__u64 frames[]; /* the kernel's, leaf first */
};

/* The first weight of a kind that the table does not hold. */
struct stack_charge {
	struct event event;
	__u64 id;	    /* a hash of the next three */
	__u64 stack, waker; /* the ids of held stacks; 0 for no waker */
	__u64 state;
	struct stack_total total;
};
