#include "cmd/bt/x86_64/frames.h"

#define STACK_SPAN (32 << 10) /* no stack is larger */

struct walk {
	struct kernel *kernel;
	struct backtrace *trace;
	uint64_t bp;
};

enum walked {
	WALKED_ON,
	WALKED_TO_END,
	WALK_STUCK,
};

struct kframe kframe_of_regs(struct kernel *kernel, const struct x86_64_regs *regs,
			     uint64_t saved_at)
{
	struct kframe frame =
		kframe_at(kernel, regs->ip, true,
			  saved_at ? saved_at + offsetof(struct x86_64_regs, ip) : 0, regs->sp);

	frame.saved = REGS_FULL;
	frame.regs.x86_64 = *regs;
	return frame;
}

bool frame_is_bottom(const struct kernel *kernel, const struct ktask *task,
		     const struct kframe *frame)
{
	/* The user's registers lie at the top of the stack, under 16 spare bytes with FRED. */
	uint64_t slot = task->stack + kernel->stack_size - sizeof(struct x86_64_regs) - 8;

	return (frame->slot == slot || frame->slot == slot - 16) &&
	       (frame->site->is_bottom || frame->site->in_entry);
}

static enum walked step_to_caller(struct walk *walk, uint64_t slot)
{
	const struct kframe *callee = backtrace_last(walk->trace);
	uint64_t word = peek(walk->kernel->data, slot);
	struct kframe frame;

	word = task_return_address(walk->kernel, &walk->trace->task, slot, word);
	if (word < IMAGE_BASE || (slot < callee->sp && callee->sp - slot < ARCH_PAGE_MIN))
		return WALK_STUCK;
	frame = kframe_at(walk->kernel, word, false, slot, slot + 8);
	if (!frame.site->is_code)
		return WALK_STUCK;
	frame.link = link_of_route(site_route(walk->kernel, frame.site, callee->site));
	vec_push(&walk->trace->frames, frame);
	return WALKED_ON;
}

static enum walked step_to_regs(struct walk *walk, uint64_t at, enum saved_regs saved)
{
	const size_t skip = saved == REGS_CPU ? offsetof(struct x86_64_regs, ip) : 0;
	struct x86_64_regs regs = {};
	struct kframe frame;

	if (mem_read(walk->kernel->data, at + skip, (char *)&regs + skip, sizeof(regs) - skip))
		return WALK_STUCK;
	if (!x86_64_regs_look_right(&regs))
		return WALK_STUCK;
	if (x86_64_regs_in_user(&regs)) {
		walk->trace->has_user_regs = saved == REGS_FULL;
		walk->trace->user_regs.x86_64 = regs;
		return WALKED_TO_END;
	}
	frame = kframe_of_regs(walk->kernel, &regs, at);
	frame.saved = saved;
	frame.link = LINK_INTERRUPT;
	vec_push(&walk->trace->frames, frame);
	if (saved == REGS_FULL)
		walk->bp = regs.bp;
	return WALKED_ON;
}

/* 0 if it cannot be had. */
static uint64_t frame_address(const struct walk *walk, const struct kframe *frame)
{
	const struct orc_row *row = &frame->site->row;
	const struct x86_64_regs *regs = &frame->regs.x86_64; /* zero unless they were saved */
	struct mem *mem = walk->kernel->data;

	switch (row->frame_base) {
	case ORC_BASE_SP:
		return frame->sp + row->frame_offset;
	case ORC_BASE_BP:
		return walk->bp + row->frame_offset;
	case ORC_BASE_AT_SP:
		return peek(mem, frame->sp) + row->frame_offset;
	case ORC_BASE_AT_BP:
		return peek(mem, walk->bp + row->frame_offset);
	case ORC_BASE_AX:
		return regs->ax;
	case ORC_BASE_DX:
		return regs->dx;
	case ORC_BASE_DI:
		return regs->di;
	case ORC_BASE_R10:
		return regs->r10;
	case ORC_BASE_R13:
		return regs->r13;
	default:
		return 0;
	}
}

static enum walked step_by_orc(struct walk *walk)
{
	const struct kframe *frame = backtrace_last(walk->trace);
	const struct orc_row row = frame->site->row;
	const uint64_t address = frame_address(walk, frame);

	if (row.bp_base == ORC_BASE_FRAME)
		walk->bp = peek(walk->kernel->data, address + row.bp_offset);
	else if (row.bp_base == ORC_BASE_BP)
		walk->bp = peek(walk->kernel->data, walk->bp + row.bp_offset);
	switch (row.type) {
	case ORC_CALL:
		return step_to_caller(walk, address - 8);
	case ORC_REGS:
		return step_to_regs(walk, address, REGS_FULL);
	case ORC_IRET:
		return step_to_regs(walk, address - offsetof(struct x86_64_regs, ip), REGS_CPU);
	default:
		return WALK_STUCK;
	}
}

/* Entry code marks the address of the registers that it saved by setting the low bit of bp. */
static enum walked step_by_frame_pointer(struct walk *walk)
{
	const struct kframe *frame = backtrace_last(walk->trace);
	const uint64_t bp = walk->bp, slot = frame->sp + frame->site->depth;

	/* Interrupted code may not have set up its frame, and bp alone would skip its caller. */
	if (frame->interrupted && frame->site->depth != DEPTH_UNKNOWN && bp != slot - 8 &&
	    bp - frame->sp < STACK_SPAN)
		return step_to_caller(walk, slot);
	if (bp & 1)
		return frame->site->in_entry ? step_to_regs(walk, bp - 1, REGS_FULL) : WALK_STUCK;
	walk->bp = peek(walk->kernel->data, bp);
	return step_to_caller(walk, bp + 8);
}

