/* Walking the current task's user stack, as far as the loaded tables reach. */
#pragma once

#include "bpf/lib/target.bpf.h"
#include "bpf/runtime/go.bpf.h"
#include "bpf/runtime/hotspot.bpf.h"
#include "bpf/runtime/python.bpf.h"
#include "bpf/runtime/runtime.bpf.h"
#include "bpf/unwind/region.bpf.h"
#include "core/arch/arch.h"

#include ARCH_BPF(unwind.h)

/* How many pending return probes are searched for a return address. */
#define UNWIND_RETURN_PROBES_MAX 64
#define UNWIND_SCAN_WORDS 64
/* A read of user memory costs about the same up to this size, which spans several frames. */
#define UNWIND_WINDOW 512
#define NO_WINDOW 1

struct CORE_TYPE xol_area {
	unsigned long vaddr;
};

struct CORE_TYPE return_instance___unwind {
	unsigned long stack, orig_ret_vaddr;
	struct return_instance___unwind *next;
};

struct CORE_TYPE uprobe_task {
	struct return_instance___unwind *return_instances;
	unsigned long vaddr, xol_vaddr;
};

volatile struct unwind_config unwind_config SEC(".data.unwind");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct unwind_block);
} unwind_cells SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, UNWIND_MAX_RULES);
	__type(key, __u32);
	__type(value, struct unwind_rule);
} unwind_rules SEC(".maps");

#define TRAIL_WORDS 128

/* What a walk has gone by, besides its tables and its first address and stack pointer. */
struct trail {
	__u32 count;
	__u32 regs; /* a bit for each register whose first value may have been used */
	__u16 offsets[TRAIL_WORDS]; /* of the words that were read, in words from the stack pointer
				     */
};

/*
 * All that a walk works on. Keeping it in memory, and each part of the walk in a global function,
 * has the verifier check that part once rather than once for each frame. Calls nest four deep, of
 * the eight that 6.1 allows.
 */
struct walk {
	__u64 busy, salt, hash;
	struct unwind_cursor cursor;
	struct unwind_rule rule;
	struct regions regions;
	struct runtimes runtimes;
	struct hotspot_vm hotspot;
	struct trail trail;
	__u64 trail_hash;    /* of the offsets and the words */
	__u64 off_trail;     /* nonzero if it has gone by anything else */
	__u64 state;	     /* a hash that changes with the mappings, and with the salt */
	__u64 regions_state; /* in which `regions` were found, if they are good for another walk */
	__u64 first_pc, first_sp, first_fp, first_base;
	__u64 window_start, window[UNWIND_WINDOW / 8];
	__u64 scan[UNWIND_SCAN_WORDS];
	__u64 scan_range, scan_start, scan_end, after_pointer, after_zero, last_kept;
	__u64 java_frame, java_word;
	__u64 trampoline, signal_stack, interrupted_sp, goroutine_start, copy_knows_go;
	__u64 newest_nmethod;
	struct go_stacks go_stacks;
	__u64 event_size;
	struct unwind_event event;
	__u8 room[UNWIND_MAX_FRAMES * sizeof(struct unwind_frame) + sizeof(struct unwind_copy) +
		  UNWIND_COPY_WORDS * sizeof(__u64)];
	struct python_reader python;
};

static __always_inline __u64 unwind_mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

UNWIND_INLINE bool unwind_read(struct unwind_cursor *cursor, __u64 addr, bool narrow, __u64 *value)
{
	struct walk *walk = (void *)cursor - offsetof(struct walk, cursor);
	__u64 start = addr & ~(UNWIND_WINDOW - 1ULL), offset = addr - walk->first_sp;

	walk->off_trail |= (offset & ~(0xffffULL * 8)) | (addr & 7) | narrow;
	walk->trail.offsets[walk->trail.count++ % TRAIL_WORDS] = offset / 8;
	*value = 0;
	if (addr & 7)
		return !bpf_probe_read_user(value, narrow ? 4 : 8, (void *)addr);
	if (start != walk->window_start) {
		walk->window_start = NO_WINDOW;
		if (bpf_probe_read_user(walk->window, UNWIND_WINDOW, (void *)start))
			return false;
		walk->window_start = start;
	}
	*value = walk->window[addr % UNWIND_WINDOW / 8] & (narrow ? ~0U : ~0ULL);
	walk->trail_hash = unwind_mix(walk->trail_hash + offset, *value);
	return true;
}

static __always_inline void walk_mix(struct walk *walk, __u64 value)
{
	walk->hash = unwind_mix(walk->hash, value);
}

/* For a stack that means nothing outside this process. */
static __always_inline void walk_mix_process(struct walk *walk)
{
	walk_mix(walk, walk->regions.mm);
	walk_mix(walk, bpf_get_current_pid_tgid() >> 32);
}

