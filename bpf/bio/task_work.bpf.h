/*
 * Is the current thread running io_uring's task work? A linked, drained or retried request is
 * issued from there, in whatever code the thread is in when its turn comes. Nothing in the task or
 * in its registers tells that from its own call or fault, but its kernel stack does.
 */
#pragma once

#include "bpf/bio/kernel.bpf.h"
#include "bpf/stack/stackmap.h"

struct CORE_TYPE task_struct___uring {
	struct io_uring_task *io_uring;
};

struct kernel_trace {
	__u64 frames[STACK_DEPTH_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SCRATCH_SLOTS);
	__type(key, __u32);
	__type(value, struct kernel_trace);
} kernel_traces SEC(".maps");

/* What frame_runs_task_work() has found for each address, because naming one is slow. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, bool);
} known_frames SEC(".maps");

#define NAME_BEGINS(name, prefix) (!bpf_strncmp(name, sizeof(prefix) - 1, prefix))

/* True too if the frame cannot be named. */
__noinline int frame_runs_task_work(__u64 frame)
{
	const bool *known = bpf_map_lookup_elem(&known_frames, &frame);
	char name[24] = {};
	bool runs;

	if (known)
		return *known;
	if (bpf_snprintf(name, sizeof(name), "%ps", &frame, sizeof(frame)) < 0)
		return true;
	/* With IORING_SETUP_DEFER_TASKRUN the work is the ring's own, and runs in a wait for it. */
	runs = NAME_BEGINS(name, "task_work_run") || NAME_BEGINS(name, "io_run_local_work") ||
	       NAME_BEGINS(name, "__io_run_local_work");
	bpf_map_update_elem(&known_frames, &frame, &runs, BPF_ANY);
	return runs;
}

__noinline int trace_has_task_work(const struct kernel_trace *trace, __u64 depth)
{
	for (__u64 i = 0; trace && i < STACK_DEPTH_MAX && i < depth; i++)
		if (frame_runs_task_work(trace->frames[i]))
			return true;
	return false;
}

/*
 * Other task work, such as the last fput() of a file, runs at the end of the call that has queued
 * it. So only a thread that has used a ring pays for a kernel stack.
 */
static __always_inline bool may_be_in_uring_task_work(void *ctx, enum scratch_slot slot)
{
	struct task_struct___uring *task = (void *)bpf_get_current_task_btf();
	struct kernel_trace *trace;
	__u64 depth;
	long size;

	if (!bpf_core_field_exists(task->io_uring) || !task->io_uring)
		return false;
	trace = array_at(&kernel_traces, slot);
	size = trace ? bpf_get_stack(ctx, trace->frames, sizeof(trace->frames), 0) : 0;
	depth = (__u64)size / sizeof(trace->frames[0]);
	return size <= 0 || depth >= config.kernel_depth_max || trace_has_task_work(trace, depth);
}
