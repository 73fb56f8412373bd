/* io_uring's tracepoints. docs/internals/io-uring.md has the design. */
#pragma once

#include "bpf/syscalls/uring/settle.bpf.h"

TRACEPOINT_PROG("?raw_tp/io_uring_submit_req", on_submit, struct io_kiocb *request)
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
TRACEPOINT_PROG("?raw_tp/io_uring_req_failed", on_refusal, const void *entry,
		struct io_kiocb *request)
{
	struct io_ring_ctx *ring = BPF_CORE_READ(request, ctx);
	struct operation *op = operation_find((__u64)request);
	struct sqe sqe;

	/* Up to 6.9 a link can be refused after its submission. */
	if (op && op->ring == ring && op->sq_head == BPF_CORE_READ(ring, cached_sq_head))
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
	if (fate != FATE_UNSENT)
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
TRACEPOINT_PROG("?raw_tp/io_uring_complete", on_complete, struct io_ring_ctx *ring, __u64 request,
		__u64 third)
{
	struct multishot_key name = { .ring = ring };
	__u64 key = request, *listed;
	struct cqe cqe;

	if (!target_enabled() || !(state.rings_used || current_is_wanted()))
		return 0;
	if (uring.passes_cqe)
		bpf_probe_read_kernel(&cqe, sizeof(cqe), (void *)third);
	else
		cqe = (struct cqe){ third, ctx[3], ctx[4] };
	if (request ? cqe.flags & IORING_CQE_F_NOTIF : !(cqe.flags & IORING_CQE_F_MORE))
		return 0;
	name.user_data = cqe.user_data;
	if (!request && (listed = bpf_map_lookup_elem(&multishots, &name)))
		key = *listed;
	if (!operation_find(key)) {
		/* It may be one that was counted as lost. */
		if (!current_is_wanted() || state.operations_full)
			return 0;
		operation_adopt((__u64)ring, request, cqe.user_data, &key);
	}
	operation_complete((void *)ctx, key, &cqe, !request);
	return 0;
}
