/*
 * Spelling a path backwards, a name at a time, within one file system. bpf/lib/path.bpf.h adds
 * mounts and pseudo files, which a program that has no use for them should not have to load.
 */
#pragma once

#include "bpf/lib/dentry.h"
#include "bpf/lib/fs.bpf.h"

#include <linux/limits.h>

/* Too big for the stack: keep it in a map. Its kernel pointers are plain numbers. */
struct path_walk {
	/* Set by a caller that wants paths to start at some root. 0 is the mount namespace's. */
	__u64 root_dentry, root_vfsmount;
	/* The result is the `size` bytes at `text + start`, with no NUL. See path_copy(). */
	__u32 start, size;
	__u32 flags; /* enum path_flags */
	__u64 dentry, vfsmount;
	char text[PATH_MAX + NAME_MAX + 1];
};

/* Put the name of `walk->dentry` in front, and go to its parent. Returns whether there is more. */
static __always_inline bool path_prepend(struct path_walk *walk)
{
	struct dentry *dentry = (void *)walk->dentry, *parent;
	__u64 len, start;

	parent = BPF_CORE_READ(dentry, d_parent);
	if (parent == dentry) {
		/* A file opened by its handle may not be connected to the tree. */
		walk->flags |=
			dentry == BPF_CORE_READ(dentry, d_sb, s_root) ? PATH_NO_MOUNT : PATH_CUT;
		return false;
	}
	len = BPF_CORE_READ(dentry, d_name.len);
	start = walk->start - len - 1;
	barrier_var(len);
	barrier_var(start);
	if (!parent || len > NAME_MAX || start >= PATH_MAX ||
	    bpf_probe_read_kernel(walk->text + start + 1, len,
				  BPF_CORE_READ(dentry, d_name.name))) {
		walk->flags |= PATH_CUT;
		return false;
	}
	walk->text[start] = '/';
	walk->start = start;
	walk->dentry = (__u64)parent;
	return true;
}

/*
 * Copy the path out, or else its last `room` bytes, which sets PATH_CUT. `room` is a constant.
 * Returns how many bytes were copied.
 */
static __always_inline __u32 path_copy(struct path_walk *walk, void *to, __u32 room)
{
	__u64 size = walk->size, end = walk->start + size;

	barrier_var(size);
	if (size > room) {
		size = room;
		walk->flags |= PATH_CUT;
	}
	bpf_probe_read_kernel(to, size, walk->text + ((end - size) & (PATH_MAX - 1)));
	return size;
}
