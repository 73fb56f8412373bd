/* Sending a thread's name and stacks, for the post-mortem of its process. */
#pragma once

#include "bpf/exit/task.bpf.h"
#include "bpf/lib/stream.bpf.h"

struct thread_scratch {
	struct exit_thread record;
	__u64 frames[STACK_DEPTH_MAX];
};

/* By kind: a signal can be raised by an interrupt, in the middle of an exit's probe. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct thread_scratch);
} thread_scratch SEC(".maps");

/* Not inlined, which leaves the stack to the unwinder. A loss shows in the row. */
static __noinline void send_thread(void *ctx, enum exit_kind kind, enum probe_hook hook, __u64 user,
				   bool with_kernel)
{
	struct thread_scratch *scratch = array_at(&thread_scratch, kind == EXIT_RAISED);
	struct task_key key = row_key();
	struct exit_thread *record;
	long size = 0;

	if (!scratch)
		return;
	record = &scratch->record;
	*record = (struct exit_thread){
		.event.kind = kind, .start_time = key.start_time, .user = user, .id = key.id
	};
	record->pid = current_pid();
	record->tid = current_tid();
	record->hook = hook;
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	if (TAKES_STACKS && with_kernel)
		size = bpf_get_stack(ctx, scratch->frames, sizeof(scratch->frames), 0);
	if (size < 0 || size > (long)sizeof(scratch->frames))
		size = 0;
	record->kernel_depth = size / sizeof(__u64);
	stream_send(ctx, &record->event, sizeof(*record) + size, 0);
}