/* Somebody's return probe has put its trampoline in place of a return address. Undo that. */
__noinline int walk_restore_return(__u64 *addr, __u64 slot)
{
	struct task_struct *task = current_task();
	struct return_instance___unwind *probe;

	if (!addr || !bpf_core_field_exists(task->utask))
		return false;
	probe = BPF_CORE_READ(task, utask, return_instances);
	if (!probe || *addr != BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr))
		return false;
	for (int i = 0; probe && i < UNWIND_RETURN_PROBES_MAX; i++) {
		if (unwind_is_return_slot(slot, BPF_CORE_READ(probe, stack))) {
			*addr = BPF_CORE_READ(probe, orig_ret_vaddr);
			return true;
		}
		probe = BPF_CORE_READ(probe, next);
	}
	return false;
}

static __always_inline union unwind_cell *walk_cell(__u32 at)
{
	struct unwind_block *block = array_at(&unwind_cells, at / UNWIND_BLOCK_CELLS);

	return block ? &block->cells[at % UNWIND_BLOCK_CELLS] : NULL;
}

/*
 * The number of the rule at an offset in a file, or -1 if its page is not loaded. User space
 * releases a page's position last, and each load here depends on that one for its address.
 */
__noinline int walk_find_rule(__u32 directory, __u32 offset)
{
	union unwind_cell *cell = walk_cell(directory + offset / UNWIND_PAGE_SIZE);
	__u32 first, count;

	if (!cell || !(first = cell->number) || !(cell = walk_cell(first++)))
		return -1;
	count = cell->number;
	offset %= UNWIND_PAGE_SIZE;
	for (int round = 0; round < UNWIND_PAGE_SHIFT && count > 1; round++) {
		__u32 half = count / 2;
		__s32 beyond;

		if (!(cell = walk_cell(first + half)))
			return -1;
		/* Without a branch: those mispredict, and multiply the verifier's paths. */
		beyond = (__s32)(offset - cell->row.offset) >> 31;
		barrier_var(beyond);
		first += half & ~beyond;
		count -= half;
	}
	cell = walk_cell(first);
	return cell ? cell->row.rule : -1;
}

__noinline int walk_improvise(struct walk *walk)
{
	if (walk)
		unwind_improvise(&walk->cursor, &walk->rule);
	return 0;
}

/* The register that a place takes a value from, as a bit. One that merely keeps its own has none.
 */
static __always_inline __u32 place_source(const struct unwind_place *place, __u32 own)
{
	bool moves =
		place->how == PLACE_AT_REG || (place->how == PLACE_IN_REG && place->reg != own);

	return (__u32)moves << place->reg % UNWIND_REGS;
}

/* Before the step. A register that is spilled has its value from a word of the stack. */
__noinline int walk_note_registers(struct walk *walk)
{
	const struct unwind_rule *rule;
	__u32 used;

	if (!walk)
		return 0;
	rule = &walk->rule;
	used = unwind_must_improvise(&walk->cursor, rule);
	if (!used)
		used = 1U << rule->reg % UNWIND_REGS | place_source(&rule->ra, UNWIND_REGS) |
		       place_source(&rule->fp, UNWIND_FP) | place_source(&rule->base, UNWIND_BASE);
	if (rule->kind != RULE_OUTERMOST)
		walk->trail.regs |= used & ~walk->cursor.spilled;
	return 0;
}

/* Before a step that has to do with a goroutine. */
__noinline int walk_prepare_go(struct walk *walk)
{
	struct runtime_place *place;

	if (!walk)
		return UNWIND_BAD_FRAME;
	place = &walk->runtimes.places[RUNTIME_GO];
	if (runtimes_have(&walk->runtimes, RUNTIME_GO)) {
		if (!go_enter_runtime(&walk->cursor, go_runtime_id(&place->layout.go, place->bias)))
			return UNWIND_GO_SYSTEM;
		if (go_needs_goroutine(&walk->cursor, &walk->rule)) {
			walk->off_trail = true;
			go_load_goroutine(&walk->cursor, place);
		}
	}
	return go_prepare_step(&walk->cursor, &walk->rule);
}

__noinline int walk_step(struct walk *walk)
{
	return walk ? unwind_step(&walk->cursor, &walk->rule) : UNWIND_BAD_FRAME;
}

