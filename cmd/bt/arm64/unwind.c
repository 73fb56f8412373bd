/*
 * The walk over frame records. A function that calls another stores its caller's frame pointer and
 * its own return address side by side, and points x29 at the two.
 */
#include "cmd/bt/unwind/unwind.h"
#include "cmd/bt/arm64/operations.h"
#include "core/arch/arm64/a64.h"

struct record {
	uint64_t fp, lr;
};

/* The end of the kernel's struct cpu_context. */
struct context {
	uint64_t fp, sp, pc;
};

struct walk {
	struct kernel *kernel;
	struct backtrace *trace;
	enum unwind_method method;
	uint64_t fp;	  /* in the last frame */
	bool sp_is_exact; /* that frame's; if not, it may be too low */
	bool by_link;	  /* that frame came from the link register */
	bool on_own;	  /* the walk has reached the task's stack */
	bool has_gap, unreadable, is_hidden;
};

/* What a record would add to the trace. */
struct caller {
	struct kframe frame;
	uint64_t fp;
	enum route route;
};

enum walked {
	WALKED_ON,
	WALKED_TO_END,
	WALK_STUCK,
};

static bool is_in(const struct kframe *frame, const char *function)
{
	return !strcmp(frame->frame.name ?: "", function);
}

/* The user's registers lie at the top of the stack. A kernel thread has room for them too. */
static uint64_t user_regs_at(const struct walk *walk)
{
	return walk->trace->task.stack + walk->kernel->stack_size - walk->kernel->entry_frame_size;
}

static uint64_t return_address(const struct walk *walk, uint64_t word, uint64_t fp)
{
	return task_return_address(walk->kernel, &walk->trace->task, fp,
				   kernel_unsign(walk->kernel, word));
}

/* No chain leaves the task's stack, or goes down it. So no device is ever read in a live kernel. */
static bool may_follow(const struct walk *walk, uint64_t at)
{
	const struct kframe *last = backtrace_last(walk->trace);
	const struct ktask *task = &walk->trace->task;

	if (at < KERNEL_HALF || at % 8)
		return false;
	if (walk->on_own)
		return at >= last->sp && task_stack_has(walk->kernel, task, at + 8);
	return at >= last->sp || last->sp - at > ARCH_PAGE_MIN;
}

static struct caller caller_at(struct walk *walk, uint64_t at)
{
	const struct site *callee = backtrace_last(walk->trace)->site;
	struct caller caller = { .route = ROUTE_NONE };
	struct record record;
	uint64_t addr;

	if (!may_follow(walk, at))
		return caller;
	if (mem_read(walk->kernel->data, at, &record, sizeof(record))) {
		walk->unreadable = true;
		return caller;
	}
	caller.fp = record.fp;
	addr = return_address(walk, record.lr, record.fp);
	if (addr < walk->kernel->processor->code_base)
		return caller;
	caller.frame = kframe_at(walk->kernel, addr, false, at + offsetof(struct record, lr),
				 at + sizeof(record));
	caller.route = site_route(walk->kernel, caller.frame.site, callee);
	caller.frame.link = link_of_route(caller.route);
	return caller;
}

static bool follows_call(const struct caller *caller)
{
	return caller->frame.site && caller->frame.site->call != CALL_NONE;
}

/* `record` is how far below the caller's stack pointer the callee keeps its record, if known. */
static enum walked push_caller(struct walk *walk, struct caller caller, int32_t record)
{
	walk->sp_is_exact = record >= (int32_t)sizeof(struct record);
	if (walk->sp_is_exact)
		caller.frame.sp += record - sizeof(struct record);
	walk->fp = caller.fp;
	walk->by_link = false;
	vec_push(&walk->trace->frames, caller.frame);
	return WALKED_ON;
}

static enum walked push_past_gap(struct walk *walk, struct caller caller)
{
	caller.frame.link = LINK_UNVERIFIED;
	walk->has_gap = true;
	return push_caller(walk, caller, DEPTH_UNKNOWN);
}

