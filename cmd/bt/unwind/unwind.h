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
static inline void unwind_task(struct kernel *kernel, const union regs *regs,
			       const struct unwind_options *options, struct backtrace *trace)
{
	trace->processor = kernel->processor;
	if (regs || (trace->task.state != 'Z' && trace->task.state != 'X'))
		kernel->processor->unwind(kernel, regs, options, trace);
}

static inline bool task_stack_has(const struct kernel *kernel, const struct ktask *task,
				  uint64_t addr)
{
	return addr - task->stack < kernel->stack_size;
}
