/*
 * The absolute path of an open file or a dentry, spelled as /proc/PID/fd would.
 *
 * bpf_d_path() is not allowed in tracepoints, so this walks the dentries and mounts itself. It
 * takes no lock: a path read during a rename may be made of the old name and the new folder.
 */
#pragma once

#include "bpf/lib/dentry.bpf.h"

#include <linux/magic.h>

/* Names and mount points together. */
#define PATH_DEPTH 256

#ifndef PID_FS_MAGIC
#define PID_FS_MAGIC 0x50494446
#endif

struct CORE_TYPE proc_ns_operations {
	const char *name;
};

struct CORE_TYPE ns_common___path {
	const struct proc_ns_operations *ops;
};

static __always_inline bool path_leave_mount(struct path_walk *walk)
{
	__u64 offset = bpf_core_field_offset(struct mount, mnt);
	struct mount *mount = (void *)(walk->vfsmount - offset);
	struct mount *parent = BPF_CORE_READ(mount, mnt_parent);

	walk->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
	walk->vfsmount = (__u64)parent + offset;
	return parent && parent != mount;
}

/* Go up one level. Returns whether there is more. Global, so that it is verified only once. */
__noinline int path_step(struct path_walk *walk)
{
	struct vfsmount *vfsmount;
	struct dentry *dentry;

	if (!walk)
		return false;
	dentry = (void *)walk->dentry;
	vfsmount = (void *)walk->vfsmount;
	if (walk->dentry == walk->root_dentry && walk->vfsmount == walk->root_vfsmount)
		return false;
	if (vfsmount && dentry == BPF_CORE_READ(vfsmount, mnt_root))
		return path_leave_mount(walk);
	return path_prepend(walk);
}

/*
 * A BPF_SNPRINTF() that clang cannot merge with another into one call whose format varies. The
 * verifier of 7.3 gets through such a call only by starting the whole program twice more.
 */
#define print_apart(...)                                  \
	({                                                \
		long printed = BPF_SNPRINTF(__VA_ARGS__); \
		barrier_var(printed);                     \
		printed;                                  \
	})

/* What the file system's d_dname() would print. */
static __always_inline long path_name_pseudo(struct path_walk *walk, struct dentry *dentry)
{
	struct inode *inode = BPF_CORE_READ(dentry, d_inode);
	const void *name = BPF_CORE_READ(dentry, d_name.name);
	__u64 number = BPF_CORE_READ(inode, i_ino);
	struct ns_common___path *ns;

	switch (BPF_CORE_READ(dentry, d_sb, s_magic)) {
	case SOCKFS_MAGIC:
		return print_apart(walk->text, PATH_MAX, "socket:[%lu]", number);
	case PIPEFS_MAGIC:
		return print_apart(walk->text, PATH_MAX, "pipe:[%lu]", number);
	case ANON_INODE_FS_MAGIC:
		return print_apart(walk->text, PATH_MAX, "anon_inode:%s", name);
	case PID_FS_MAGIC:
		return print_apart(walk->text, PATH_MAX, "anon_inode:[pidfd]");
	case NSFS_MAGIC:
		ns = BPF_CORE_READ(inode, i_private);
		name = BPF_CORE_READ(ns, ops, name);
		return print_apart(walk->text, PATH_MAX, "%s:[%lu]", name, number);
	case DMA_BUF_MAGIC:
		return print_apart(walk->text, PATH_MAX, "/dmabuf:");
	default: /* memfd, shared memory, aio rings */
		walk->flags |= PATH_DELETED;
		return print_apart(walk->text, PATH_MAX, "/%s", name);
	}
}

/*
 * Fill in `walk` from the addresses of a struct dentry and of a struct vfsmount, which may be 0.
 * Returns the size of the path, or 0 if there is none.
 */
__noinline int path_of_dentry(struct path_walk *walk, __u64 dentry_address, __u64 vfsmount_address)
{
	struct vfsmount *vfsmount = (void *)vfsmount_address;
	struct dentry *dentry = (void *)dentry_address, *parent = BPF_CORE_READ(dentry, d_parent);
	int depth;

	if (!walk)
		return 0;
	walk->start = walk->size = walk->flags = 0;
	if (!parent)
		return 0;
	if (BPF_CORE_READ(dentry, d_op, d_dname) &&
	    (parent != dentry || dentry != BPF_CORE_READ(vfsmount, mnt_root))) {
		long size;

		walk->flags = PATH_PSEUDO;
		size = path_name_pseudo(walk, dentry);
		walk->size = size > 0 ? size - 1 : 0;
		return walk->size;
	}

	if (parent != dentry && !BPF_CORE_READ(dentry, d_hash.pprev))
		walk->flags = PATH_DELETED;
	walk->dentry = dentry_address;
	walk->vfsmount = vfsmount_address;
	walk->start = PATH_MAX;
	for (depth = 0; depth < PATH_DEPTH && path_step(walk); depth++)
		;
	if (depth == PATH_DEPTH)
		walk->flags |= PATH_CUT;
	if (walk->start == PATH_MAX) {
		walk->text[PATH_MAX - 1] = '/';
		walk->start = PATH_MAX - 1;
	}
	walk->size = PATH_MAX - walk->start;
	return walk->size;
}
