/*
 * The machine that runs capture plans. It is compiled for BPF, and for the host by the test that
 * compares what plans capture with what the decoder reads.
 *
 * All its state is in memory and each step is short, so the verifier has few paths to follow.
 */
#pragma once

#include "bpf/syscalls/plan.h"
#include "core/arch/arch.h"

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>

/* The most that one step adds: a path of PATH_MAX and a socket. */
#define CAPTURE_STEP_MAX (PATH_MAX + 512)

_Static_assert(ARCH_PAGE_MIN <= PATH_MAX, "a step copies up to a page");

struct capture {
	__u64 regs[PLAN_REGISTERS];
	__u64 copied;  /* by the current operation so far */
	__u32 at;      /* the current operation; 0 at the end */
	__u32 used;    /* of `data` */
	__u32 missing; /* a page was mapped but not in memory */
	__u32 touches; /* a file that the path filter may want */
	__u32 start;   /* where in `data` the chunks begin */
	union {
		struct sys_record head;
		struct sys_enter_record enter;
		struct sys_exit_record exit;
		char data[CAPTURE_PART_MAX + CAPTURE_STEP_MAX];
	};
};

/* What the includer provides. The reads behave as bpf_probe_read_user() and its _str() do. */
static const struct plan_op *machine_op(__u32 at);
static long machine_read(void *to, __u32 size, __u64 address);
static long machine_read_string(void *to, __u32 size, __u64 address);
static bool machine_is_unmapped(struct capture *capture, __u64 address);
static bool machine_file(struct capture *capture, int fd, unsigned int wants);
static void machine_pid(struct capture *capture, int pid);
static void machine_lookup(struct capture *capture, int dir, __u64 address, unsigned int how);

#define MACHINE_INLINE static inline __attribute__((always_inline))
/* Keeps the compiler from proving a bound in a way that the verifier cannot follow. */
#define MACHINE_OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

/* Where the next chunk goes, with CAPTURE_STEP_MAX bytes of room; or NULL. */
MACHINE_INLINE struct chunk *chunk_begin(struct capture *capture)
{
	__u64 used = capture->used;

	MACHINE_OPAQUE(used);
	if (used > CAPTURE_PART_MAX)
		return NULL;
	MACHINE_OPAQUE(used);
	return (struct chunk *)(capture->data + used);
}

MACHINE_INLINE void chunk_end(struct capture *capture, struct chunk *chunk, enum chunk_kind kind,
			      __u64 key, __u32 size)
{
	*chunk = (struct chunk){ key, size, kind };
	capture->used += CHUNK_SPAN(size);
}

MACHINE_INLINE void chunk_put_value(struct capture *capture, enum chunk_kind kind, __u64 value)
{
	struct chunk *chunk = chunk_begin(capture);

	if (chunk)
		chunk_end(capture, chunk, kind, value, 0);
}

/* Copy up to the end of a page, so that a fault loses nothing before it. Returns the next step. */
MACHINE_INLINE __u32 machine_copy(struct capture *capture, const struct plan_op *op, __u64 from,
				  __u64 total)
{
	struct chunk *chunk = chunk_begin(capture);
	__u64 copied = capture->copied, address = from + copied;
	__u64 size = ARCH_PAGE_MIN - address % ARCH_PAGE_MIN;

	capture->copied = 0;
	capture->regs[REG_SCRATCH] = copied;
	if (size > total - copied)
		size = total - copied;
	if (!chunk || !from || !size)
		return op->target;
	MACHINE_OPAQUE(size);
	if (size > ARCH_PAGE_MIN)
		return op->target;

	if (op->code == OP_STRING) {
		/* The last byte that this stores is a NUL, even if the string has none there. */
		long length = machine_read_string(chunk + 1, size + 1, address);

		if (length > 0 && (__u64)length <= size) {
			chunk_end(capture, chunk, CHUNK_MEMORY, address, length);
			return capture->at + 1;
		}
	}
	if (machine_read(chunk + 1, size, address)) {
		if (machine_is_unmapped(capture, address))
			chunk_end(capture, chunk, CHUNK_FAULT, address, 0);
		else
			capture->missing = true;
		/* The elements of an array that came before the fault still count. */
		return copied ? capture->at + 1 : op->target;
	}
	chunk_end(capture, chunk, CHUNK_MEMORY, address, size);
	capture->regs[REG_SCRATCH] = copied + size;
	if (copied + size == total)
		return capture->at + 1;
	capture->copied = copied + size;
	return capture->at;
}

MACHINE_INLINE void machine_load(__u64 *x, __u64 address, __u64 size)
{
	*x = 0;
	MACHINE_OPAQUE(size);
	if (address && size <= sizeof(*x) && machine_read(x, size, address))
		*x = 0;
}

/* Returns whether the plan has more to do. */
MACHINE_INLINE bool machine_step(struct capture *capture)
{
	const struct plan_op *op = machine_op(capture->at);
	__u32 next = capture->at + 1;
	__u64 *x, b, y;

	if (!op) {
		capture->at = 0;
		return false;
	}
	x = &capture->regs[op->a % PLAN_REGISTERS];
	b = capture->regs[op->b % PLAN_REGISTERS];
	y = b + op->constant;

	switch (op->code) {
	case OP_COPY:
	case OP_STRING:
		next = machine_copy(capture, op, *x, b < op->constant ? b : op->constant);
		break;
	case OP_FILE:
		*x = machine_file(capture, (int)y, op->size);
		break;
	case OP_PID:
		machine_pid(capture, (int)y);
		break;
	case OP_LOOKUP:
		machine_lookup(capture, (int)*x, y, op->size);
		break;
	case OP_LOAD:
		machine_load(x, y, op->size);
		break;
	case OP_JUMP_EQUAL:
		next = *x == y ? op->target : next;
		break;
	case OP_JUMP_BELOW:
		next = *x < y ? op->target : next;
		break;
	case OP_SET:
		*x = y;
		break;
	case OP_ADD:
		*x += y;
		break;
	case OP_SUBTRACT:
		*x -= y;
		break;
	case OP_MULTIPLY:
		*x *= y;
		break;
	case OP_DIVIDE:
		*x = y ? *x / y : 0;
		break;
	case OP_AND:
		*x &= y;
		break;
	case OP_MIN:
		*x = *x < y ? *x : y;
		break;
	default:
		next = 0;
	}
	/* Most plans are one copy, and a step to find the end would double their cost. */
	op = machine_op(next);
	capture->at = op && op->code != OP_END ? next : 0;
	return capture->at;
}

/* Get ready for the plan at `start`, with chunks to follow the first `header_size` bytes. */
MACHINE_INLINE void machine_reset(struct capture *capture, __u32 start, __u32 header_size,
				  const __u64 *args, __s64 ret)
{
	capture->at = start;
	capture->used = capture->start = header_size;
	capture->missing = capture->touches = false;
	if (!start)
		return;
	for (int i = 0; i < SYS_REGISTERS; i++)
		capture->regs[i] = args[i];
	capture->regs[REG_RET] = ret;
	capture->regs[REG_ZERO] = 0;
	capture->regs[REG_ONES] = ~0ULL;
	capture->copied = 0;
}
