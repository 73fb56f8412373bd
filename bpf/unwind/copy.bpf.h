/*
 * Copying what is left of a stack, for user space to walk. Only pointers into code and into the
 * stack are kept. That makes a copy small, and equal for equal stacks: a hot loop that runs before
 * its tables are loaded sends one copy, and is counted in the kernel like any other.
 */
#pragma once

#include "bpf/unwind/copy_go.bpf.h"
#include "bpf/unwind/copy_java.bpf.h"
#include "bpf/unwind/copy_range.bpf.h"

#define COPY_BLOCK (UNWIND_SCAN_WORDS * sizeof(__u64))

/* Is this a pointer that a walk could use? If so, it becomes part of the stack's id. */
static __always_inline bool copy_weigh(struct walk *walk, __u64 value)
{
	struct region *region;

	if (value < ARCH_PAGE_MIN || value >> UNWIND_WORD_STEP_SHIFT)
		return false;
	if (!copy_points_to_stack(walk, value)) {
		region = region_at(&walk->regions, value);
		if (region->kind == REGION_DATA)
			return false;
		runtimes_note(&walk->runtimes, region);
		walk_mix(walk, region->key.inode ^ region->key.generation << 32);
		walk_mix(walk, region->key.nanoseconds ^ region->key.size << 32);
	}
	walk_mix(walk, value);
	return true;
}

static __always_inline void copy_append(struct walk *walk, __u64 addr, __u64 value)
{
	struct unwind_copy *copy = copy_of(walk);
	struct unwind_range *range = &copy->ranges[walk->scan_range % UNWIND_RANGES];
	__u64 count = copy->word_count;
	__u64 step = (addr - walk->last_kept) / 4 << UNWIND_WORD_STEP_SHIFT;

	if (addr - range->start >= range->size)
		return;
	if (count >= UNWIND_COPY_WORDS) {
		range->size = addr - range->start;
		return;
	}
	copy->words[count] = step | value;
	range->word_count++;
	walk->last_kept = addr;
	copy->word_count = count + 1;
}

/*
 * A zero beside a pointer is kept too, as it may be the frame pointer or the return address that
 * ends the stack. More often it is some variable, so it is no part of the id.
 */
__noinline int copy_word(struct walk *walk, __u64 addr, __u64 value)
{
	const struct unwind_range *range;

	if (!walk)
		return 0;
	range = copy_range_at(walk, walk->scan_range);
	if (addr - range->start >= range->size)
		return 0;
	value = unwind_strip(&walk->cursor, value);
	if (value && value == walk->trampoline)
		walk_restore_return(&value, addr);
	if (value) {
		/* What looks like its frame may be stale, so other pointers come first. */
		if (HOTSPOT_HAS_RULES)
			copy_examine_java(walk, addr, value);
		if (!copy_weigh(walk, value)) {
			value = walk->java_word;
			if (!value)
				return 0;
			walk_mix(walk, value);
		}
		walk_mix(walk, addr);
		walk->after_pointer = addr + (8 >> walk->cursor.narrow);
		if (addr == walk->after_zero)
			copy_append(walk, addr - (8 >> walk->cursor.narrow), 0);
	}
	copy_append(walk, addr, value);
	return 0;
}

static __always_inline void copy_consider(struct walk *walk, __u64 addr, __u64 value)
{
	bool near_end = UNWIND_OUTERMOST_REACH && walk->scan_end - addr <= UNWIND_OUTERMOST_REACH;

	if (!value && addr != walk->after_pointer && !near_end) {
		walk->after_zero = addr + (8 >> walk->cursor.narrow);
		return;
	}
	if (value && value == walk->signal_stack && copy_is_context(walk, addr))
		copy_bound(walk, RANGE_INTERRUPTED, walk->interrupted_sp, UNWIND_RED_ZONE);
	copy_word(walk, addr, value);
}

/* Returns false if the range has ended, as it does early when the copy is full. */
__noinline int copy_begin_block(struct walk *walk, __u64 addr)
{
	const struct unwind_range *range;

	if (!walk)
		return false;
	range = copy_range_at(walk, walk->scan_range);
	if (addr >= range->start + range->size)
		return false;
	if (addr + 2 * COPY_BLOCK > walk->last_kept + 4ULL * UNWIND_WORD_STEP_MAX)
		copy_append(walk, addr - sizeof(__u64) * 2, UNWIND_NO_POINTER);
	return true;
}

