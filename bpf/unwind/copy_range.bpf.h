/* Which ranges of memory a copy takes in: the part in use of each of a thread's stacks. */
#pragma once

#include "bpf/unwind/walk.bpf.h"

static __always_inline struct unwind_copy *copy_of(struct walk *walk)
{
	__u64 count = walk->event.frame_count;

	barrier_var(count);
	if (count > UNWIND_MAX_FRAMES)
		count = UNWIND_MAX_FRAMES;
	return (void *)&walk->event.frames[count];
}

static __always_inline struct unwind_range *copy_range_at(struct walk *walk, __u64 which)
{
	return &copy_of(walk)->ranges[which % UNWIND_RANGES];
}

/* Does it point into a range? That of the goroutine will begin at the lowest pointer into it. */
__noinline int copy_points_to_stack(struct walk *walk, __u64 value)
{
	const struct unwind_range *ranges;

	if (!walk)
		return false;
	ranges = copy_of(walk)->ranges;
	if (value >= walk->go_stacks.goroutine.low && value < walk->goroutine_start) {
		walk->goroutine_start = value;
		return true;
	}
	for (int which = 0; which < UNWIND_RANGES; which++)
		if (value - ranges[which].start <= ranges[which].size)
			return true;
	return false;
}

/* No stack reaches past the top of another. */
static __always_inline __u64 size_below(__u64 top, __u64 sp, __u64 size)
{
	return top - sp < size ? top - sp : size;
}

/* The part in use of the stack that `sp` is on. */
__noinline int copy_bound(struct walk *walk, __u32 which, __u64 sp, __u64 below)
{
	struct task_struct *task = current_task();
	/* Where the main stack, a thread's stack and the signal stack each end. */
	__u64 tops[] = { BPF_CORE_READ(task, mm, start_stack), task_thread_pointer(task),
			 BPF_CORE_READ(task, sas_ss_sp) + BPF_CORE_READ(task, sas_ss_size) };
	struct region *region;
	__u64 span = UNWIND_COPY_SPAN, size;

	if (!walk)
		return 0;
	region = region_at(&walk->regions, sp);
	if (!region->readable || sp - region->start <= UNWIND_RED_ZONE)
		span = UNWIND_OVERFLOW_SPAN;
	/* After an overflow, the stack is the next mapping, beyond a gap, a guard page or both. */
	for (int i = 0; i < 2 && !region->readable; i++)
		region = region_at(&walk->regions, region->start + region->size);
	size = region->start + region->size - sp;
	for (int i = 0; i < 3; i++)
		size = size_below(tops[i], sp, size);
	size = size_below(walk->go_stacks.goroutine.high, sp, size);
	size = size_below(walk->go_stacks.system_top, sp, size);
	if (GO_RED_ZONE && walk->copy_knows_go)
		below += GO_RED_ZONE;
	size += below;
	*copy_range_at(walk, which) =
		(struct unwind_range){ (sp - below) & ~3ULL, size < span ? size : span, 0 };
	return 0;
}

/*
 * A signal's context names the signal stack, and further up says where the thread's own was.
 * Returns whether `addr` is in such a context, having set `interrupted_sp`.
 */
__noinline int copy_is_context(struct walk *walk, __u64 addr)
{
	struct task_struct *task = current_task();
	__u64 size = 0, sp = 0;
	bool narrow;

	if (!walk || walk->scan_range || addr < walk->cursor.regs[UNWIND_SP])
		return false;
	narrow = walk->cursor.narrow;
	unwind_read(&walk->cursor, addr + UCONTEXT_TO_SIZE(narrow), narrow, &size);
	unwind_read(&walk->cursor, addr + UCONTEXT_TO_SP(narrow), narrow, &sp);
	walk->interrupted_sp = sp;
	return size == BPF_CORE_READ(task, sas_ss_size) && sp - walk->signal_stack > size;
}
