/* Preemptible tracepoints: what bpf/lib/preempt.bpf.h and core/event/tracepoint.c share. */
#pragma once

#include <linux/types.h>

/* How many relays stand between a tracepoint and its program. */
#define RELAYS 8
#define RELAY_BUCKET_BITS 13
/* The index of relay_pass_on() in `relay_targets`. */
#define RELAY_PASS_ON 0

/* What a relay's link tells it. */
union relay_cookie {
	__u64 word;
	struct {
		__u32 target; /* its index in `relay_targets` */
		__u8 rank;
		__u8 of_call, at_exit; /* the event is a system call's entry or exit; the latter */
		__u8 tag;	       /* for tracepoint_tag(), with relays or without */
	};
};

/*
 * Placeholders for what only the newest kernels have, which the loader replaces there. Elsewhere
 * they are dead code. Declared as externs, they would have libbpf parse all the kernel's types.
 */
enum preempt_placeholder {
	PLACEHOLDER_FIRST = 0x6b740000,
	PLACEHOLDER_PREEMPT_DISABLE = PLACEHOLDER_FIRST,
	PLACEHOLDER_PREEMPT_ENABLE,
	PLACEHOLDER_IRQ_SAVE,
	PLACEHOLDER_IRQ_RESTORE,
	PLACEHOLDER_TAIL_CALL,
	PLACEHOLDER_LAST = PLACEHOLDER_TAIL_CALL,
};

/* Fixed at load time. */
struct preempt_config {
	__u32 preemptible; /* a raw tracepoint's program can be preempted */
	__u32 by_perf;	   /* system calls are hooked through perf too */
	__u8 relayed[128]; /* for the loader: whether each index in `relay_targets` is in use */
};

struct preempt_counts {
	__s64 relayed;	     /* events that a later relay took in place of the first */
	__s64 caught[2];     /* entries and exits that perf skipped and the raw tracepoint took */
	__u64 blind_turns;   /* of a traced task on a CPU, in which neither of them may have run */
	__s64 nested_before; /* for the loader: other skips, from before tracing began */
};
