/* The records of an operation: its submission is the call's entry, and each completion an exit. */
#pragma once

#include "bpf/syscalls/outcome.bpf.h"
#include "bpf/syscalls/stage.bpf.h"
#include "bpf/syscalls/stash.bpf.h"
#include "bpf/syscalls/uring/operation.bpf.h"

static __always_inline struct uring_record *record_in(struct capture *capture)
{
	return (void *)capture->data;
}

/* Begin a record in the workspace, and get ready for `plan`. */
__noinline int operation_begin_record(struct workspace *space, const struct operation *op,
				      __u32 kind, __u32 plan)
{
	struct uring_record *record;

	if (!space || !op)
		return 0;
	record = record_in(&space->capture);
	*record = op->record;
	record->call.head.event.kind = kind;
	if (!operation_is_here(op)) {
		record->flags |= URING_ELSEWHERE;
		plan = 0;
	}
	machine_reset(&space->capture, plan, sizeof(*record), record->call.args, record->ret);
	return 0;
}

/* Run the rest of the plan, and send what it captures. Returns 0 if that could be done. */
static __always_inline int operation_send(void *ctx, struct workspace *space, __u64 request)
{
	space->request = (void *)request;
	capture_run(ctx, space);
	space->request = NULL;
	return capture_send(ctx, &space->capture, 1);
}

/* The io_uring_enter() that submits or waits comes before its operations. */
static __always_inline void send_staged_call(void *ctx)
{
	if (config.stages)
		stage_flush(ctx);
}

/* Returns whether the operation is still wanted. */
static __always_inline bool report_submission(void *ctx, struct workspace *space,
					      struct operation *op)
{
	struct capture *capture = &space->capture;
	__u64 request = op->record.request, stack = 0;

	if (!config.stashes && !admit_call())
		return false;
	send_staged_call(ctx);
	if (!(BPF_CORE_READ(current_task(), flags) & PF_IO_WORKER))
		stack = capture_stack(ctx);
	operation_begin_record(space, op, SYS_RECORD_SUBMITTED, op->plan);
	if (stack)
		chunk_put_value(capture, CHUNK_STACK, stack);
	space->request = (void *)request;
	capture_part(space);
	space->request = NULL;
	if (capture->missing || op->record.flags & URING_LINKED)
		op->record.call.head.event.flags |= SYS_INCOMPLETE;
	else if (config.prefilters && !capture->touches && !capture->at)
		return false;
	if (config.stashes && stash_put(request, capture)) {
		fence(&op->stashed_at);
		op->stashed_at = op->record.start;
		return true;
	}
	return (!config.stashes || admit_call()) && !operation_send(ctx, space, request);
}

static __always_inline bool send_stashed_submission(void *ctx, const struct operation *op)
{
	struct capture *capture = stash_fetch(op->record.request);

	return capture && !capture_send(ctx, capture, 1);
}

static long send_if_in_flight(void *map, __u64 *key, struct operation *op,
			      struct stash_sweep *sweep)
{
	return sweep_stash(sweep, *key, &op->stashed_at);
}

/* As send_hanging_calls(). */
SEC("?raw_tp")
int BPF_PROG(send_hanging_operations, __u64 age)
{
	struct stash_sweep sweep = sweep_begin(ctx, age);

	if (state.rings_used)
		bpf_for_each_map_elem(&operations, send_if_in_flight, &sweep, 0);
	return 0;
}

enum operation_fate {
	FATE_UNSENT,   /* nothing is to be sent */
	FATE_UNWANTED, /* the reader has its submission, and must hear of its end */
	FATE_WANTED,
};

/* Note the result, and count it or send what has to come before it. */
__noinline int operation_decide(TRACEPOINT_CTX, struct operation *op, __s32 res)
{
	bool failed = res < 0 && res >= -MAX_ERRNO, stashed, wanted;
	struct uring_record *record;

	if (!op || op->dropped)
		return FATE_UNSENT;
	record = &op->record;
	record->res = record->ret = res;
	if (op->form_flags & FORM_RETURNS_FD && op->file_index && !failed)
		record->ret =
			FD_FIXED +
			(op->file_index == IORING_FILE_INDEX_ALLOC ? res : op->file_index - 1);
	record->duration = record->flags & URING_UNTIMED ? 0 : bpf_ktime_get_ns() - record->start;
	wanted = outcome_is_wanted(failed) && record->duration >= config.min_ns;
	if (config.counts) {
		if (wanted && !(record->flags & URING_NO_RESULT))
			count_call(op->row, config.cpu_time ? 0 : record->duration, failed);
		return FATE_UNSENT;
	}
	/* A multishot request keeps its stash until a completion is wanted. */
	if (record->flags & URING_GOES_ON && !(wanted && admit_call()))
		return FATE_UNSENT;
	stashed = config.stashes && stash_claim(&op->stashed_at);
	if (stashed && !(wanted && admit_call() && send_stashed_submission(ctx, op)))
		return FATE_UNSENT;
	return wanted ? FATE_WANTED : FATE_UNWANTED;
}

/* Where the kernel has chosen the buffer, put it in the call's register. */
__noinline int operation_find_buffer(struct operation *op)
{
	struct io_ring_ctx *ring;
	void *request, *message;

	if (!op || !(op->record.sqe_flags & IOSQE_BUFFER_SELECT) ||
	    !(op->form_flags & (FORM_READS | FORM_RECEIVES)))
		return 0;
	ring = op->ring;
	request = (void *)op->record.request;
	/* One that is done at once gives its message to the next of the batch. */
	message = op->record.flags & URING_GOES_ON ||
				  BPF_CORE_READ(ring, cached_sq_head) == op->sq_head ||
				  (__s32)(BPF_CORE_READ(ring, rings, sq.head) - op->sq_head) >= 0 ?
			  op->async_data :
			  NULL;
	if (!(op->record.cqe_flags & IORING_CQE_F_BUFFER))
		op->record.call.args[1] = 0;
	else if (op->form_flags & FORM_READS)
		op->record.call.args[1] = BPF_CORE_READ((struct io_rw *)request, addr);
	else
		op->record.call.args[1] = received_buffer(request, message, op->record.res);
	return 0;
}

static __always_inline void report_completion(void *ctx, struct workspace *space,
					      struct operation *op, bool wanted)
{
	const volatile struct plan_row *row = row_at(op->row);
	__u16 *flags = &op->record.call.head.event.flags;
	__u32 plan = op->record.res < 0 ? row->start[PHASE_FAILURE] : row->start[PHASE_SUCCESS];

	send_staged_call(ctx);
	if (wanted && *flags & SYS_INCOMPLETE) {
		*flags &= ~SYS_INCOMPLETE;
		operation_begin_record(space, op, SYS_RECORD_SUBMITTED, row->start[PHASE_AGAIN]);
		space->capture.head.event.flags |= SYS_AGAIN;
		operation_send(ctx, space, op->record.request);
	}
	operation_find_buffer(op);
	operation_begin_record(space, op, SYS_RECORD_COMPLETED, wanted ? plan : 0);
	operation_send(ctx, space, op->record.request);
}