/* Where the function's code has put its record, whatever the frame pointer says; or 0. */
static uint64_t record_by_code(const struct walk *walk)
{
	const struct kframe *frame = backtrace_last(walk->trace);
	const struct site *site = frame->site;

	if (!walk->sp_is_exact || site->depth == DEPTH_UNKNOWN || site->record <= 0)
		return 0;
	return frame->sp + site->depth - site->record;
}

static enum walked step_by_record(struct walk *walk)
{
	const struct site *site = backtrace_last(walk->trace)->site;
	const uint64_t placed = record_by_code(walk);
	struct caller caller = caller_at(walk, placed ?: walk->fp);

	if (placed && placed != walk->fp && walk->method == METHOD_AUTO) {
		const struct caller pointed = caller_at(walk, walk->fp);

		if (pointed.route < caller.route)
			caller = pointed;
	}
	if (caller.frame.site && kernel_is_trampoline(walk->kernel, caller.frame.frame.addr)) {
		walk->is_hidden = true;
		return push_caller(walk, caller, site->record);
	}
	if (!follows_call(&caller))
		return WALK_STUCK;
	/* Only a tracer's entry is called by code without a record, and it has yet to make one. */
	if (caller.route == ROUTE_NONE || site_lacks_record(walk->kernel, site) ||
	    (walk->by_link && !site->record) || kernel_is_trampoline(walk->kernel, site->key.addr))
		return push_past_gap(walk, caller);
	return push_caller(walk, caller, site->record);
}

static bool step_by_link_register(struct walk *walk)
{
	const struct kframe *frame = backtrace_last(walk->trace);
	const struct site *site = frame->site;
	const uint64_t link = return_address(walk, frame->regs.arm64.x[A64_LR], walk->fp);
	const uint64_t slot = frame->slot - offsetof(struct arm64_regs, pc) +
			      offsetof(struct arm64_regs, x[A64_LR]);
	struct kframe caller;

	if (!site_caller_is_link(walk->kernel, site, link,
				 caller_at(walk, walk->fp).frame.frame.addr))
		return false;
	caller = kframe_at(walk->kernel, link, false, frame->slot ? slot : 0,
			   frame->sp + MAX(site->depth, 0));
	caller.link = link_of_route(site_route(walk->kernel, caller.site, site));
	walk->sp_is_exact = site->depth != DEPTH_UNKNOWN;
	walk->by_link = true;
	vec_push(&walk->trace->frames, caller);
	return true;
}

/* The graph tracer's trampoline was returned to, and makes no record. The tracer still has one. */
static bool leave_graph_return(struct walk *walk)
{
	const struct kframe *frame = backtrace_last(walk->trace);
	const uint64_t trampoline = walk->kernel->graph_return;
	struct caller caller = { .fp = walk->fp };

	if (!frame->site->function || frame->site->function->symbol->addr != trampoline)
		return false;
	caller.frame = kframe_at(walk->kernel, return_address(walk, trampoline, walk->fp), false, 0,
				 frame->sp);
	caller.frame.link = LINK_INDIRECT;
	if (!follows_call(&caller))
		return false;
	push_caller(walk, caller, DEPTH_UNKNOWN);
	return true;
}

static void push_interrupted(struct walk *walk, const struct arm64_regs *regs, uint64_t slot)
{
	struct kframe frame = kframe_at(walk->kernel, regs->pc, true, slot, regs->sp);

	frame.saved = REGS_FULL;
	frame.regs.arm64 = *regs;
	frame.link = slot ? LINK_INTERRUPT : LINK_TOP;
	walk->fp = regs->x[A64_FP];
	walk->sp_is_exact = true;
	walk->by_link = false;
	vec_push(&walk->trace->frames, frame);
}

static bool read_regs(const struct walk *walk, uint64_t at, struct arm64_regs *regs)
{
	*regs = (struct arm64_regs){};
	return !mem_read(walk->kernel->data, at, regs, offsetof(struct arm64_regs, in_syscall));
}

/*
 * An entry points x29 at a record among the registers that it has saved. That repeats x29 and the
 * program counter, or since 6.13 is zero.
 */
