/*
 * Reading A64 instructions, each a little-endian word. This needs no libc and no arm64 processor,
 * so BPF programs and a build for another processor can use it too.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define A64_SIZE 4

#define A64_FP 29
#define A64_LR 30
#define A64_SP 31 /* as a base; most other operands read that number as zero */

#define A64_NOP 0xd503201f
#define A64_BTI_C 0xd503245f
#define A64_PACIASP 0xd503233f
#define A64_PACIBSP 0xd503237f
#define A64_AUTIASP 0xd50323bf
#define A64_AUTIBSP 0xd50323ff
#define A64_SVC_0 0xd4000001

/* `count` bits from bit `low` up. */
static inline __u32 a64_bits(__u32 insn, int low, int count)
{
	return insn >> low & ((1U << count) - 1);
}

static inline __s64 a64_signed_bits(__u32 insn, int low, int count)
{
	return (__s64)((__u64)insn << (64 - low - count)) >> (64 - count);
}

/* The register that is written, loaded or stored, and the first source or the base. */
static inline __u32 a64_rd(__u32 insn)
{
	return a64_bits(insn, 0, 5);
}

static inline __u32 a64_rn(__u32 insn)
{
	return a64_bits(insn, 5, 5);
}

/* Where control goes after an instruction. */
enum a64_flow {
	A64_NEXT,
	A64_CALL,	   /* bl */
	A64_CALL_INDIRECT, /* blr, with or without authentication */
	A64_JUMP,	   /* b */
	A64_JUMP_IF,	   /* b.cond, cbz, cbnz, tbz, tbnz */
	A64_JUMP_INDIRECT, /* br */
	A64_RETURN,	   /* ret, retaa, retab */
	A64_SYSCALL,
	A64_STOP, /* brk, hlt, udf, eret and the like */
};

static inline enum a64_flow a64_flow(__u32 insn)
{
	if ((insn & 0x7c000000) == 0x14000000)
		return insn >> 31 ? A64_CALL : A64_JUMP;
	if (insn >> 24 == 0x54 || (insn & 0x7c000000) == 0x34000000)
		return A64_JUMP_IF;
	if ((insn & 0xfeff0000) == 0xd61f0000)
		return A64_JUMP_INDIRECT;
	if ((insn & 0xfeff0000) == 0xd63f0000)
		return A64_CALL_INDIRECT;
	if ((insn & 0xffff0000) == 0xd65f0000)
		return A64_RETURN;
	if ((insn & 0xffe0001f) == A64_SVC_0)
		return A64_SYSCALL;
	/* hvc and smc come back. */
	if ((insn & 0xffe0001c) == 0xd4000000)
		return A64_NEXT;
	return insn >> 24 == 0xd4 || insn >> 25 == 0x6b || !(insn >> 16) ? A64_STOP : A64_NEXT;
}

static inline bool a64_is_call(__u32 insn)
{
	return a64_flow(insn) == A64_CALL || a64_flow(insn) == A64_CALL_INDIRECT;
}

/* Of an A64_CALL, A64_JUMP or A64_JUMP_IF at `addr`. */
static inline __u64 a64_target(__u32 insn, __u64 addr)
{
	if ((insn & 0x7c000000) == 0x14000000)
		return addr + a64_signed_bits(insn, 0, 26) * A64_SIZE;
	return addr +
	       a64_signed_bits(insn, 5, (insn & 0x7e000000) == 0x36000000 ? 14 : 19) * A64_SIZE;
}

/* A landing pad for indirect branches. */
static inline bool a64_is_bti(__u32 insn)
{
	return (insn & 0xffffff3f) == 0xd503241f;
}

/* adr or adrp. `*value` is what it puts in a64_rd(). */
static inline bool a64_address(__u32 insn, __u64 addr, __u64 *value)
{
	__s64 offset = a64_signed_bits(insn, 5, 19) * 4 + a64_bits(insn, 29, 2);

	*value = insn >> 31 ? (addr & ~0xfffULL) + offset * 0x1000 : addr + offset;
	return (insn & 0x1f000000) == 0x10000000;
}

/* add or sub of a constant, in 64 bits and without flags; mov to or from sp is one. */
static inline bool a64_add(__u32 insn, __s64 *addend)
{
	__s64 size = a64_bits(insn, 10, 12) << 12 * a64_bits(insn, 22, 1);

	*addend = a64_bits(insn, 30, 1) ? -size : size;
	return (insn & 0xbf800000) == 0x91000000;
}

