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
