#include "cmd/bt/kernel/cgroup.h"

#include <limits.h>

#define DEPTH_MAX 256

struct cgroup_layout {
	long set, cgroup, node, parent, name;
};

/* The names from the root down to `node` use up `path`. */
static bool is_below(struct mem *mem, const struct cgroup_layout *at, uint64_t node,
		     const char *path)
{
	uint64_t nodes[DEPTH_MAX], parent;
	char name[NAME_MAX + 1];
	size_t depth = 0;

	for (; depth < DEPTH_MAX && (parent = peek(mem, node + at->parent)); node = parent)
		nodes[depth++] = node;
	while (*(path += strspn(path, "/"))) {
		const size_t length = strcspn(path, "/");

		if (!depth)
			return false;
		peek_string(mem, peek(mem, nodes[--depth] + at->name), name, sizeof(name));
		if (strlen(name) != length || memcmp(name, path, length) != 0)
			return false;
		path += length;
	}
	return true;
}

void tasks_find_in_cgroup(const struct kernel *kernel, const ktaskvec *tasks, const char *path,
			  pidvec *tids)
{
	struct ktypes *types = kernel->types;
	struct mem *mem = kernel->data;
	const struct cgroup_layout at = {
		.set = ktypes_offset(types, "task_struct", "cgroups"),
		.cgroup = ktypes_offset(types, "css_set", "dfl_cgrp"),
		.node = ktypes_offset(types, "cgroup", "kn"),
		/* Renamed in 6.15. */
		.parent = MAX(ktypes_offset(types, "kernfs_node", "parent"),
			      ktypes_offset(types, "kernfs_node", "__parent")),
		.name = ktypes_offset(types, "kernfs_node", "name"),
	};

	if ((at.set | at.cgroup | at.node | at.parent | at.name) < 0)
		return;
	vec_for_each(task, tasks) {
		const uint64_t cgroup = peek(mem, peek(mem, task->addr + at.set) + at.cgroup);

		if (is_below(mem, &at, peek(mem, cgroup + at.node), path))
			vec_push(tids, task->tid);
	}
}
