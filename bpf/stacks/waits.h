/* What bpf/stacks/waits.bpf.h and cmd/stacks/weigh/waits.c share. Times are in ns. */
#pragma once

#include "bpf/stack/stackmap.h"
#include "core/arch/arch.h"

#define WAITS_THREADS_MAX (1 << 18)
#define WAITS_CONTEXTS_MAX 48
#define WAITS_NEVER (~0ULL)

/* Kernel code that runs only in one enum stack_context. */
struct context_code {
	__u64 start;
	__u32 size, context;
};

struct waits_config {
	__u64 min;    /* shorter waits are left out */
	__u64 cgroup; /* the id of the scope's, or 0 */
	__u32 states; /* a bit for each enum stack_state that is charged */
	__u32 context_count;
	struct context_code contexts[WAITS_CONTEXTS_MAX];
};

/* Threads are followed for longer than this, but only the time within it is charged. */
struct waits_window {
	__u64 start, end;
	__u64 settling; /* the iterator is to take what is due, and not only to name the stacks */
};

/* What the iterator writes of a thread. */
struct wait_record {
	__u64 stack;
	__u64 waited; /* and not yet charged, in `state` */
	__u64 unsampled;
	__u32 state;
	__u32 is_new; /* it was found waiting, so a stack is to be made of the rest */
	__u32 pid, tid;
	struct kregs user_regs; /* zero if it has no user stack */
	__u64 thread_pointer;
	union {
		struct stack_event event;
		char room[sizeof(struct stack_event) + STACK_DEPTH_MAX * sizeof(__u64)];
	};
};
