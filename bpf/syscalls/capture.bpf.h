/* Running a plan on the current task, and sending what it captures in one record or several. */
#pragma once

#include "bpf/lib/stream_batch.bpf.h"
#include "bpf/syscalls/page.bpf.h"
#include "bpf/syscalls/pid.bpf.h"

/* For each part of a record. Only loops that capture next to nothing get this far. */
#define CAPTURE_STEPS (1 << 19)

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct plan_op);
} plan_ops SEC(".maps");

static __always_inline const struct plan_op *machine_op(__u32 at)
{
	return array_at(&plan_ops, at);
}

static __always_inline long machine_read(void *to, __u32 size, __u64 address)
{
	return bpf_probe_read_user(to, size, (void *)arch_untagged(address));
}

static __always_inline long machine_read_string(void *to, __u32 size, __u64 address)
{
	return bpf_probe_read_user_str(to, size, (void *)arch_untagged(address));
}

static __always_inline bool machine_is_unmapped(struct capture *capture, __u64 address)
{
	return capture_absent_page((struct workspace *)capture, address);
}

static __always_inline void machine_pid(struct capture *capture, int pid)
{
	struct chunk *chunk = config.pids ? chunk_begin(capture) : NULL;
	__u32 number = pid < 0 ? -(__u32)pid : pid;

	if (!chunk)
		return;
	describe_pid((void *)(chunk + 1), bpf_get_current_task(), number);
	chunk_end(capture, chunk, CHUNK_PID, number, sizeof(struct captured_pid));
}

static __always_inline void machine_lookup(struct capture *capture, int dir, __u64 address,
					   unsigned int how)
{
#if CAPTURES_FILES
	if (config.looks_up)
		capture_lookup((struct workspace *)capture, dir, address, how);
#endif
}

static __always_inline bool machine_file(struct capture *capture, int fd, unsigned int wants)
{
	return capture_file((struct workspace *)capture, fd, wants);
}

static long capture_step(__u32 round, struct workspace **space)
{
	struct capture *capture = &(*space)->capture;

	return !machine_step(capture) || capture->used > config.part_size;
}

/* Run the plan until it ends or the record is full. Global, so that it is verified once. */
__noinline int capture_part(struct workspace *space)
{
	struct workspace *context = space;

	if (space && bpf_loop(CAPTURE_STEPS, capture_step, &context, 0) == CAPTURE_STEPS)
		space->capture.at = 0;
	return 0;
}

/* Before any other record. Without batches, the verifier drops the code. */
static __always_inline void send_batched_calls(void *ctx)
{
	if (config.batch_below)
		batch_flush(ctx);
}

/* Global, so that it is verified once. */
__noinline int capture_send(TRACEPOINT_CTX, struct capture *capture, __u32 worth)
{
	__u64 size;

	if (!capture)
		return -EINVAL;
	send_batched_calls(ctx);
	size = capture->used;
	barrier_var(size);
	if (size > sizeof(capture->data))
		return -E2BIG;
	/* Or a copy from before the test may be used, whose bounds 6.1 does not know. */
	barrier_var(size);
	return stream_send(ctx, &capture->head.event, size, worth);
}

struct capture_context {
	void *ctx;
	struct workspace *space;
};

static long capture_next_part(__u32 round, struct capture_context *context)
{
	struct capture *capture = &context->space->capture;
	long err;

	/* Without room for more, this part becomes the last, and the line shows what it lacks. */
	if (stream_backlog() + (config.throttle_above ? 0 : capture->used) > config.drop_above)
		return true;
	capture->head.event.flags |= SYS_MORE;
	err = capture_send(context->ctx, capture, 0);
	capture->head.event.flags &= ~SYS_MORE;
	if (err)
		return true;
	capture->used = capture->start;
	capture_part(context->space);
	return !capture->at;
}

/* Go on with a plan that has filled its first record. The last one is left to be sent. */
static __always_inline void capture_other_parts(void *ctx, struct workspace *space)
{
	struct capture_context context = { ctx, space };

	/* The verifier of 7.3 fails on a loop that it knows to have no round. */
	if (!config.history && space->capture.at)
		bpf_loop(config.parts - 1, capture_next_part, &context, 0);
}

static __always_inline void capture_run(void *ctx, struct workspace *space)
{
	if (space->capture.at) {
		capture_part(space);
		capture_other_parts(ctx, space);
	}
}
