/* Finding frames in the raw words of a stack. */
#include "cmd/bt/unwind/chain.h"
#include "cmd/bt/x86_64/frames.h"

#define STACKS_MAX 8 /* a task's own, the interrupt stack, and those of nested exceptions */

struct scan {
	struct kernel *kernel;
	const struct ktask *task;
	struct range stack; /* from the stack pointer up */
	bool unreadable, has_gap;
	candidatevec found;
};

/* False if the word is no code address. */
static bool word_at(struct kernel *kernel, const struct ktask *task, uint64_t slot, uint64_t word,
		    struct kframe *frame)
{
	if (word < IMAGE_BASE)
		return false;
	*frame = kframe_at(kernel, task_return_address(kernel, task, slot, word), false, slot,
			   slot + 8);
	return frame->site->is_code;
}

/* Other stacks than the task's have no known end, but a guard page follows each. */
static struct range stack_above(const struct kernel *kernel, const struct ktask *task, uint64_t sp)
{
	struct range stack = { sp & ~7UL, task->stack + kernel->stack_size };
	uint64_t word;

	if (task->stack - sp <= ARCH_PAGE_MIN)
		stack.start = task->stack; /* it overflowed */
	else if (!task_stack_has(kernel, task, sp))
		for (stack.end = sp & -ARCH_PAGE_MIN;
		     stack.end - (sp & -ARCH_PAGE_MIN) < kernel->stack_size &&
		     !mem_read(kernel->data, stack.end, &word, sizeof(word));)
			stack.end += ARCH_PAGE_MIN;
	return stack;
}

static uint64_t sp_after(const struct kernel *kernel, const struct kframe *frame)
{
	bool switched = frame->site->switch_stack && frame->sp == frame->slot + 8;

	return switched ? peek(kernel->data, frame->sp) : frame->sp;
}

static void add_candidate(struct scan *scan, struct kframe frame)
{
	const bool on_own = task_stack_has(scan->kernel, scan->task, frame.slot);
	bool leaves;

	frame.sp = sp_after(scan->kernel, &frame);
	leaves = frame.sp <= frame.slot || frame.sp > scan->stack.end;
	if (leaves && on_own)
		return;
	vec_push(&scan->found,
		 { frame, .ends = leaves || frame_is_bottom(scan->kernel, scan->task, &frame) });
}

/* An entry's return address lies just under the registers that it saved. */
static void add_saved_regs(struct scan *scan, size_t entry)
{
	const uint64_t at = scan->found.items[entry].frame.slot + 8;
	struct x86_64_regs regs;

	if (mem_read(scan->kernel->data, at, &regs, sizeof(regs)) || !x86_64_regs_look_right(&regs))
		return;
	if (!x86_64_regs_in_user(&regs))
		add_candidate(scan, kframe_of_regs(scan->kernel, &regs, at));
	else if (!task_stack_has(scan->kernel, scan->task, at))
		scan->found.items[entry].ends = true;
}

/* Caught in entry code, a CPU is within a few pushes of the five words that it began with. */
static void add_pushed_regs(struct scan *scan, uint64_t sp)
{
	const size_t skip = offsetof(struct x86_64_regs, ip);

	for (uint64_t slot = sp; slot - sp <= saved_ip_at(scan->kernel); slot += 8) {
		struct x86_64_regs regs = {};
		struct kframe frame;

		if (mem_read(scan->kernel->data, slot, &regs.ip, sizeof(regs) - skip) ||
		    !x86_64_regs_look_right(&regs) || x86_64_regs_in_user(&regs))
			continue;
		frame = kframe_of_regs(scan->kernel, &regs, slot - skip);
		frame.saved = REGS_CPU;
		add_candidate(scan, frame);
	}
}

static int compare_slots(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(a->frame.slot, b->frame.slot) ?:
		       COMPARE(a->frame.interrupted, b->frame.interrupted);
}

static void collect(struct scan *scan, struct kframe start)
{
	scan->stack = stack_above(scan->kernel, scan->task, start.sp);
	scan->found.count = 0;
	vec_push(&scan->found, { start });
	for (uint64_t slot = scan->stack.start; range_has(scan->stack, slot); slot += 8) {
		struct kframe frame;
		uint64_t word;

		if (mem_read(scan->kernel->data, slot, &word, sizeof(word)))
			scan->unreadable = true;
		else if (word_at(scan->kernel, scan->task, slot, word, &frame))
			add_candidate(scan, frame);
	}
	for (size_t i = 0, count = scan->found.count; i < count; i++)
		if (scan->found.items[i].frame.site->in_entry &&
		    !scan->found.items[i].frame.interrupted)
			add_saved_regs(scan, i);
	if (start.interrupted && start.site->in_entry)
		add_pushed_regs(scan, start.sp);
	qsort(scan->found.items + 1, scan->found.count - 1, sizeof(struct candidate),
	      compare_slots);
}