static enum walked step(struct walk *walk)
{
	const struct kframe *frame = backtrace_last(walk->trace);
	const struct site *site = frame->site;

	if (frame_is_bottom(walk->kernel, &walk->trace->task, frame))
		return WALKED_TO_END;
	if (!site->is_code)
		return step_to_caller(walk, frame->sp); /* a call through a bad pointer */
	if (site->row.type != ORC_UNDEFINED)
		return step_by_orc(walk);
	/* On an ORC kernel, bp is a frame pointer only in code that BPF generated. */
	if (!walk->kernel->orc.count || !strcmp(frame->frame.object ?: "", "bpf"))
		return step_by_frame_pointer(walk);
	return WALK_STUCK;
}

/* What led nowhere and has no proof may be wrong. The scan will find it again if it is not. */
static void retreat(const struct kernel *kernel, struct backtrace *trace)
{
	while (backtrace_last(trace)->link == LINK_UNVERIFIED &&
	       backtrace_last(trace)->site->call == CALL_NONE)
		trace->frames.count--;
	if (!kernel->orc.count && backtrace_last(trace)->link == LINK_UNVERIFIED)
		trace->frames.count--;
}

static void walk_stack(struct walk *walk)
{
	struct backtrace *trace = walk->trace;
	enum walked walked;
	const struct kframe *last;
	bool is_hidden;

	do {
		walked = step(walk);
		last = backtrace_last(trace);
		/* Nothing else vouches for a frame pointer. */
		if (!walk->kernel->orc.count && last->link == LINK_UNVERIFIED &&
		    last->site->call != CALL_UNREAD)
			walked = WALK_STUCK;
	} while (walked == WALKED_ON && trace->frames.count < FRAMES_MAX);
	if (walked == WALKED_TO_END)
		return;
	is_hidden = !last->interrupted && kernel_is_trampoline(walk->kernel, last->frame.addr);
	if (!is_hidden)
		retreat(walk->kernel, trace);
	scan_stack(walk->kernel, true, trace);
	if (is_hidden)
		trace->incomplete = "a tracer's record of a return address cannot be read";
}

static const char *stack_name(const struct kframe *last)
{
	const char *name = last->frame.name ?: "";

	if (last->site->switch_stack || !last->site->in_entry)
		return "IRQ";
	if (strstr(name, "nmi"))
		return "NMI exception";
	if (strstr(name, "double_fault"))
		return "DOUBLEFAULT exception";
	return strstr(name, "machine_check") ? "MCE exception" : "exception";
}

static bool same_stack(const struct kernel *kernel, const struct ktask *task, uint64_t a,
		       uint64_t b)
{
	if (task_stack_has(kernel, task, a) || task_stack_has(kernel, task, b))
		return task_stack_has(kernel, task, a) == task_stack_has(kernel, task, b);
	return b - a < kernel->stack_size;
}

/* Registers lie on the stack of the entry that saved them, and name the one that it left. */
static void mark_stack_changes(const struct kernel *kernel, struct backtrace *trace)
{
	for (size_t i = 0; i < trace->frames.count; i++) {
		struct kframe *frame = &trace->frames.items[i];

		if (frame->interrupted) {
			if (i && !same_stack(kernel, &trace->task, frame->slot, frame->sp))
				frame->last_on = stack_name(frame - 1);
		} else if (i + 1 < trace->frames.count &&
			   !same_stack(kernel, &trace->task, frame->slot, frame[1].slot)) {
			frame->last_on = stack_name(frame);
		}
	}
}

static void find_user_regs(const struct kernel *kernel, struct backtrace *trace)
{
	struct x86_64_regs *regs = &trace->user_regs.x86_64;

	if (!trace->has_user_regs && !trace->incomplete)
		trace->has_user_regs = !mem_read(kernel->data, backtrace_last(trace)->slot + 8,
						 regs, sizeof(*regs)) &&
				       x86_64_regs_in_user(regs) && x86_64_regs_look_right(regs) &&
				       regs->ip;
}

static bool start_from_switch(struct walk *walk)
{
	struct backtrace *trace = walk->trace;
	const uint64_t sp = peek(walk->kernel->data, trace->task.saved_sp);
	const uint64_t slot = sp + offsetof(struct switch_frame, ip);
	struct switch_frame saved;
	struct kframe top;

	if (!task_stack_has(walk->kernel, &trace->task, sp)) {
		trace->incomplete = "its saved stack pointer is missing or damaged";
		return false;
	}
	if (mem_read(walk->kernel->data, sp, &saved, sizeof(saved))) {
		trace->incomplete = "its stack cannot be read";
		return false;
	}
	top = kframe_at(walk->kernel, saved.ip, false, slot, slot + 8);
	if (!saved.ip || !top.site->function) {
		trace->incomplete = "the top of its stack is damaged";
		return false;
	}
	walk->bp = saved.bp;
	vec_push(&trace->frames, top);
	return true;
}

void x86_64_unwind(struct kernel *kernel, const union regs *all,
		   const struct unwind_options *options, struct backtrace *trace)
{
	const struct x86_64_regs *regs = all ? &all->x86_64 : NULL;
	struct walk walk = { kernel, trace };

	if (regs && x86_64_regs_in_user(regs)) {
		trace->has_user_regs = true;
		trace->user_regs.x86_64 = *regs;
		return;
	}
	if (regs) {
		walk.bp = regs->bp;
		vec_push(&trace->frames, kframe_of_regs(kernel, regs, 0));
	} else if (!start_from_switch(&walk)) {
		return;
	}
	if (options->method == METHOD_SCAN)
		scan_stack(kernel, false, trace);
	else
		walk_stack(&walk);
	find_user_regs(kernel, trace);
	mark_stack_changes(kernel, trace);
	if (options->list_dropped)
		scan_dropped(kernel, trace);
}
