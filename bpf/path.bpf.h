/*
 * The absolute path of an open file or a dentry, spelled as /proc/PID/fd would.
 *
 * bpf_d_path() is not allowed in tracepoints, so this walks the dentries and mounts itself. It
 * takes no lock: a path read during a rename may be made of the old name and the new folder.
 */
#pragma once

#include "bpf/kernel.bpf.h"
#include "bpf/path.h"

#include <linux/limits.h>
#include <linux/magic.h>

/* Names and mount points together. */
#define PATH_DEPTH 256

#ifndef PID_FS_MAGIC
#define PID_FS_MAGIC 0x50494446
#endif

struct CORE_TYPE qstr {
	__u32 hash, len;
	const unsigned char *name;
};

struct CORE_TYPE hlist_bl_node {
	struct hlist_bl_node **pprev;
};

struct CORE_TYPE hlist_head {
	struct hlist_node *first;
};

struct CORE_TYPE hlist_node {
	struct hlist_node *next;
};

struct CORE_TYPE dentry_operations {
	void *d_dname;
};

struct CORE_TYPE super_block {
	__u32 s_dev;
	unsigned long s_magic;
	struct dentry *s_root;
};

struct CORE_TYPE inode {
	unsigned short i_mode;
	struct super_block *i_sb;
	unsigned long i_ino;
	__u32 i_rdev;
	void *i_private;
	unsigned int i_nlink;
	unsigned long dirtied_when;
	struct hlist_head i_dentry;
};

struct CORE_TYPE dentry {
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	const struct dentry_operations *d_op;
	struct super_block *d_sb;
	struct hlist_node d_alias;
	union CORE_TYPE {
		struct hlist_node d_alias;
	} d_u;
};

struct CORE_TYPE vfsmount {
	struct dentry *mnt_root;
};

struct CORE_TYPE mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct CORE_TYPE path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct CORE_TYPE file {
	struct path f_path;
	struct inode *f_inode;
};

struct CORE_TYPE proc_ns_operations {
	const char *name;
};

struct CORE_TYPE ns_common___path {
	const struct proc_ns_operations *ops;
};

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
	struct dentry *dentry, *parent;
	struct vfsmount *vfsmount;
	__u64 len, start;

	if (!walk)
		return false;
	dentry = (void *)walk->dentry;
	vfsmount = (void *)walk->vfsmount;
	if (walk->dentry == walk->root_dentry && walk->vfsmount == walk->root_vfsmount)
		return false;
	if (vfsmount && dentry == BPF_CORE_READ(vfsmount, mnt_root))
		return path_leave_mount(walk);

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

/* What the file system's d_dname() would print. */
static __always_inline long path_name_pseudo(struct path_walk *walk, struct dentry *dentry)
{
	struct inode *inode = BPF_CORE_READ(dentry, d_inode);
	const void *name = BPF_CORE_READ(dentry, d_name.name);
	__u64 number = BPF_CORE_READ(inode, i_ino);
	struct ns_common___path *namespace;

	switch (BPF_CORE_READ(dentry, d_sb, s_magic)) {
	case SOCKFS_MAGIC:
		return BPF_SNPRINTF(walk->text, PATH_MAX, "socket:[%lu]", number);
	case PIPEFS_MAGIC:
		return BPF_SNPRINTF(walk->text, PATH_MAX, "pipe:[%lu]", number);
	case ANON_INODE_FS_MAGIC:
		return BPF_SNPRINTF(walk->text, PATH_MAX, "anon_inode:%s", name);
	case PID_FS_MAGIC:
		return BPF_SNPRINTF(walk->text, PATH_MAX, "anon_inode:[pidfd]");
	case NSFS_MAGIC:
		namespace
		= BPF_CORE_READ(inode, i_private);
		name = BPF_CORE_READ(namespace, ops, name);
		return BPF_SNPRINTF(walk->text, PATH_MAX, "%s:[%lu]", name, number);
	case DMA_BUF_MAGIC:
		return BPF_SNPRINTF(walk->text, PATH_MAX, "/dmabuf:");
	default: /* memfd, shared memory, aio rings */
		walk->flags |= PATH_DELETED;
		return BPF_SNPRINTF(walk->text, PATH_MAX, "/%s", name);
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

static __always_inline int path_of(struct path_walk *walk, const struct path *path)
{
	return path_of_dentry(walk, (__u64)BPF_CORE_READ(path, dentry),
			      (__u64)BPF_CORE_READ(path, mnt));
}

static __always_inline int path_of_file(struct path_walk *walk, const struct file *file)
{
	return path_of(walk, &file->f_path);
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