static enum walked step_to_regs(struct walk *walk)
{
	const struct kframe *frame = backtrace_last(walk->trace);
	const uint64_t record_at = walk->kernel->entry_record_at;
	/* On the way out x29 is soon restored, but the registers stay at sp to the last. */
	const bool leaves = is_in(frame, "ret_to_kernel");
	const uint64_t at = leaves ? frame->sp : walk->fp - record_at;
	struct arm64_regs regs;
	struct record record;

	if (!may_follow(walk, at) || (frame->interrupted && at != frame->sp) ||
	    !read_regs(walk, at, &regs) || arm64_regs_in_user(&regs) || regs.sp < KERNEL_HALF ||
	    mem_read(walk->kernel->data, at + record_at, &record, sizeof(record)) ||
	    (record.fp && record.fp != regs.x[A64_FP]) ||
	    (leaves && regs.sp != at + walk->kernel->entry_frame_size))
		return WALK_STUCK;
	if (task_stack_has(walk->kernel, &walk->trace->task, at) &&
	    (regs.sp <= at || !task_stack_has(walk->kernel, &walk->trace->task, regs.sp)))
		return WALK_STUCK;
	push_interrupted(walk, &regs, at + offsetof(struct arm64_regs, pc));
	return WALKED_ON;
}

/* Before 5.14, the boot code jumps to the first function in C. */
static bool starts_idle_task(const struct walk *walk, const struct kframe *frame)
{
	return ends_with(frame->frame.name ?: "", "start_kernel") && may_follow(walk, walk->fp) &&
	       !peek(walk->kernel->data, walk->fp);
}

static enum walked step(struct walk *walk)
{
	const struct kframe *frame = backtrace_last(walk->trace);

	walk->on_own |= task_stack_has(walk->kernel, &walk->trace->task, frame->sp);
	if (frame->site->is_bottom || starts_idle_task(walk, frame))
		return WALKED_TO_END;
	/* The vectors serve both levels, and only the stack shows that it came from user mode. */
	if (frame->interrupted && frame->sp - user_regs_at(walk) <= walk->kernel->entry_frame_size)
		return WALKED_TO_END;
	if (frame->site->in_entry)
		return step_to_regs(walk);
	if (leave_graph_return(walk) || (frame->interrupted && step_by_link_register(walk)))
		return WALKED_ON;
	return step_by_record(walk);
}

/* Returns whether the bottom was reached. If it is `strict`, a gap ends the walk. */
static bool walk_on(struct walk *walk, bool strict)
{
	enum walked walked = WALKED_ON;

	while (walked == WALKED_ON && walk->trace->frames.count < FRAMES_MAX &&
	       !(strict && walk->has_gap))
		walked = step(walk);
	return walked == WALKED_TO_END;
}

/* Go on from the record at `at`, if that leads to the bottom without another gap. */
static bool resume_at(struct walk *walk, uint64_t at)
{
	const struct caller caller = caller_at(walk, at);
	const size_t count = walk->trace->frames.count;
	struct walk trial = *walk;

	if (!follows_call(&caller))
		return false;
	push_past_gap(&trial, caller);
	trial.has_gap = false;
	if (walk_on(&trial, true))
		return true;
	walk->trace->frames.count = count;
	return false;
}

/* Where the damage has spared the frame pointer, that says where to go on. Else any word may. */
static bool resume(struct walk *walk)
{
	const uint64_t sp = backtrace_last(walk->trace)->sp & -8;
	const uint64_t end = roundup(sp + 1, walk->kernel->stack_size);

	if (resume_at(walk, walk->fp) || resume_at(walk, caller_at(walk, walk->fp).fp))
		return true;
	for (uint64_t at = sp; at < end; at += 8)
		if (resume_at(walk, at))
			return true;
	return false;
}