/* Set `rule`. False if user space has yet to load it. */
static __always_inline bool walk_load_rule(struct walk *walk, const struct region *region)
{
	__u64 offset = unwind_address(&walk->cursor) + region->to_offset;
	const struct unwind_rule *rule;

	walk->rule = (struct unwind_rule){ .kind = RULE_NONE };
	if (region->kind != REGION_FILE)
		return true;
	if (!region->file.id)
		return false;
	if (offset / UNWIND_PAGE_SIZE >= region->file.pages)
		return true;
	rule = array_at(&unwind_rules, walk_find_rule(region->file.directory, offset));
	if (rule)
		walk->rule = *rule;
	return rule;
}

/* The frame's address is in code that a JVM has generated, and `rule` is set. */
__noinline int walk_add_marked(struct walk *walk)
{
	struct unwind_frame *frame;
	__u64 count;

	if (!walk || (count = walk->event.frame_count) >= UNWIND_MAX_FRAMES)
		return 0;
	frame = &walk->event.frames[count];
	*frame = (struct unwind_frame){ .addr = walk->cursor.pc,
					.mark = walk->hotspot.mark,
					.position = walk->hotspot.position,
					.is_marked = true,
					.is_return = walk->cursor.is_return };
	walk->event.frame_count = count + 1;
	walk->off_trail = true;
	walk_mix_process(walk);
	walk_mix(walk, frame->mark);
	walk_mix(walk, frame->position);
	if (HOTSPOT_KIND(frame->mark) == HOTSPOT_COMPILED || unwind_config.by_address)
		walk_mix(walk, frame->addr);
	return 0;
}

enum walk_progress {
	WALK_ENDED,
	WALK_GOING,
	WALK_GENERATED, /* the cursor is in a JIT's code, which walk_generated() is to see first */
};

/* Add the cursor's frame and move on to its caller. Returns an enum walk_progress. */
__noinline int walk_frame(struct walk *walk, int is_declined)
{
	struct unwind_cursor *cursor;
	struct unwind_frame *frame;
	struct region *region;
	__u64 count;

	if (!walk)
		return WALK_ENDED;
	cursor = &walk->cursor;
	region = region_of_code(&walk->regions, unwind_address(cursor));
	if (region->kind != REGION_FILE && cursor->is_return &&
	    walk_restore_return(&cursor->pc, unwind_return_slot(cursor))) {
		walk->off_trail = true;
		return WALK_GOING;
	}
	count = walk->event.frame_count;
	if (region->kind == REGION_DATA && cursor->is_return) {
		walk->event.end = unwind_astray(cursor);
		return WALK_ENDED;
	}
	if (count >= UNWIND_MAX_FRAMES) {
		walk->event.end = UNWIND_TOO_DEEP;
		return WALK_ENDED;
	}
	if (region->kind == REGION_JIT && !is_declined)
		return WALK_GENERATED;
	walk->hotspot.mark = 0;
	runtimes_note(&walk->runtimes, region);
	if (!walk_load_rule(walk, region))
		return WALK_ENDED;

	frame = &walk->event.frames[count];
	frame->addr = cursor->pc;
	frame->sp = cursor->regs[UNWIND_SP];
	frame->is_marked = false;
	frame->offset = cursor->pc + region->to_offset;
	frame->file = region->file.id;
	walk->event.frame_count = count + 1;
	walk_mix(walk, (__u64)region->file.id << 32 | frame->offset);
	if (!region->file.id)
		walk_mix_process(walk);
	if (!region->file.id || unwind_config.by_address)
		walk_mix(walk, cursor->pc);

	walk_note_registers(walk);
	if (unwind_must_improvise(cursor, &walk->rule))
		walk_improvise(walk);
	frame->is_return = cursor->is_return & !walk->rule.signal;
	frame->by_pointer = walk->rule.by_pointer;
	if (walk->rule.go_step) {
		/* It need not be the first of Go's files that the walk has met. */
		runtimes_add(&walk->runtimes, region);
		walk->event.end = walk_prepare_go(walk);
		if (walk->event.end != UNWIND_GOING)
			return WALK_ENDED;
	}
	walk->event.end = walk_step(walk);
	return walk->event.end == UNWIND_GOING ? WALK_GOING : WALK_ENDED;
}

/* Returns whether there is a JVM. It is looked at once in a walk. */
static __always_inline bool walk_enter_hotspot(struct walk *walk)
{
	if (!HOTSPOT_HAS_RULES)
		return false;
	if (!walk->hotspot.bias && runtimes_have(&walk->runtimes, RUNTIME_HOTSPOT))
		hotspot_enter(&walk->hotspot, &walk->runtimes.places[RUNTIME_HOTSPOT],
			      unwind_config.lines);
	return walk->hotspot.bias;
}

