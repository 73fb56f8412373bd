/* The memory cgroups behind an OOM kill: the victim's, and the one whose limit was reached. */
#pragma once

#include "bpf/lib/cgroup.bpf.h"

/* From a tracepoint's arguments up to the caller of out_of_memory(), with room to spare. */
#define OOM_SEARCH_WORDS 384

enum cgroup_subsys_id {
	memory_cgrp_id
};

enum oom_constraint {
	CONSTRAINT_MEMCG
};

struct CORE_TYPE oom_control {
	void *zonelist;
	struct mem_cgroup *memcg; /* which begins with its cgroup_subsys_state */
	struct task_struct *chosen;
	enum oom_constraint constraint;
};

static __always_inline struct cgroup_subsys_state *memory_state(struct cgroup_subsys_state **all)
{
	struct cgroup_subsys_state *memory = NULL;

	if (bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		bpf_probe_read_kernel(
			&memory, sizeof(memory),
			all + bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
	return memory;
}

static __always_inline struct cgroup *memory_cgroup(struct css_set *set)
{
	struct cgroup_subsys_state *memory = memory_state(&set->subsys[0]);

	return BPF_CORE_READ(memory, cgroup);
}

static __always_inline struct cgroup *cgroup_of_control(__u64 address)
{
	struct oom_control *control = (void *)address;
	struct cgroup_subsys_state *memory = (void *)BPF_CORE_READ(control, memcg);

	return BPF_CORE_READ(memory, cgroup);
}

/* Is there a cgroup's `struct oom_control`, with a victim chosen, at this address? */
__noinline int is_oom_control(__u64 address)
{
	struct oom_control *control = (void *)address;
	struct cgroup *cgroup;

	if (BPF_CORE_READ(control, constraint) !=
		    bpf_core_enum_value(enum oom_constraint, CONSTRAINT_MEMCG) ||
	    BPF_CORE_READ(control, zonelist) || !BPF_CORE_READ(control, chosen))
		return false;
	cgroup = cgroup_of_control(address);
	return cgroup && memory_state(&cgroup->subsys[0]) == (void *)BPF_CORE_READ(control, memcg);
}

/*
 * The cgroup for whose sake the current task is killing, or 0. No tracepoint names it, and not
 * every kernel has kprobes, but the killer has its `struct oom_control` on the stack, above `sp`.
 */
static __always_inline __u64 cgroup_out_of_memory(__u64 sp)
{
	for (int i = 0; i < OOM_SEARCH_WORDS; i++)
		if (is_oom_control(sp + 8 * i))
			return (__u64)cgroup_of_control(sp + 8 * i);
	return 0;
}
