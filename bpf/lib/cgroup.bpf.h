/* The kernel's types of cgroups. */
#pragma once

#include "bpf/lib/kernel.bpf.h"

struct CORE_TYPE kernfs_node {
	const char *name;
	__u64 id;
};

struct CORE_TYPE cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct CORE_TYPE cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_subsys_state *subsys[1];
};

struct CORE_TYPE css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

#define CGROUP_DEPTH_MAX 64

/* Is it the cgroup with this id, or one below that? */
static __always_inline bool cgroup_is_within(struct cgroup *cgroup, __u64 id)
{
	for (int depth = 0; cgroup && depth < CGROUP_DEPTH_MAX; depth++) {
		if (BPF_CORE_READ(cgroup, kn, id) == id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}
