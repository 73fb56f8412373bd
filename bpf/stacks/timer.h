/* What bpf/stacks/timer.bpf.h and cmd/stacks/probe/timer.c share. */
#pragma once

#include <linux/types.h>

/*
 * The kernel stops a timer that has fired too often since the CPU's last tick, and an idle CPU may
 * have no ticks. So a timer that fires in the idle task cannot also be the one for the other tasks.
 */
enum timer_role {
	TIMER_BUSY, /* samples every task but the idle one */
	TIMER_IDLE, /* samples that one's softirqs, and shows that the CPU's timers are alive */
	TIMER_ROLES
};

/* Times are in ns. */
struct timer_config {
	__u64 period, tick;
	__u64 samples_idle;
	__u64 tag; /* in config2, which the kernel ignores: it tells our events from all else */
};

struct timer_cpu {
	__u64 beat;		      /* when TIMER_IDLE last fired */
	__u64 throttled[TIMER_ROLES]; /* since when, if that was at a sample which counted */
	__u64 unsampled;	      /* the sum of those spells */
	__u64 skipped;		      /* samples for which the kernel did not run our program */
	__u64 ran;		      /* it did, for the timer that is expiring */
} __attribute__((aligned(64)));
