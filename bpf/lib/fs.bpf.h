/* The kernel's types for files, their names and their mappings. */
#pragma once

#include "bpf/lib/kernel.bpf.h"

struct CORE_TYPE qstr {
	__u32 hash, len;
	const unsigned char *name;
};

struct CORE_TYPE hlist_bl_node {
	struct hlist_bl_node **pprev;
};

struct CORE_TYPE dentry_operations {
	void *d_dname, *d_hash;
};

struct CORE_TYPE file_system_type {
	int fs_flags;
};

struct CORE_TYPE timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct CORE_TYPE super_block {
	struct file_system_type *s_type;
	void *s_fs_info;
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
	atomic_t i_dio_count, i_writecount;
	char *i_link;
	__s64 i_size;
	__u32 i_generation;
	/* The three ways to keep the times: from 6.11, from 6.6 or 6.7, and before. */
	__s64 i_ctime_sec, i_mtime_sec;
	__u32 i_ctime_nsec, i_mtime_nsec;
	struct timespec64 __i_ctime, __i_mtime, i_ctime, i_mtime;
	struct hlist_head i_dentry;
};

struct CORE_TYPE dentry {
	unsigned int d_flags;
	unsigned long d_seed;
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
	struct list_head mnt_mounts, mnt_child;
};

struct CORE_TYPE path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct CORE_TYPE file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_mode;
	void *private_data;
};

struct CORE_TYPE vm_area_struct {
	unsigned long vm_start, vm_end, vm_pgoff, vm_flags;
	struct mm_struct *vm_mm;
	struct file *vm_file;
	void *anon_vma;
};
