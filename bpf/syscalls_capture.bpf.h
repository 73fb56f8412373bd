/* Running a plan on the current task, and sending what it captures in one record or several. */
#pragma once

#include "bpf/stream_batch.bpf.h"
#include "bpf/syscalls_file.bpf.h"
#include "bpf/syscalls_x86.bpf.h"

/* For each part of a record. Only loops that capture next to nothing get this far. */
#define CAPTURE_STEPS (1 << 19)
#define VM_READ_OR_WRITE 0x3

struct CORE_TYPE vm_area_struct {
	unsigned long vm_flags;
};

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
	return bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline long machine_read_string(void *to, __u32 size, __u64 address)
{
	return bpf_probe_read_user_str(to, size, (void *)address);
}

static long note_vm_flags(struct task_struct *task, struct vm_area_struct *area, __u64 *flags)
{
	*flags = BPF_CORE_READ(area, vm_flags);
	return 0;
}

/* BPF cannot fault a page in, so a failed read does not show that the address is bad. */
__noinline int address_is_unmapped(__u64 address)
{
	__u64 flags = 0;
	long err;

	if (!address_is_users(address))
		return true;
	err = bpf_find_vma(bpf_get_current_task_btf(), address, note_vm_flags, &flags, 0);
	return err ? err == -ENOENT : !(flags & VM_READ_OR_WRITE);
}

static __always_inline bool machine_is_unmapped(__u64 address)
{
	return address_is_unmapped(address);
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
	if (stream_backlog() + (config.hold_above ? 0 : capture->used) > config.drop_above)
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

	if (space->capture.at)
		bpf_loop(config.parts - 1, capture_next_part, &context, 0);
}

static __always_inline void capture_run(void *ctx, struct workspace *space)
{
	if (space->capture.at) {
		capture_part(space);
		capture_other_parts(ctx, space);
	}
}
