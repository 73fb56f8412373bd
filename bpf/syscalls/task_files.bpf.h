/* The files and folders that any task has open, and the task that a struct pid stands for. */
#pragma once

#include "bpf/lib/dentry.bpf.h"
#include "bpf/lib/kernel.bpf.h"

struct CORE_TYPE fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct CORE_TYPE files_struct {
	struct fdtable *fdt;
};

struct CORE_TYPE fs_struct {
	struct path root, pwd;
};

/* NULL once it has gone: a group or a session can outlive the process that it is named after. */
static __always_inline struct task_struct *task_of_pid(struct pid *pid)
{
	void *link = BPF_CORE_READ((struct pid *)pid, tasks[0].first);

	return link ? link - bpf_core_field_offset(struct task_struct, pid_links) : NULL;
}

static __always_inline struct file *task_file(struct task_struct *task, unsigned int fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static __always_inline struct file *task_program(struct task_struct *task)
{
	return BPF_CORE_READ(task, mm, exe_file);
}

static __always_inline const struct path *task_directory(struct task_struct *task, bool root)
{
	struct fs_struct *fs = BPF_CORE_READ(task, fs);

	return root ? &fs->root : &fs->pwd;
}