/* A block that cannot be read, such as part of a large buffer that was never touched, is zeros. */
static long copy_next_word(__u32 index, struct walk **context)
{
	struct walk *walk = *context;
	__u64 at = index % UNWIND_SCAN_WORDS, addr = walk->scan_start + index * sizeof(__u64),
	      value;

	if (!at) {
		if (!copy_begin_block(walk, addr))
			return 1;
		bpf_probe_read_user(walk->scan, COPY_BLOCK, (void *)addr);
	}
	value = walk->scan[at];
	if (walk->cursor.narrow) {
		copy_consider(walk, addr, (__u32)value);
		addr += 4;
		value >>= 32;
	}
	copy_consider(walk, addr, value);
	return 0;
}

static __always_inline void copy_range(struct walk *walk, __u32 which)
{
	const struct unwind_range *range = &copy_of(walk)->ranges[which];
	struct walk *context = walk;

	walk->scan_range = which;
	walk->last_kept = range->start;
	walk->after_pointer = walk->after_zero = walk->java_frame = 0;
	walk->scan_start = range->start & ~(COPY_BLOCK - 1);
	walk->scan_end = range->start + range->size;
	bpf_loop((walk->scan_end - walk->scan_start + 7) / sizeof(__u64), copy_next_word, &context,
		 0);
}

__noinline int copy_register(struct walk *walk, int reg, __u64 value)
{
	if (walk && copy_weigh(walk, unwind_strip(&walk->cursor, value)))
		walk_mix(walk, reg);
	return 0;
}

__noinline int copy_take(struct walk *walk)
{
	struct task_struct *task = current_task();
	struct unwind_cursor *cursor;
	struct unwind_copy *copy;
	struct region *region;
	__u64 value;

	if (!walk)
		return 0;
	cursor = &walk->cursor;
	/* The frames already walked are not copied, so fetch what was saved there. */
	unwind_get(cursor, UNWIND_FP, &value);
	unwind_get(cursor, UNWIND_BASE, &value);
	if (bpf_core_field_exists(task->utask))
		walk->trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
	/* That may be a link register. */
	cursor->regs[UNWIND_BASE] = unwind_strip(cursor, cursor->regs[UNWIND_BASE]);
	if (cursor->regs[UNWIND_BASE] == walk->trampoline)
		walk_restore_return(&cursor->regs[UNWIND_BASE], unwind_return_slot(cursor));
	runtimes_follow_hints(&walk->runtimes, &walk->regions);
	__builtin_memset(copy_of(walk)->ranges, 0, sizeof(copy->ranges));
	copy_begin_go(walk);
	region = region_at(&walk->regions, unwind_address(cursor));
	copy = copy_of(walk);
	copy->cursor = *cursor;
	copy->key = region->key;
	copy->offset = unwind_address(cursor) + region->to_offset;
	copy->word_count = 0;
	/* In two, since the page before may not be there. */
	bpf_probe_read_user(copy->code, UNWIND_CODE_REACH,
			    (void *)(cursor->pc - UNWIND_CODE_REACH));
	bpf_probe_read_user(copy->code + UNWIND_CODE_REACH, UNWIND_CODE_REACH, (void *)cursor->pc);

	walk->signal_stack = BPF_CORE_READ(task, sas_ss_sp);
	copy_bound(walk, RANGE_CURRENT, cursor->regs[UNWIND_SP],
		   cursor->is_return ? 0 : UNWIND_RED_ZONE);
	walk_mix_process(walk);
	copy_register(walk, UNWIND_REGS, cursor->pc);
	for (int reg = 0; reg < UNWIND_REGS; reg++)
		copy_register(walk, reg, cursor->regs[reg] * (cursor->known >> reg & 1));
	walk_enter_hotspot(walk);
	copy_range(walk, RANGE_CURRENT);
	copy_range(walk, RANGE_INTERRUPTED);
	copy_bound_goroutine(walk);
	copy_range(walk, RANGE_GOROUTINE);
	copy_range(walk, RANGE_GO_SYSTEM);
	copy_date_code(walk);
	return sizeof(*copy) + copy->word_count * sizeof(copy->words[0]);
}

/* Put a copy after the event's frames. Returns its size. */
static __always_inline int copy_stack(struct walk *walk)
{
	int size = copy_take(walk);

	/* In a new process, it may be only the stack's own words that show Go's code. */
	if (runtimes_have(&walk->runtimes, RUNTIME_GO) && !walk->copy_knows_go)
		return copy_take(walk);
	return size;
}
