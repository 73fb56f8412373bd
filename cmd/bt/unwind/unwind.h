/* A task's back trace from the kernel's memory. */
#pragma once

#include "cmd/bt/unwind/backtrace.h"

#define FRAMES_MAX 1024

enum unwind_method {
	METHOD_AUTO, /* ORC or frame pointers, and then the call check where those stop */
	METHOD_SCAN, /* the call check alone */
};

struct unwind_options {
	enum unwind_method method;
	bool list_dropped;
};

/* Fill a cleared trace of `trace->task`. `regs` is NULL unless the task was on a CPU. */
void unwind_task(struct kernel *kernel, const struct kregs *regs,
		 const struct unwind_options *options, struct backtrace *trace);

/* Between the processor's unwind.c and scan.c. */

/* Go on from the last frame by the call check. Sets `incomplete` short of the bottom. */
void scan_stack(struct kernel *kernel, bool use_orc, struct backtrace *trace);
void scan_dropped(struct kernel *kernel, struct backtrace *trace);
bool frame_is_bottom(const struct kernel *kernel, const struct ktask *task,
		     const struct kframe *frame);

static inline bool task_stack_has(const struct kernel *kernel, const struct ktask *task,
				  uint64_t addr)
{
	return addr - task->stack < kernel->stack_size;
}

/* The frame that was interrupted, with `regs` saved at `saved_at` (0 if they were not). */
struct kframe kframe_of_regs(struct kernel *kernel, const struct kregs *regs, uint64_t saved_at);
