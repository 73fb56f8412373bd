/* Where a running task is, from one tick of a timer. The task is not stopped. */
#pragma once

#include "cmd/bt/kernel/processor.h"
#include "core/base/mem.h"

#include <stdbool.h>

#define SAMPLE_FRAMES_MAX 256
#define SAMPLE_STACK_MAX (48 << 10)

struct sample {
	size_t count; /* 0 if it was in user mode */
	uint64_t addrs[SAMPLE_FRAMES_MAX];
	bool has_user_regs;
	union regs user_regs;
	union regs regs; /* at the first of `addrs` */
	/* The user stack as it was then. */
	struct mem stack;
	size_t stack_size;
	char stack_bytes[SAMPLE_STACK_MAX];
};

/*
 * `program`, unless 0, is a BPF program to run in the same instant. -ETIMEDOUT if the task did not
 * run for long enough. The caller frees the result. Does not log.
 */
int sample_task(pid_t tid, int program, struct sample **sample);
