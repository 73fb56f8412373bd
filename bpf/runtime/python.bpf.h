/* Reading the current thread's Python frames, and sending the code objects that are new. */
#pragma once

#include "bpf/runtime/runtime.bpf.h"
#include "bpf/unwind/sent.bpf.h"

#define PYTHON_FUNCTION __noinline
#include "bpf/runtime/python_reader.h"

#define PYTHON_STATES_KEPT 4096

/* Where the state of a thread was found last, by a hash of its thread pointer. Only a guess. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_STATES_KEPT);
	__type(key, __u32);
	__type(value, __u64);
} python_states SEC(".maps");

PYTHON_INLINE bool python_read(struct python_reader *reader, void *buf, __u64 size, __u64 addr)
{
	return !bpf_probe_read_user(buf, size, (void *)addr);
}

static __always_inline __u64 *python_kept_state(const struct python_reader *reader)
{
	return array_at(&python_states, python_mix(reader->thread_pointer, 0) % PYTHON_STATES_KEPT);
}

/*
 * A program's first thread sets its own pointer, which the kernel may see only at a switch of
 * tasks. Until it has another thread, or is a fork's child, every state is its own.
 */
static __always_inline bool python_is_first_and_alone(void)
{
	struct task_struct *task = current_task();

	return !(BPF_CORE_READ(task, flags) & PF_FORKNOEXEC) &&
	       BPF_CORE_READ(task, signal, live.counter) == 1;
}

static long python_search(__u32 round, struct python_reader **reader)
{
	int more = python_next_thread(*reader);

	barrier_var(more);
	return !more;
}

__noinline int python_find_thread(struct python_reader *reader, struct runtime_place *place)
{
	struct python_reader *context = reader;
	__u64 *kept;

	if (!reader || !place || !(kept = python_kept_state(reader)))
		return 0;
	reader->layout = place->layout.python;
	python_begin(reader, place->bias);
	reader->takes_any_thread = UNWIND_THREAD_POINTER_LAGS && python_is_first_and_alone();
	reader->thread = reader->takes_any_thread ? 0 : *kept;
	if (reader->thread && python_try_thread(reader))
		return 0;
	reader->thread = 0;
	bpf_loop(PYTHON_THREADS_MAX, python_search, &context, 0);
	if (reader->frame && !reader->takes_any_thread)
		*kept = reader->thread;
	return 0;
}

struct python_walk {
	struct python_reader *reader;
	void *ctx;
};

static long python_step(__u32 round, struct python_walk *walk)
{
	struct python_reader *reader = walk->reader;
	int step = python_next_frame(reader);

	barrier_var(step);
	if (step == PYTHON_DONE)
		return 1;
	if (step != PYTHON_NEW_CODE || unwind_was_sent(&reader->code.head.id))
		return 0;
	reader->code.head.event.kind = RUNTIME_METHOD_KIND;
	reader->code.head.event.flags = RUNTIME_PYTHON;
	/* A stack that lacks a name must not have the id of the whole one. */
	if (!unwind_send_once(walk->ctx, &reader->code.head.event, python_complete_code(reader),
			      &reader->code.head.id))
		reader->hash++;
	return 0;
}

/* With `thread_pointer`, `salt` and `with_lines` set. Returns a hash of the frames. */
static __always_inline __u64 python_walk(void *ctx, struct python_reader *reader,
					 struct runtime_place *place)
{
	struct python_walk walk = { reader, ctx };
	__u64 *kept;

	python_find_thread(reader, place);
	bpf_loop(PYTHON_STEPS_MAX, python_step, &walk, 0);
	/* The state may have been freed, and only look like the thread's. */
	if (reader->stack.end == UNWIND_NO_PYTHON && (kept = python_kept_state(reader)))
		*kept = 0;
	return reader->hash + reader->stack.end;
}

/* Send the frames, as those of a stack. Returns false if they found no room. */
static __always_inline bool python_send(void *ctx, struct python_reader *reader, __u64 id)
{
	struct python_stack *stack = &reader->stack;
	__u64 last = (stack->count - 1) % UNWIND_MAX_FRAMES;

	stack->head.event.kind = RUNTIME_FRAMES_KIND;
	stack->head.event.flags = RUNTIME_PYTHON;
	stack->head.id = id;
	return !stack->count || !stream_send(ctx, &stack->head.event,
					     offsetof(struct python_stack, frames[1]) +
						     last * sizeof(*stack->frames),
					     0);
}
