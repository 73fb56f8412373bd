#include "cmd/bt/unwind/backtrace.h"

void backtrace_clear(struct backtrace *trace)
{
	vec_for_each(dropped, &trace->dropped)
		free(dropped->reason);
	trace->frames.count = trace->dropped.count = 0;
	trace->processor = NULL;
	trace->has_user_regs = false;
	trace->incomplete = NULL;
}

void backtrace_deinit(struct backtrace *trace)
{
	backtrace_clear(trace);
	vec_deinit(&trace->frames);
	vec_deinit(&trace->dropped);
}

const char *link_name(enum link link)
{
	static const char *const names[] = {
		[LINK_TOP] = "top",
		[LINK_DIRECT] = "direct",
		[LINK_TAIL] = "tail",
		[LINK_INDIRECT] = "indirect",
		[LINK_INTERRUPT] = "interrupt",
		[LINK_UNVERIFIED] = "unverified",
	};

	return names[link];
}

enum link link_of_route(enum route route)
{
	switch (route) {
	case ROUTE_DIRECT:
		return LINK_DIRECT;
	case ROUTE_TAIL:
		return LINK_TAIL;
	case ROUTE_INDIRECT:
	case ROUTE_TAIL_INDIRECT:
		return LINK_INDIRECT;
	default:
		return LINK_UNVERIFIED;
	}
}

struct kframe kframe_at(struct kernel *kernel, uint64_t addr, bool interrupted, uint64_t slot,
			uint64_t sp)
{
	struct site *site = site_at(kernel, addr, interrupted);

	return (struct kframe){
		.frame = site->frame,
		.slot = slot,
		.sp = sp,
		.site = site,
		.interrupted = interrupted,
	};
}

char *kframe_objection(struct kernel *kernel, const struct kframe *word,
		       const struct kframe *callee)
{
	const char *name = callee->frame.name ?: "the code above";
	const struct function *called;

	if (word->interrupted)
		return xstrdup("registers saved by an interrupt that is over");
	if (callee->site->is_bottom)
		return xasprintf("below %s, where the stack begins", name);
	if (callee->site->in_entry && !callee->interrupted &&
	    word->slot - callee->sp < kernel->processor->regs_size)
		return xstrdup("a saved register");
	if (word->site->call == CALL_NONE)
		return xstrdup("follows no call");
	if (site_route(kernel, word->site, callee->site) != ROUTE_NONE ||
	    word->site->call != CALL_DIRECT)
		return xasprintf("left over inside the frame of %s", name);
	called = function_at(kernel, word->site->target);
	return xasprintf("calls %s, not %s", called ? called->symbol->name : "unnamed code", name);
}
