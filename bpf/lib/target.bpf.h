/* Selecting tasks in the kernel, and numbering them as ktrace's own PID namespace does. */
#pragma once

#include "bpf/lib/preempt.bpf.h"
#include "bpf/lib/target.h"

#define PID_NAMESPACE_DEPTH 33

const volatile struct target_config target_config SEC(".rodata.target");
volatile struct target_switch target_switch SEC(".data.target");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} target_pids SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} target_cgroup SEC(".maps");

static __always_inline struct upid *pid_at_level(struct pid *pid, __u32 level)
{
	return (void *)&pid->numbers[0] + level * bpf_core_type_size(struct upid);
}

/* What an address is that of: a struct pid, or a task. The verifier refuses a typed pointer. */
enum number_of {
	NUMBER_OF_PID,
	NUMBER_OF_THREAD,
	NUMBER_OF_PROCESS,
};

/* A global function is verified once, however many callers it has. */
__noinline int target_number(__u64 address, enum number_of what)
{
	struct task_struct *task = (struct task_struct *)address;
	struct pid *pid;
	__u32 depth;

	/* Old verifiers check this function even where nothing reaches it: spare them the loop. */
	if (!target_config.pid_namespace)
		return 0;
	if (what == NUMBER_OF_PROCESS)
		task = BPF_CORE_READ(task, group_leader);
	pid = what == NUMBER_OF_PID ? (struct pid *)address : BPF_CORE_READ(task, thread_pid);
	depth = BPF_CORE_READ(pid, level);
	for (__u32 level = 1; level < PID_NAMESPACE_DEPTH && level <= depth; level++) {
		struct upid *upid = pid_at_level(pid, level);

		if (BPF_CORE_READ(upid, ns, ns.inum) == target_config.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

/* Thread and process ids are 0 for a task that our namespace cannot see. */
static __always_inline __u32 task_tid(struct task_struct *task)
{
	if (!target_config.pid_namespace)
		return BPF_CORE_READ(task, pid);
	return target_number((__u64)BPF_CORE_READ(task, thread_pid), NUMBER_OF_PID);
}

static __always_inline __u32 task_pid(struct task_struct *task)
{
	if (!target_config.pid_namespace)
		return BPF_CORE_READ(task, tgid);
	return target_number((__u64)BPF_CORE_READ(task, group_leader, thread_pid), NUMBER_OF_PID);
}

static __always_inline __u32 current_tid(void)
{
	if (!target_config.pid_namespace)
		return bpf_get_current_pid_tgid();
	return target_number(bpf_get_current_task(), NUMBER_OF_THREAD);
}

static __always_inline __u32 current_pid(void)
{
	if (!target_config.pid_namespace)
		return bpf_get_current_pid_tgid() >> 32;
	return target_number(bpf_get_current_task(), NUMBER_OF_PROCESS);
}

static __always_inline bool target_has_pid(__u32 pid)
{
	__u64 *word = array_at(&target_pids, pid / 64);

	return word && *word >> pid % 64 & 1;
}

static __always_inline bool target_enabled(void)
{
	return target_switch.enabled;
}

/* Is the current task in the scope, whether or not tracing is on? */
static __always_inline bool target_has_current(void)
{
	if (target_config.by_pid && !target_has_pid(current_pid()))
		return false;
	return !target_config.by_cgroup || bpf_current_task_under_cgroup(&target_cgroup, 0) == 1;
}

/* The test that most probes begin with. */
static __always_inline bool target_wants_current(void)
{
	return target_has_current() && target_enabled();
}

/* Only the task that owns a pid changes its bit, so an addition serves as an atomic OR. */
static __always_inline void target_set_pid(__u32 pid, bool wanted)
{
	__u64 *word = array_at(&target_pids, pid / 64), bit = 1ULL << pid % 64;

	if (word && pid && !!(*word & bit) != wanted)
		__sync_fetch_and_add(word, wanted ? bit : -bit);
}

/*
 * Runs before the child does. An untraced parent's child has its bit cleared, which is what
 * keeps a reused pid out of the set.
 */
TRACEPOINT_PROG("raw_tp/sched_process_fork", target_fork, struct task_struct *parent,
		struct task_struct *child)
{
	bool is_traced = target_has_pid(current_pid());

	if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid))
		return 0;
	target_set_pid(task_pid(child), is_traced && target_config.follows);
	if (is_traced && !target_config.follows)
		target_switch.left_out = true;
	return 0;
}

/* What the launched process does before its exec is ktrace's doing, not the program's. */
TRACEPOINT_PROG("raw_tp/sched_process_exec", target_exec)
{
	if (current_pid() == target_config.launched)
		target_set_pid(target_config.launched, true);
	return 0;
}