/* NULL if the trace is whole. */
static const char *walk_stack(struct walk *walk)
{
	if (!walk_on(walk, false)) {
		if (walk->trace->frames.count >= FRAMES_MAX)
			return "there are too many frames";
		if (!resume(walk))
			return walk->unreadable ? "the rest of its stack cannot be read" :
						  "no caller can be proved";
		walk->has_gap = true;
	}
	if (walk->is_hidden)
		return "a tracer's record of a return address cannot be read";
	return walk->has_gap ? "some frames cannot be found" : NULL;
}

static bool start_from_switch(struct walk *walk)
{
	struct backtrace *trace = walk->trace;
	const uint64_t at = trace->task.saved_sp - offsetof(struct context, sp);
	struct context saved;
	struct kframe top;

	if (mem_read(walk->kernel->data, at, &saved, sizeof(saved)) ||
	    !task_stack_has(walk->kernel, &trace->task, saved.sp)) {
		trace->incomplete = "its saved stack pointer is missing or damaged";
		return false;
	}
	top = kframe_at(walk->kernel, kernel_unsign(walk->kernel, saved.pc), false,
			at + offsetof(struct context, pc), saved.sp);
	if (!saved.pc || !top.site->function) {
		trace->incomplete = "the top of its stack is damaged";
		return false;
	}
	walk->fp = saved.fp;
	walk->sp_is_exact = true;
	vec_push(&trace->frames, top);
	return true;
}

static void find_user_regs(const struct walk *walk)
{
	struct backtrace *trace = walk->trace;
	struct arm64_regs *regs = &trace->user_regs.arm64;
	const struct kframe *last = backtrace_last(trace);

	/* An entry that was itself interrupted may have yet to save them. */
	trace->has_user_regs = last->site->is_bottom && !last->interrupted && trace->task.stack &&
			       read_regs(walk, user_regs_at(walk), regs) &&
			       arm64_regs_in_user(regs) && regs->pc;
	regs->in_syscall = regs->syscallno != -1;
}

static void mark_stack_changes(const struct kernel *kernel, struct backtrace *trace)
{
	for (size_t i = 1; i + 1 < trace->frames.count; i++) {
		struct kframe *frame = &trace->frames.items[i];

		if (is_in(frame, "__bad_stack"))
			frame->last_on = "overflow";
		else if (frame->slot && !frame->interrupted &&
			 !task_stack_has(kernel, &trace->task, frame->slot) &&
			 task_stack_has(kernel, &trace->task, frame[1].slot))
			frame->last_on = "IRQ";
	}
}

/* The code addresses in each function's frame. Saved registers are shown as such. */
static void list_dropped(const struct walk *walk)
{
	struct kernel *kernel = walk->kernel;
	struct backtrace *trace = walk->trace;

	for (size_t i = 1; i < trace->frames.count; i++) {
		const struct kframe *caller = &trace->frames.items[i], *callee = caller - 1;

		if (caller->interrupted || caller->sp - callee->sp >= kernel->stack_size ||
		    task_stack_has(kernel, &trace->task, callee->sp) !=
			    task_stack_has(kernel, &trace->task, caller->sp))
			continue;
		for (uint64_t slot = callee->sp; slot - callee->sp < caller->sp - callee->sp;
		     slot += 8) {
			const uint64_t addr = kernel_unsign(kernel, peek(kernel->data, slot));
			struct kframe word;

			if (slot == caller->slot || !function_at(kernel, addr))
				continue;
			word = kframe_at(kernel, addr, false, slot, slot + 8);
			vec_push(&trace->dropped,
				 { word, i, kframe_objection(kernel, &word, callee) });
		}
	}
}

void arm64_unwind(struct kernel *kernel, const union regs *all,
		  const struct unwind_options *options, struct backtrace *trace)
{
	struct walk walk = { kernel, trace, options->method };

	if (all && arm64_regs_in_user(&all->arm64)) {
		trace->has_user_regs = true;
		trace->user_regs = *all;
		return;
	}
	if (all)
		push_interrupted(&walk, &all->arm64, 0);
	else if (!start_from_switch(&walk))
		return;
	trace->incomplete = walk_stack(&walk);
	find_user_regs(&walk);
	mark_stack_changes(kernel, trace);
	if (options->list_dropped)
		list_dropped(&walk);
}
