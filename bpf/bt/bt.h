/* What bpf/bt/bt.bpf.c and cmd/bt/live/live.c share. */
#pragma once

#include <linux/types.h>

/* The iterator writes one for each task that our PID namespace can see. */
struct bt_task {
	__u64 addr;
	__u32 pid, tid;
	__u32 own_tid; /* in the initial namespace */
	__u32 unused;
};
