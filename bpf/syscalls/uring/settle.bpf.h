/*
 * Requests that end without a trace event: by a success under IOSQE_CQE_SKIP_SUCCESS, or into a
 * full completion queue. They keep their result while they lie in their ring's free list.
 */
#pragma once

#include "bpf/syscalls/uring/report.bpf.h"

/* How many requests one look at a free list can find, and how many others it passes over. */
#define FREED_MAX 256
#define FREED_OTHERS 32

struct freed {
	__u64 requests[FREED_MAX];
	__u32 count, others;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct freed);
} freed_requests SEC(".maps");

#define RECENT_RINGS 1024

/* When a ring was last created at each address. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, RECENT_RINGS);
	__type(key, struct io_ring_ctx *);
	__type(value, __u64);
} ring_births SEC(".maps");

/* A new ring can get the address of one that has gone, and the addresses of its requests too. */
static __always_inline bool ring_was_replaced(const struct operation *op)
{
	__u64 *birth = bpf_map_lookup_elem(&ring_births, &op->ring);

	return birth && *birth > op->record.start;
}

/* It is no longer in flight. If `intact`, it still has its result, though not its time. */
__noinline int operation_settle(TRACEPOINT_CTX, __u64 request, int intact)
{
	struct workspace *space = workspace_for(WORK_ENTRY);
	struct operation *op = operation_find(request);
	enum operation_fate fate;

	if (!op || !space || __sync_lock_test_and_set(&op->settled, true))
		return 0;
	op->record.flags &= ~URING_GOES_ON;
	op->record.flags |=
		URING_UNTIMED | (intact && !ring_was_replaced(op) ? 0 : URING_NO_RESULT);
	op->record.cqe_flags = 0;
	fate = operation_decide(ctx, op, BPF_CORE_READ((struct io_kiocb *)request, cqe.res));
	if (!config.counts && fate != FATE_UNSENT) {
		operation_begin_record(space, op, SYS_RECORD_COMPLETED, 0);
		capture_send(ctx, &space->capture, 1);
	}
	return operation_forget(op);
}

struct free_walk {
	void *ctx;
	struct freed *freed;
	struct io_ring_ctx *ring;
	struct io_wq_work_node *node;
	__u64 began;
};

/* The list is not locked, so a request may be taken from it, and submitted, under our hands. */
static __always_inline bool was_in_flight(const struct free_walk *walk, __u64 request)
{
	struct operation *op = operation_find(request);

	return op && op->ring == walk->ring && op->record.start < walk->began;
}

static long note_if_freed(__u32 round, struct free_walk *walk)
{
	__u64 request = (__u64)walk->node - bpf_core_field_offset(struct io_kiocb, comp_list);
	struct freed *freed = walk->freed;

	if (was_in_flight(walk, request))
		freed->requests[freed->count++ % FREED_MAX] = request;
	else
		freed->others++;
	walk->node = (void *)word_at(walk->node);
	return !walk->node || freed->others > (state.skipping ? FREED_OTHERS : 0);
}

static long settle_oldest(__u32 round, struct free_walk *walk)
{
	__u64 request = walk->freed->requests[--walk->freed->count % FREED_MAX];

	if (was_in_flight(walk, request))
		operation_settle(walk->ctx, request, true);
	return false;
}

/* Report those at the top of a free list, which is a stack. */
__noinline int free_list_settle(TRACEPOINT_CTX, __u64 ring, __u64 first)
{
	struct free_walk walk = { ctx, array_at(&freed_requests, 0), (void *)ring, (void *)first,
				  bpf_ktime_get_ns() };

	if (!uring.enabled || !walk.freed || !first)
		return 0;
	walk.freed->count = walk.freed->others = 0;
	bpf_loop(FREED_MAX, note_if_freed, &walk, 0);
	bpf_loop(walk.freed->count, settle_oldest, &walk, 0);
	return 0;
}

static __always_inline void ring_settle(void *ctx, struct io_ring_ctx *ring)
{
	free_list_settle(ctx, (__u64)ring, (__u64)BPF_CORE_READ(ring, submit_state.free_list.next));
	if (bpf_core_field_exists(ring->locked_free_list))
		free_list_settle(ctx, (__u64)ring,
				 (__u64)BPF_CORE_READ(ring, locked_free_list.first));
}

/* At the exit of any call. */
static __always_inline void settle_entered_ring(void *ctx, struct task_struct *task)
{
	const struct pt_regs *regs = task_regs(task);
	__u64 args[SYS_REGISTERS];
	struct file *file;

	if (!uring.enabled || !state.rings_used || call_number(regs) != uring.enter_number)
		return;
	call_arguments(args, regs, call_is_compat(task));
	file = args[3] & IORING_ENTER_REGISTERED_RING ? registered_ring(args[0]) : file_of(args[0]);
	ring_settle(ctx, BPF_CORE_READ(file, private_data));
}

/* A request is being prepared again, so the operation that had it is over. */
static __always_inline void settle_former_use(void *ctx, struct io_kiocb *request,
					      const struct operation *op)
{
	struct io_ring_ctx *ring = BPF_CORE_READ(request, ctx);

	operation_settle(ctx, (__u64)request,
			 op->ring == ring && operation_is_here(op) &&
				 (__s32)(BPF_CORE_READ(ring, cached_sq_head) - op->sq_head) > 0);
}
