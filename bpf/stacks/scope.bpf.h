/* Telling cmd/stacks/probe/user/scope.c of the tasks that inherit no user probes. */
#pragma once

#include "bpf/lib/cgroup.bpf.h"
#include "bpf/lib/target.bpf.h"
#include "bpf/stacks/scope.h"

const volatile struct scope_config scope_config SEC(".rodata.scope");
__u64 scope_dropped SEC(".data.scope");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} scope_events SEC(".maps");

struct CORE_TYPE perf_event_context___scope {
	void *parent_ctx;
};

struct CORE_TYPE task_struct___scope {
	struct perf_event_context___scope *perf_event_ctxp;
};

/* Before 6.2, hardware and software events have a context each. */
struct CORE_TYPE task_struct___two_contexts {
	struct perf_event_context___scope *perf_event_ctxp[2];
};

static __always_inline struct perf_event_context___scope *scope_context(void *task)
{
	struct task_struct___two_contexts *old = task;

	if (bpf_core_field_exists(old->perf_event_ctxp))
		return BPF_CORE_READ(old, perf_event_ctxp[1]);
	return BPF_CORE_READ((struct task_struct___scope *)task, perf_event_ctxp);
}

static __always_inline bool scope_has_cgroup(struct cgroup *cgroup)
{
	return cgroup_is_within(cgroup, scope_config.cgroup);
}

static __always_inline bool scope_has_current(void)
{
	__u32 pid = current_pid();

	if (scope_config.cgroup)
		return target_has_current();
	return target_has_pid(pid) || (pid && pid == target_config.launched);
}

static __always_inline void scope_report(enum scope_change change, struct task_struct *task)
{
	struct scope_event event = { change, task_tid(task), bpf_ktime_get_ns(), scope_dropped };

	if (bpf_ringbuf_output(&scope_events, &event, sizeof(event), 0))
		__sync_fetch_and_add(&scope_dropped, 1);
}

TRACEPOINT_PROG("?raw_tp", scope_fork, struct task_struct *parent, struct task_struct *child)
{
	bool thread = BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid);
	struct perf_event_context___scope *context;

	if (scope_config.cgroup ? !scope_has_cgroup(BPF_CORE_READ(child, cgroups, dfl_cgrp)) :
				  !scope_has_current() || !(thread || scope_config.follows))
		return 0;
	context = scope_context(child);
	if (!context || !scope_has_current())
		scope_report(SCOPE_ARRIVED, child);
	else if (scope_config.swaps)
		scope_report(BPF_CORE_READ(context, parent_ctx) ? SCOPE_CLONED : SCOPE_BORN, child);
	return 0;
}

/* A task loses its perf events when it runs a set-id program. */
TRACEPOINT_PROG("?raw_tp", scope_exec, struct task_struct *task)
{
	if (scope_has_current() && !scope_context(task))
		scope_report(SCOPE_ARRIVED, task);
	return 0;
}

TRACEPOINT_PROG("?raw_tp", scope_move, struct cgroup *to, const char *path,
		struct task_struct *task)
{
	if (to == BPF_CORE_READ(task, cgroups, dfl_cgrp) && scope_has_cgroup(to))
		scope_report(SCOPE_ARRIVED, task);
	return 0;
}

TRACEPOINT_PROG("?raw_tp", scope_exit, struct task_struct *task)
{
	if (scope_has_current())
		scope_report(SCOPE_GONE, task);
	return 0;
}
