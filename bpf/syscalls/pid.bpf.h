/* The task that another means by a process id, found while the id still means it. */
#pragma once

#include "bpf/syscalls/task.bpf.h"
#include "bpf/syscalls/task_files.bpf.h"

#define XARRAY_SLOTS 64
#define XARRAY_DEPTH 4 /* for all ids below TARGET_PID_LIMIT */
#define XARRAY_NODE 2  /* in the two low bits of an entry */

struct CORE_TYPE xa_node {
	unsigned char shift;
	void *slots[1];
};

/* Where the task's own namespace comes among the numbers of a struct pid. */
static __always_inline __u32 task_level(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread_pid, level);
}

static __always_inline struct pid_namespace *task_namespace(struct task_struct *task)
{
	struct upid *own = pid_at_level(BPF_CORE_READ(task, thread_pid), task_level(task));

	return BPF_CORE_READ(own, ns);
}

/* The number that `task` has for `pid`; 0 if it cannot see it. */
static __always_inline __u32 pid_as_seen_by(struct pid *pid, struct task_struct *task)
{
	struct upid *upid = pid_at_level(pid, task_level(task));

	return task_level(task) <= BPF_CORE_READ(pid, level) &&
			       BPF_CORE_READ(upid, ns) == task_namespace(task) ?
		       BPF_CORE_READ(upid, nr) :
		       0;
}

/* `to->own` is 0 if there is none. Global, so that it is verified once. */
__noinline int describe_pid(struct captured_pid *to, __u64 task_address, __u32 number)
{
	struct task_struct *task = (void *)task_address;
	struct pid_namespace *namespace = task_namespace(task);
	__u64 entry = (__u64)BPF_CORE_READ(namespace, idr.idr_rt.xa_head);

	if (!to)
		return 0;
	for (int i = 0; i < XARRAY_DEPTH && (entry & 3) == XARRAY_NODE; i++) {
		struct xa_node *node = (void *)(entry - XARRAY_NODE);

		bpf_probe_read_kernel(&entry, sizeof(entry),
				      &node->slots[0] + (number >> BPF_CORE_READ(node, shift)) %
								XARRAY_SLOTS);
	}
	to->own = 0;
	if (!number || pid_as_seen_by((void *)entry, task) != number)
		return 0;
	to->own = target_config.pid_namespace ? target_number(entry, NUMBER_OF_PID) :
						BPF_CORE_READ((struct pid *)entry, numbers[0].nr);
	task = task_of_pid((void *)entry);
	bpf_probe_read_kernel(to->comm, sizeof(to->comm), task ? task->comm : NULL);
	return 0;
}