static bool is_in_graph_return(const struct kernel *kernel, const struct kframe *frame)
{
	return frame->site->function && frame->site->depth != DEPTH_UNKNOWN &&
	       frame->site->function->symbol->addr == kernel->graph_return;
}

/* The trampoline was returned to, so its frame covers the slot that the tracer's record names. */
static void leave_graph_return(struct scan *scan, struct backtrace *trace)
{
	const struct kframe *last = backtrace_last(trace);
	struct kframe caller;

	if (is_in_graph_return(scan->kernel, last) &&
	    word_at(scan->kernel, scan->task, last->sp + last->site->depth - 8,
		    scan->kernel->graph_return, &caller) &&
	    caller.site->call != CALL_NONE) {
		caller.link = LINK_INDIRECT;
		vec_push(&trace->frames, caller);
	}
}

/* Add the chosen frames. Returns the last, which is short of `end` at a tracer's trampoline. */
static const struct candidate *keep_chain(struct scan *scan, const struct candidate *end,
					  struct backtrace *trace)
{
	bool passed_unknown = false;

	for (const struct candidate *next = scan->found.items + 1; next <= end; next++) {
		passed_unknown |= kernel_is_trampoline(scan->kernel, next->frame.frame.addr) ||
				  (!next->kept && next->frame.site->call == CALL_UNREAD);
		if (!next->kept)
			continue;
		/* A weak step may have passed over frames that a tracer or a lost page hides. */
		if (next->frame.link == LINK_UNVERIFIED)
			scan->has_gap |= passed_unknown || scan->unreadable ||
					 !backtrace_last(trace)->site->function;
		scan->has_gap |= next->follows_gap;
		passed_unknown = false;
		vec_push(&trace->frames, next->frame);
		if (trace->frames.count >= FRAMES_MAX ||
		    is_in_graph_return(scan->kernel, &next->frame))
			return next;
	}
	return end;
}

/* Add the frames of one stack after another. Returns whether the bottom was reached. */
static bool scan_stacks(struct scan *scan, bool use_orc, struct backtrace *trace)
{
	for (int i = 0; i < STACKS_MAX && trace->frames.count < FRAMES_MAX; i++) {
		const struct candidate *end;
		struct kframe start;

		leave_graph_return(scan, trace);
		start = *backtrace_last(trace);
		/* The first instructions of a system call run before there is a stack. */
		if (frame_is_bottom(scan->kernel, scan->task, &start) ||
		    (start.interrupted && start.site->is_bottom))
			return true;
		start.sp = sp_after(scan->kernel, &start);
		collect(scan, start);
		end = scan->found.items +
		      chain_choose(scan->kernel, scan->found.items, scan->found.count, use_orc);
		if (keep_chain(scan, end, trace) != end)
			continue;
		if (!end->ends || (end->frame.site->in_entry && !end->frame.interrupted))
			return end->ends;
	}
	return false;
}

void scan_stack(struct kernel *kernel, bool use_orc, struct backtrace *trace)
{
	struct scan scan = { kernel, &trace->task };

	if (scan_stacks(&scan, use_orc, trace))
		trace->incomplete = scan.has_gap ? "some frames cannot be found" : NULL;
	else if (trace->frames.count >= FRAMES_MAX)
		trace->incomplete = "there are too many frames";
	else if (scan.unreadable || scan.stack.end <= scan.stack.start)
		trace->incomplete = "the rest of its stack cannot be read";
	else
		trace->incomplete = "no caller can be proved";
	vec_deinit(&scan.found);
}

static void list_words(struct kernel *kernel, struct backtrace *trace, size_t before)
{
	const struct kframe *callee = &trace->frames.items[before - 1];
	const bool is_last = before == trace->frames.count;
	struct range words = stack_above(kernel, &trace->task, sp_after(kernel, callee));

	if (!is_last)
		words.end = MIN(words.end, callee[1].slot);
	/* Saved registers are shown as such. */
	if (is_last ? !trace->incomplete : callee[1].interrupted)
		return;
	for (uint64_t slot = words.start; range_has(words, slot); slot += 8) {
		struct kframe word;

		if (word_at(kernel, &trace->task, slot, peek(kernel->data, slot), &word))
			vec_push(&trace->dropped,
				 { word, before, kframe_objection(kernel, &word, callee) });
	}
}

void scan_dropped(struct kernel *kernel, struct backtrace *trace)
{
	for (size_t before = 1; before <= trace->frames.count; before++)
		list_words(kernel, trace, before);
}