/* mov of 64 bits, from one general register to another. */
static inline bool a64_move(__u32 insn, __u32 *from)
{
	*from = a64_bits(insn, 16, 5);
	return (insn & 0xffe0ffe0) == 0xaa0003e0 && *from != A64_SP && a64_rd(insn) != A64_SP;
}

/* ldr of 64 bits, from a64_rn() + `*offset`. */
static inline bool a64_load(__u32 insn, __u32 *offset)
{
	*offset = a64_bits(insn, 10, 12) * 8;
	return (insn & 0xffc00000) == 0xf9400000;
}

/* Can the next instruction be the next to run? */
static inline bool a64_goes_on(enum a64_flow flow)
{
	return flow != A64_JUMP && flow != A64_JUMP_INDIRECT && flow != A64_RETURN &&
	       flow != A64_STOP;
}

/* paciasp, autiasp and their forms for the other key. */
static inline bool a64_signs_or_checks_return(__u32 insn)
{
	return (insn & ~0xc0U) == A64_PACIASP;
}

/* stp x29, x30, [sp, #-N]! */
static inline bool a64_pushes_frame_record(__u32 insn)
{
	return (insn & 0xffe07fff) == 0xa9a07bfd;
}

/* x29 = sp + `*offset` */
static inline bool a64_sets_frame_pointer(__u32 insn, __s64 *offset)
{
	return a64_add(insn, offset) && a64_rd(insn) == A64_FP && a64_rn(insn) == A64_SP;
}

/* Arithmetic, and whatever moves data between memory and the general registers but a plain store.
 */
static inline bool a64_may_write_rd(__u32 insn)
{
	if (a64_rd(insn) != A64_SP)
		return (insn & 0x1c000000) == 0x10000000 ||
		       ((insn & 0x0c000000) == 0x08000000 && (insn & 0x3fe00c00) != 0x38200800);
	/* Register 31 is sp as the result of add, sub, and, orr and eor without flags; irg; addvl.
	 */
	return (insn & 0x3f000000) == 0x11000000 || (insn & 0x3fe00000) == 0x0b200000 ||
	       ((insn & 0x1f800000) == 0x12000000 && a64_bits(insn, 29, 2) != 3) ||
	       (insn & 0xffe0fc00) == 0x9ac01000 || (insn & 0xffa0f000) == 0x04205000;
}

/* A load or store of one or two registers, at a constant distance from a64_rn(). */
struct a64_access {
	__u32 count, regs[2]; /* the general registers among them */
	bool is_load, is_wide;
	__s64 offset;	  /* if `is_wide`, for 64 bits */
	__s64 moves_base; /* by so much */
};

static inline bool a64_access(__u32 insn, struct a64_access *access)
{
	__u32 size = insn >> 30, is_vector = a64_bits(insn, 26, 1), mode = 0;

	*access = (struct a64_access){ .count = !is_vector,
				       .regs = { a64_rd(insn), a64_bits(insn, 10, 5) } };
	if ((insn & 0x3a000000) == 0x28000000) {
		access->count *= 2;
		access->is_load = a64_bits(insn, 22, 1);
		access->is_wide = size == 2;
		if (!is_vector)
			size = size == 1 && !access->is_load ? 2 /* stgp */ : size / 2;
		access->offset = a64_signed_bits(insn, 15, 7) * (4 << size);
		mode = a64_bits(insn, 23, 2);
	} else if ((insn & 0x3b000000) == 0x39000000 || (insn & 0x3b200000) == 0x38000000) {
		access->is_load = a64_bits(insn, 22, 2);
		access->is_wide = size == 3 && !a64_bits(insn, 23, 1);
		access->offset = a64_bits(insn, 24, 1) ? a64_bits(insn, 10, 12) * 8LL :
							 a64_signed_bits(insn, 12, 9);
		mode = a64_bits(insn, 24, 1) ? 0 : a64_bits(insn, 10, 2);
	} else {
		return false;
	}
	/* 3 moves it before the access, and 1 after. */
	access->moves_base = mode & 1 ? access->offset : 0;
	access->offset = mode == 1 ? 0 : access->offset;
	return true;
}