/* As walk_frame(), if a runtime describes the code. Else it returns WALK_GENERATED. */
__noinline int walk_generated(struct walk *walk)
{
	if (!walk || walk->event.frame_count >= UNWIND_MAX_FRAMES || !walk_enter_hotspot(walk) ||
	    !hotspot_step(&walk->hotspot, &walk->cursor, &walk->rule))
		return WALK_GENERATED;
	walk_add_marked(walk);
	walk->event.end = walk_step(walk);
	return walk->event.end == UNWIND_GOING ? WALK_GOING : WALK_ENDED;
}

/* These are called side by side, since no deeper call is allowed. */
static long walk_next_frame(__u32 round, struct walk **context)
{
	struct walk *walk = *context;
	/* Java mostly calls Java, and that needs no look at the mappings. */
	int more = walk->hotspot.mark ? WALK_GENERATED : walk_frame(walk, false);

	if (more == WALK_GENERATED) {
		runtimes_follow_hints(&walk->runtimes, &walk->regions);
		more = walk_generated(walk);
	}
	if (more == WALK_GENERATED)
		more = walk_frame(walk, true);
	/* Or clang knows that it is 0 or 1, which the verifier does not, and just flips a bit. */
	barrier_var(more);
	return !more;
}

#define WALK_BEGUN (-1)

/* Returns WALK_BEGUN, or the id of a stack without frames. */
__noinline int walk_begin(struct walk *walk, int at_entry)
{
	/* The verifier knows this pointer's type, so it can be followed without a helper. */
	struct task_struct *task = bpf_get_current_task_btf();
	struct mm_struct *mm = task->mm;

	if (!walk || task->flags & PF_KTHREAD)
		return UNWIND_ID_NONE;
	bpf_probe_read_kernel(walk->scan, sizeof(struct pt_regs),
			      (void *)bpf_task_pt_regs((void *)task));
	unwind_begin(&walk->cursor, walk->scan);
	if (!UNWIND_WALKS_NARROW && walk->cursor.narrow)
		return UNWIND_ID_NARROW;
	/* The kernel's own workers borrow an address space, but never run in it. */
	if (!walk->cursor.regs[UNWIND_SP])
		return UNWIND_ID_NONE;
	/* In the midst of an exec, the registers are the old program's and the memory is not. */
	if (!mm || !mm->start_code)
		return UNWIND_ID_NO_MEMORY;
	walk->cursor.address_mask = mm->task_size - 1;
	walk->cursor.at_entry = at_entry;
	/* An instruction under a uprobe runs from a copy. */
	if (bpf_core_field_exists(task->utask) && task->utask &&
	    walk->cursor.pc == task->utask->xol_vaddr)
		walk->cursor.pc = task->utask->vaddr;

	walk->salt = unwind_config.salt;
	walk->state =
		unwind_mix(unwind_mix(walk->salt + at_entry, mm_unique_id(mm)), mm_generation(mm));
	/* The mappings that the walk finds are no older than that. */
	fence(&walk->busy);
	walk->first_pc = walk->cursor.pc;
	walk->first_sp = walk->cursor.regs[UNWIND_SP];
	walk->first_fp = walk->cursor.regs[UNWIND_FP];
	walk->first_base = walk->cursor.regs[UNWIND_BASE];
	walk->regions.mm = (__u64)mm;
	walk->window_start = NO_WINDOW;
	return WALK_BEGUN;
}

static __always_inline void walk_begin_trail(struct walk *walk)
{
	walk->trail.count = walk->trail.regs = 0;
	walk->trail_hash = walk->salt;
	walk->off_trail = 0;
}

/* Has it reached the end by nothing but tables and whole words of the stack? */
static __always_inline bool walk_is_plain(const struct walk *walk)
{
	return walk->event.end == UNWIND_COMPLETE && !walk->off_trail && !walk->cursor.narrow;
}

/* An `end` of UNWIND_GOING asks for a copy. */
__noinline int walk_stack(struct walk *walk)
{
	struct walk *context = walk;

	if (!walk)
		return 0;
	walk_begin_trail(walk);
	if (walk->regions_state != walk->state)
		walk->regions.found = 0;
	walk->regions.narrow = walk->cursor.narrow;
	walk->runtimes.found = walk->runtimes.hinted = 0;
	walk->hotspot.bias = walk->hotspot.mark = 0;
	walk->cursor.thread_pointer = task_thread_pointer(current_task());
	walk->hash = walk->salt;
	walk->event.frame_count = 0;
	walk->event.end = UNWIND_GOING;
	bpf_loop(UNWIND_MAX_FRAMES + UNWIND_RETURN_PROBES_MAX + 1, walk_next_frame, &context, 0);
	walk_mix(walk, walk->event.end);
	/* Any other may have met a hole or a file without tables, which can change unnoticed. */
	walk->regions_state = walk_is_plain(walk) ? walk->state : 0;
	return 0;
}
