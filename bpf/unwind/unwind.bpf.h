/*
 * User stacks for any BPF program, whatever its type. unwind_user_stack() gives the current task's
 * stack as a 64-bit id, to count or to put in an event. The first time that an id comes up, its
 * frames go to user space in an event of their own; core/stack/user/user_stacks.h takes those.
 */
#pragma once

#include "bpf/unwind/copy.bpf.h"
#include "bpf/unwind/memo.bpf.h"
#include "bpf/unwind/sent.bpf.h"

#ifdef UNWIND_KEEPS_LATEST
/* Each thread's latest id, whose event may be sent much later. User space removes ended threads. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} unwind_latest SEC(".maps");

__noinline int unwind_note_latest(__u64 id)
{
	__u32 tid = current_tid();
	__u64 *latest = bpf_map_lookup_elem(&unwind_latest, &tid);

	if (latest)
		*latest = id;
	else
		bpf_map_update_elem(&unwind_latest, &tid, &id, BPF_ANY);
	return 0;
}
#endif

/* Not per CPU: a uprobe's program can be preempted by another run of itself. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct walk);
} unwind_walks SEC(".maps");

/* The position of a walk that is now ours, or -1. */
__noinline int unwind_claim(void)
{
	__u32 at = bpf_get_smp_processor_id();

	for (int spare = 0; spare <= UNWIND_SPARE_WALKS_MAX; spare++) {
		struct walk *walk = array_at(&unwind_walks, at);

		if (!walk)
			break;
		if (!__sync_val_compare_and_swap(&walk->busy, 0, 1))
			return at;
		at = unwind_config.cpu_count + spare;
	}
	return -1;
}

/* A walk that has failed may have done so before it came to the runtime's code. */
__noinline int unwind_runs_python(struct walk *walk)
{
	if (!walk)
		return false;
	if (walk->event.end != UNWIND_COMPLETE)
		runtimes_follow_hints(&walk->runtimes, &walk->regions);
	if (!runtimes_have(&walk->runtimes, RUNTIME_PYTHON))
		return false;
	walk->off_trail = true;
	walk->python.thread_pointer = walk->cursor.thread_pointer;
	walk->python.salt = walk->salt;
	walk->python.with_lines = unwind_config.lines;
	return true;
}

/* A test would not do: 6.1 does not apply it to a copy that the compiler has put on the stack. */
#define EVENT_SIZE_MASK 0xffff

_Static_assert(sizeof(struct unwind_event) + sizeof(((struct walk *)0)->room) <= EVENT_SIZE_MASK &&
		       offsetof(struct walk, event) + EVENT_SIZE_MASK <= sizeof(struct walk),
	       "the mask cuts no event, and bounds any for the verifier");

static __always_inline __u64 unwind_send(void *ctx, struct walk *walk)
{
	struct unwind_event *event = &walk->event;
	__u64 size = sizeof(*event) + event->frame_count * sizeof(event->frames[0]);

	if (event->end == UNWIND_GOING)
		size += copy_stack(walk);
	walk->event_size = size;
	if (unwind_runs_python(walk))
		walk_mix(walk,
			 python_walk(ctx, &walk->python, &walk->runtimes.places[RUNTIME_PYTHON]));
	event->id = walk->hash | 1ULL << 63;
	if (unwind_was_sent(&event->id))
		return event->id;

	if (runtimes_have(&walk->runtimes, RUNTIME_PYTHON) &&
	    !python_send(ctx, &walk->python, event->id))
		return UNWIND_ID_LOST;
	event->event.kind = UNWIND_EVENT_KIND;
	event->pid = current_pid();
	size = walk->event_size & EVENT_SIZE_MASK;
	return unwind_send_once(ctx, &event->event, size, &event->id) ? event->id : UNWIND_ID_LOST;
}

/* `at_entry` says that the task is at a function's first instruction, as under most uprobes. */
static __always_inline __u64 unwind_user_stack(void *ctx, bool at_entry)
{
	int position = unwind_claim(), result;
	struct walk *walk = array_at(&unwind_walks, position);
	__u64 id;

	if (!walk)
		return UNWIND_ID_LOST;
	result = walk_begin(walk, at_entry);
	if (result != WALK_BEGUN) {
		id = (__u32)result;
	} else if (memo_recall(walk, position)) {
		id = walk->event.id;
	} else {
		walk_stack(walk);
		id = unwind_send(ctx, walk);
		if (id != UNWIND_ID_LOST)
			memo_keep(walk, position);
	}
	fence(&walk->busy);
	walk->busy = 0;
#ifdef UNWIND_KEEPS_LATEST
	unwind_note_latest(id);
#endif
	return id;
}
