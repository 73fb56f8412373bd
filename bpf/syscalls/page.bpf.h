/* What is to be said of an address that cannot be read. BPF cannot fault a page in. */
#pragma once

#include "bpf/syscalls/file.bpf.h"
#include "core/arch/arch.h"

#define VM_READ_OR_WRITE 0x3
/* Of FUSE, but not of virtiofs, which only root can mount. */
#define FS_HAS_SUBTYPE 0x4
/* From 6.13 the highest bit of a change time's nanoseconds is a flag. */
#define NANOSECONDS_MASK 0x7fffffff

struct area {
	__u64 flags, file, end, offset; /* the last is the file's at address 0 */
};

/* A mapping that has had no page copied on a write shows only what its file holds. */
static long note_area(struct task_struct *task, struct vm_area_struct *vma, struct area *area)
{
	area->flags = BPF_CORE_READ(vma, vm_flags);
	area->file = BPF_CORE_READ(vma, anon_vma) ? 0 : (__u64)BPF_CORE_READ(vma, vm_file);
	area->end = BPF_CORE_READ(vma, vm_end);
	area->offset =
		BPF_CORE_READ(vma, vm_pgoff) * arch_page_size() - BPF_CORE_READ(vma, vm_start);
	return 0;
}

static __always_inline __u64 change_time(struct inode *inode)
{
	struct timespec64 *time;

	if (bpf_core_field_exists(inode->i_ctime_sec))
		return BPF_CORE_READ(inode, i_ctime_sec) * 1000000000 +
		       (BPF_CORE_READ(inode, i_ctime_nsec) & NANOSECONDS_MASK);
	time = bpf_core_field_exists(inode->__i_ctime) ? &inode->__i_ctime : &inode->i_ctime;
	return BPF_CORE_READ(time, tv_sec) * 1000000000 + BPF_CORE_READ(time, tv_nsec);
}

static __always_inline void put_backing(struct workspace *space, __u64 address,
					const struct area *area)
{
	struct file *file = (void *)area->file;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct super_block *system = BPF_CORE_READ(inode, i_sb);
	struct chunk *chunk = chunk_begin(&space->capture);
	struct captured_backing *to;

	if (!chunk || BPF_CORE_READ(inode, i_writecount.counter) > 0)
		return;
	/* A user's daemon could give its file the name, inode and time of any other. */
	if (BPF_CORE_READ(system, s_type, fs_flags) & FS_HAS_SUBTYPE)
		return;
	to = (void *)(chunk + 1);
	to->end = area->end + (address - arch_untagged(address));
	to->offset = area->offset + arch_untagged(address);
	to->inode = BPF_CORE_READ(inode, i_ino);
	to->changed = change_time((void *)inode);
	to->time = bpf_ktime_get_ns();
	chunk_end(&space->capture, chunk, CHUNK_BACKING, address,
		  sizeof(*to) + format_path(space, &file->f_path, to + 1));
}

/* Returns whether the address is bad. Global, so that it is verified once. */
__noinline int capture_absent_page(struct workspace *space, __u64 address)
{
	struct area area = {};
	long err;

	if (!space || !address_is_users(address))
		return true;
	err = bpf_find_vma(bpf_get_current_task_btf(), arch_untagged(address), note_area, &area, 0);
	if (err || !(area.flags & VM_READ_OR_WRITE))
		return !err || err == -ENOENT;
	/* Most calls fault their pages in, so the file is named only if this one has not. */
	if (area.file && space->capture.head.event.flags & SYS_AGAIN)
		put_backing(space, address, &area);
	return false;
}
