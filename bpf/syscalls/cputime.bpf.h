/* How much of a call's time the task spent on a CPU, for -c. */
#pragma once

#include "bpf/syscalls/task.bpf.h"

static __always_inline void cpu_mark_set(struct cpu_mark *mark, struct task_struct *task)
{
	mark->switches = task->nvcsw + task->nivcsw;
	mark->runtime = task->se.sum_exec_runtime;
	mark->updated = task->se.exec_start;
	mark->cpu = bpf_get_smp_processor_id();
}

/*
 * How much of the `wall` ns since `then` the task has run. The scheduler adds to a task's runtime
 * only now and then, so the rest is taken from when it last did; but each CPU has its own clock
 * for that, and after a move only the runtime is of use.
 */
static __always_inline __u64 cpu_time_since(const struct cpu_mark *then, struct task_struct *task,
					    __u64 wall)
{
	struct cpu_mark now;
	__s64 time;

	cpu_mark_set(&now, task);
	if (now.switches == then->switches)
		return wall;
	time = now.runtime - then->runtime;
	if (now.cpu == then->cpu)
		time += wall - (now.updated - then->updated);
	return time < 0 ? 0 : (__u64)time < wall ? time : wall;
}
