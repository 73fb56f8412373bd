#include "core/stack/kernel_stack.h"

#include "core/arch/arch.h"
#include "core/base/text.h"
#include "core/os/procfs.h"
#include "symbols/kernel/kallsyms.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

/* Tracing adds no more frames than this. */
#define MACHINERY_DEPTH 8

/* It cannot be changed while a program that takes stacks is loaded. */
unsigned int kernel_stack_depth_max(void)
{
	static uint64_t depth;

	depth = depth ?:
			read_number_at(AT_FDCWD, "/proc/sys/kernel/perf_event_max_stack",
				       STACK_DEPTH_MAX);
	return MIN(depth, STACK_DEPTH_MAX);
}

static bool is_named(const struct frame *frame, const char *wildcard)
{
	return frame->name && !fnmatch(wildcard, frame->name, 0);
}

/* Below an interrupt's entry lies the very instruction that was interrupted. */
static bool is_interrupt_entry(const struct frame *frame)
{
	return is_named(frame, ARCH_EXCEPTION_STUBS);
}

static bool is_bpf(const struct frame *frame)
{
	return !frame->object || !strcmp(frame->object, "bpf");
}

/* What stands between a tracepoint and its program, in that order; some are often inlined. */
static size_t count_tracepoint_glue(const struct frame *frames, size_t depth)
{
	static const char *const glue[] = { "perf_trace_*", "__bpf_trace_*", "__traceiter_*",
					    "__do_trace_*", "trace_*" };
	size_t at = 0;

	/* Through perf, the stack begins after the program's own frames. */
	for (size_t i = 0; i < MIN(depth, MACHINERY_DEPTH) && !at; i++)
		if (is_named(&frames[i], "bpf_trace_run*"))
			at = i + 1;
	for (size_t i = 0; i < ARRAY_SIZE(glue) && at < depth; i++)
		at += is_named(&frames[at], glue[i]);
	return at;
}

static size_t count_trampoline(const struct frame *frames, size_t depth)
{
	size_t at = 0;

	while (at + 1 < MIN(depth, MACHINERY_DEPTH) && frames[0].name &&
	       (is_bpf(&frames[at]) || is_named(&frames[at], "bpf_get_stack_raw_tp")))
		at++;
	return at;
}

static bool is_return_hook(const struct frame *frame)
{
	return is_named(frame, "return_to_handler") || is_named(frame, "*_trampoline");
}

/*
 * A walk by frame pointers misses the caller of a function that has no frame yet. Once a sampled
 * function has made a call, its link register leads back into itself.
 */
static void add_caller(struct kernel_names *names, enum probe_hook hook, const struct frame *leaf,
		       uint64_t caller, framevec *frames)
{
	struct frame frame = kernel_names_frame(names, caller, true);
	bool is_stale = hook == HOOK_TIMER &&
			(!leaf->name || frame.addr - frame.offset == leaf->addr - leaf->offset);

	if (frame.name && !is_return_hook(&frame) && !is_stale)
		vec_push(frames, frame);
}

void kernel_stack_resolve(struct kernel_names *names, enum probe_hook hook, const __u64 *addrs,
			  size_t depth, uint64_t caller, framevec *frames)
{
	size_t first = frames->count, machinery = 0;
	bool is_return = hook != HOOK_TIMER;
	struct frame *top;

	if (!depth)
		return;
	/* Where the walk begins in the frame of the helper that took it, the first comes twice. */
	if (hook == HOOK_TRACEPOINT && depth > 1 && addrs[0] == addrs[1]) {
		addrs++;
		depth--;
	}
	for (size_t i = 0; i < depth; i++) {
		struct frame frame = kernel_names_frame(names, addrs[i],
							is_return && (i || hook != HOOK_KPROBE));

		vec_push(frames, frame);
		is_return = !is_interrupt_entry(&frame);
		if (!i && caller && (depth == 1 || addrs[1] != caller))
			add_caller(names, hook, &frame, caller, frames);
	}

	top = &frames->items[first];
	if (hook == HOOK_TRACEPOINT)
		machinery = count_tracepoint_glue(top, depth);
	else if (hook == HOOK_FENTRY)
		machinery = count_trampoline(top, depth);
	frames->count -= machinery;
	memmove(top, top + machinery, (frames->count - first) * sizeof(*top));
	/* The address is just past the probe's own instruction, but the call has only begun. */
	if (hook == HOOK_KPROBE || hook == HOOK_FENTRY)
		top->addr -= TAKE(top->offset, 0);
}

static void find_vmlinux(struct kernel_lines *lines)
{
	_cleanup_(kallsyms_freep) struct kallsyms *table = NULL;
	const struct ksym *text = kallsyms_load(&table) ? NULL : kallsyms_find(table, "_stext");

	lines->symbolizer = symbolizer_new(lines->symbolizer_flags);
	if (text)
		vmlinux_find(&lines->vmlinux, lines->symbolizer,
			     &(struct vmlinux_options){ .text = text->addr });
}

void kernel_stack_add_lines(struct kernel_lines *lines, enum probe_hook hook, framevec *frames)
{
	_cleanup_(vec_deinitp) framevec plain = TAKE(*frames, (framevec){});
	bool is_return = hook == HOOK_TRACEPOINT || hook == HOOK_ASLEEP;

	if (plain.count && !lines->symbolizer)
		find_vmlinux(lines);
	vec_for_each(frame, &plain) {
		struct frame found[RESOLVE_MAX_FRAMES];
		size_t count;

		found[0] = *frame;
		count = vmlinux_lines(&lines->vmlinux, is_return, found, ARRAY_SIZE(found));
		for (size_t i = 0; i < count; i++)
			vec_push(frames, found[i]);
		is_return = !is_interrupt_entry(frame);
	}
}
