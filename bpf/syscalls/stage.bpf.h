/*
 * One record for a quick call, which costs it a quarter less than two. The entry is staged in its
 * CPU's workspace, where the exit joins it. It is sent alone as soon as the task leaves the CPU or
 * anything else is to be reported there. Either way it keeps its time, and so its place in the
 * stream. Whole calls then share a record, in a batch.
 */
#pragma once

#include "bpf/syscalls/capture.bpf.h"

/* The exit of a call that took longer has a record, and a place among the others, of its own. */
#define QUICK_CALL_NS 50000

/* sched_switch runs with interrupts off, when the kernel has too few blocks for a large spill. */
static __always_inline bool can_stage(const struct capture *capture)
{
	return !capture->at && !capture->missing &&
	       (capture->used <= SPILL_SMALL || stream_backlog() + STREAM_BATCH_MAX <= spill.above);
}

static __always_inline void stage_entry(struct workspace *space)
{
	space->capture.head.event.time = bpf_ktime_get_ns();
	barrier();
	space->stage = STAGE_WAITING;
}

/* The staged entry, which is now the caller's to send; or NULL. An interrupt may want it too. */
static __always_inline struct workspace *stage_take(void)
{
	struct workspace *space = config.stages ? workspace_for(WORK_STAGE) : NULL;

	if (!space || space->stage != STAGE_WAITING ||
	    __sync_val_compare_and_swap(&space->stage, STAGE_WAITING, STAGE_TAKEN) != STAGE_WAITING)
		return NULL;
	return space;
}

static __always_inline void stage_send(void *ctx, struct workspace *space)
{
	__u64 size = space->capture.used;

	send_batched_calls(ctx);
	barrier_var(size);
	if (size <= sizeof(space->capture.data)) {
		barrier_var(size);
		stream_emit_stamped(ctx, &space->capture.head.event, size);
	}
	barrier();
	space->stage = STAGE_FREE;
}

/* For a whole call. Returns false if it is still to be sent. */
static __always_inline bool stage_batch(void *ctx, struct workspace *space)
{
	if (!config.batch_below || stream_backlog() >= config.batch_below ||
	    !batch_add(ctx, &space->capture.head.event, space->capture.used))
		return false;
	barrier();
	space->stage = STAGE_FREE;
	return true;
}

/* Global, so that it is verified once. */
__noinline int stage_flush(TRACEPOINT_CTX)
{
	struct workspace *space = stage_take();

	if (space)
		stage_send(ctx, space);
	else
		send_batched_calls(ctx);
	return 0;
}

/* The reader runs this too, on a CPU whose batch it is waiting for. */
SEC("raw_tp/sched_switch")
int on_switch(void *ctx)
{
	struct workspace *space = workspace_for(WORK_STAGE);

	if ((space && space->stage == STAGE_WAITING) || (config.batch_below && batch_is_waiting()))
		stage_flush(ctx);
	return 0;
}

/* Add the exit to a staged entry. If it returns false, the entry is as it was. */
static __always_inline bool stage_join(struct workspace *space, const struct thread *thread,
				       __u32 plan, __s64 ret, __u64 cpu_time)
{
	struct capture *capture = &space->capture;
	__u64 duration = bpf_ktime_get_ns() - capture->head.event.time;
	struct chunk *chunk = chunk_begin(capture);
	__u32 entry_size = capture->used;

	if (!chunk || duration > QUICK_CALL_NS || capture->head.serial != thread->serial ||
	    capture->head.tid != thread->tid)
		return false;
	*(struct captured_exit *)(chunk + 1) = (struct captured_exit){ ret, duration, cpu_time };
	chunk_end(capture, chunk, CHUNK_EXIT, 0, sizeof(struct captured_exit));
	machine_reset(capture, plan, capture->used, thread->args, ret);
	if (plan)
		capture_part(space);
	if (capture->at) {
		capture->used = entry_size;
		return false;
	}
	capture->head.event.flags |= SYS_WHOLE;
	return true;
}
