/* io_uring's tracepoints. docs/internals/io-uring.md has the design. */
#pragma once

#include "bpf/syscalls/uring/settle.bpf.h"

TRACEPOINT_PROG("?raw_tp/io_uring_create", on_new_ring, int fd, struct io_ring_ctx *ring)
{
	__u64 now = bpf_ktime_get_ns();

	if (state.rings_used)
		bpf_map_update_elem(&ring_births, &ring, &now, BPF_ANY);
	return 0;
}

/* A program that loaded it directly could not be attached to a tracepoint with fewer. */
static __always_inline __u64 argument(void *ctx, int index)
{
	return word_at((__u64 *)ctx + index);
}

static __always_inline int handle_submission(void *ctx, struct io_kiocb *request)
{
	struct operation *op = operation_find((__u64)request);
	struct workspace *space;

	if (op)
		settle_former_use(ctx, request, op);
	if (!current_is_wanted())
		return 0;
	operation_submit((__u64)request);
	op = operation_find((__u64)request);
	space = workspace_for(WORK_ENTRY);
	if (!config.counts && op && space && !op->dropped)
		op->dropped = !report_submission(ctx, space, op);
	return 0;
}

/* A completion follows, and captures the arguments. */
static __always_inline int handle_refusal(void *ctx, const void *entry, struct io_kiocb *request)
{
	struct io_ring_ctx *ring = BPF_CORE_READ(request, ctx);
	struct operation *op = operation_find((__u64)request);
	struct sqe sqe;

	/* Up to 6.9 a link can be refused after its submission. */
	if (op && op->ring == ring && op->sq_head == BPF_CORE_READ(ring, cached_sq_head) &&
	    !ring_was_replaced(op))
		return 0;
	if (op)
		settle_former_use(ctx, request, op);
	if (!current_is_wanted())
		return 0;
	bpf_probe_read_kernel(&sqe, sizeof(sqe), entry);
	operation_create((__u64)ring, (__u64)request, &sqe);
	op = operation_find((__u64)request);
	if (op)
		op->record.call.head.event.flags |= SYS_INCOMPLETE;
	return 0;
}

static __always_inline int operation_complete(void *ctx, __u64 request, const struct cqe *cqe,
					      bool goes_on)
{
	struct workspace *space = workspace_for(WORK_ENTRY);
	struct operation *op = operation_find(request);
	enum operation_fate fate;

	if (!op || !space)
		return 0;
	if (state.skipping)
		ring_settle(ctx, op->ring);
	goes_on = goes_on && op->multishot;
	op->record.cqe_flags = cqe->flags;
	op->record.flags = (op->record.flags & ~URING_GOES_ON) | (goes_on ? URING_GOES_ON : 0);
	fate = operation_decide(ctx, op, cqe->res);
	if (!config.counts && fate != FATE_UNSENT)
		report_completion(ctx, space, op, fate == FATE_WANTED);
	if (!goes_on)
		return operation_forget(op);
	op->record.flags &= ~URING_UNTIMED;
	op->record.start = bpf_ktime_get_ns();
	return 0;
}

/*
 * A CQE without a request is one of a multishot's, or is no operation's result at all: a message
 * from another ring, or word that a buffer or a file is free again.
 */
static __always_inline int handle_completion(void *ctx, struct io_ring_ctx *ring)
{
	struct multishot_key name = { .ring = ring };
	__u64 request, key, *listed;
	struct cqe cqe;

	if (!target_enabled() || !(state.rings_used || current_is_wanted()))
		return 0;
	key = request = argument(ctx, 1);
	if (uring.passes_cqe)
		bpf_probe_read_kernel(&cqe, sizeof(cqe), (void *)argument(ctx, 2));
	else
		cqe = (struct cqe){ argument(ctx, 2), argument(ctx, 3), argument(ctx, 4) };
	if (request ? cqe.flags & IORING_CQE_F_NOTIF : !(cqe.flags & IORING_CQE_F_MORE))
		return 0;
	name.user_data = cqe.user_data;
	if (!request && (listed = bpf_map_lookup_elem(&multishots, &name)))
		key = *listed;
	if (!operation_find(key)) {
		/* A request may have been counted as lost. A multishot's further results have not.
		 */
		if (!current_is_wanted() || (request && state.operations_full))
			return 0;
		operation_adopt((__u64)ring, request, cqe.user_data, &key);
	}
	return operation_complete(ctx, key, &cqe, !request);
}

static __always_inline int handle_event(void *ctx, void *first, enum uring_event event)
{
	if (event == URING_SUBMISSION)
		return handle_submission(ctx, first);
	if (event == URING_REFUSAL)
		return handle_refusal(ctx, first, (void *)argument(ctx, 1));
	return handle_completion(ctx, first);
}

/* Most of their code is shared, and so is verified once where a link can name the event. */
TRACEPOINT_PROG("?raw_tp", on_uring_event, void *first)
{
	return handle_event(ctx, first, tracepoint_tag(ctx));
}

TRACEPOINT_PROG("?raw_tp", on_submit, void *first)
{
	return handle_event(ctx, first, URING_SUBMISSION);
}

TRACEPOINT_PROG("?raw_tp", on_refusal, void *first)
{
	return handle_event(ctx, first, URING_REFUSAL);
}

TRACEPOINT_PROG("?raw_tp", on_complete, void *first)
{
	return handle_event(ctx, first, URING_COMPLETION);
}
