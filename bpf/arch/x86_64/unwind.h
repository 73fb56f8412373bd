/*
 * One step of a walk over an x86-64 or i386 stack. This is the whole of the unwinder's logic, and
 * it is compiled twice: for BPF and for the host. The includer defines unwind_read().
 */
#pragma once

#include "bpf/unwind/rule.h"

#include <stdbool.h>

#define UNWIND_INLINE static inline __attribute__((always_inline, unused))

/* Read 32 or 64 bits of the traced program's memory. */
UNWIND_INLINE bool unwind_read(struct unwind_cursor *cursor, __u64 addr, bool narrow, __u64 *value);

/* A frame pointer further above the stack pointer than this is taken for something else. */
#define UNWIND_FRAME_MAX (1 << 20)
#define UNWIND_USER32_CS 0x23
/* An interrupted function may have registers saved below its stack pointer. */
#define UNWIND_RED_ZONE 128
/* From the address of the signal stack in a ucontext_t: to its size, and to the saved %rsp. */
#define UCONTEXT_TO_SIZE(narrow) ((narrow) ? 8 : 16)
#define UCONTEXT_TO_SP(narrow) ((narrow) ? 40 : 144)

/* `saved` is a struct kregs. */
UNWIND_INLINE void unwind_begin(struct unwind_cursor *cursor, const __u64 *saved)
{
	/* clang-format off */
	*cursor = (struct unwind_cursor){
		.pc = saved[16],
		.regs = { saved[10], saved[12], saved[11], saved[5],
			  saved[13], saved[14], saved[4],  saved[19],
			  saved[9],  saved[8],  saved[7],  saved[6],
			  saved[3],  saved[2],  saved[1],  saved[0] },
		.known = 0xffff,
		.narrow = (__u16)saved[17] == UNWIND_USER32_CS,
	};
	/* clang-format on */
}

/* The address that the rule, and the name, of the cursor's frame go by. */
UNWIND_INLINE __u64 unwind_address(const struct unwind_cursor *cursor)
{
	return cursor->pc - cursor->is_return;
}

/* How the kernel's record of a return probe names the call that the cursor has returned from. */
UNWIND_INLINE __u64 unwind_return_slot(const struct unwind_cursor *cursor)
{
	return cursor->regs[UNWIND_SP] - (8 >> cursor->narrow);
}

/* Why the walk ends, if the cursor's address is not in any code. */
UNWIND_INLINE enum unwind_end unwind_astray(const struct unwind_cursor *cursor)
{
	return cursor->by_pointer ? UNWIND_NO_RULE : UNWIND_BAD_FRAME;
}

/* The register is no longer spilled after this, so places can be based on it. */
UNWIND_INLINE enum unwind_end unwind_get(struct unwind_cursor *cursor, __u64 reg, __u64 *value)
{
	reg %= UNWIND_REGS;
	if (!(cursor->known >> reg & 1))
		return UNWIND_UNSUPPORTED;
	*value = cursor->regs[reg];
	if (cursor->spilled >> reg & 1 && !unwind_read(cursor, *value, cursor->narrow, value))
		return UNWIND_UNREADABLE;
	cursor->regs[reg] = *value;
	cursor->spilled &= ~(1 << reg);
	return UNWIND_GOING;
}

/* The caller's value of a register, or the address of that value. */
struct unwind_value {
	__u64 value;
	__u16 known, spilled;
};

UNWIND_INLINE void unwind_locate(const struct unwind_cursor *cursor,
				 const struct unwind_place *place, __u64 cfa,
				 struct unwind_value *out)
{
	__u64 reg = place->reg % UNWIND_REGS;
	__u16 known = cursor->known >> reg & 1, spilled = cursor->spilled >> reg & 1;

	if (place->how == PLACE_AT_CFA)
		*out = (struct unwind_value){ cfa + place->offset, 1, 1 };
	else if (place->how == PLACE_AT_REG)
		*out = (struct unwind_value){ cursor->regs[reg] + place->offset, known & ~spilled,
					      1 };
	else if (place->how == PLACE_IN_REG)
		*out = (struct unwind_value){ cursor->regs[reg], known, spilled };
	else
		*out = (struct unwind_value){};
}

UNWIND_INLINE enum unwind_end unwind_find_cfa(struct unwind_cursor *cursor,
					      const struct unwind_rule *rule, __u64 *cfa)
{
	enum unwind_end end = unwind_get(cursor, rule->reg, cfa);

	if (end != UNWIND_GOING)
		return end;
	*cfa += rule->offset;
	if (rule->kind == RULE_DEREF) {
		if (!unwind_read(cursor, *cfa, cursor->narrow, cfa))
			return UNWIND_UNREADABLE;
		*cfa += rule->extra;
	} else if (rule->kind == RULE_PLT && (__s16)(cursor->pc & 15) >= rule->extra) {
		*cfa += 8 >> cursor->narrow;
	}
	return UNWIND_GOING;
}

/* Move to the caller. */
UNWIND_INLINE enum unwind_end unwind_step(struct unwind_cursor *cursor,
					  const struct unwind_rule *rule)
{
	struct unwind_value ra, bp, bx;
	enum unwind_end end;
	__u64 cfa = 0;

	if (rule->kind == RULE_OUTERMOST)
		return UNWIND_COMPLETE;
	if (rule->kind == RULE_UNSUPPORTED)
		return UNWIND_UNSUPPORTED;
	if (rule->kind == RULE_NONE)
		return UNWIND_NO_RULE;
	end = unwind_find_cfa(cursor, rule, &cfa);
	if (end != UNWIND_GOING)
		return end;

	unwind_locate(cursor, &rule->ra, cfa, &ra);
	if (!ra.known)
		return UNWIND_UNSUPPORTED;
	if (ra.spilled && !unwind_read(cursor, ra.value, cursor->narrow, &ra.value))
		return rule->by_pointer ? UNWIND_NO_RULE : UNWIND_UNREADABLE;
	/* Coroutine libraries end their stacks so. After a signal, it is a call through NULL. */
	if (!ra.value && !rule->signal)
		return rule->by_pointer ? UNWIND_NO_RULE : UNWIND_COMPLETE;
	if (ra.value == cursor->pc && cfa == cursor->regs[UNWIND_SP])
		return UNWIND_BAD_FRAME;

	unwind_locate(cursor, &rule->fp, cfa, &bp);
	unwind_locate(cursor, &rule->base, cfa, &bx);
	cursor->pc = ra.value;
	cursor->regs[UNWIND_SP] = cfa;
	cursor->regs[UNWIND_FP] = bp.value;
	cursor->regs[UNWIND_BASE] = bx.value;
	cursor->known = 1 << UNWIND_SP | bp.known << UNWIND_FP | bx.known << UNWIND_BASE;
	cursor->spilled = bp.spilled << UNWIND_FP | bx.spilled << UNWIND_BASE;
	cursor->is_return = !(rule->signal | rule->injected);
	cursor->by_pointer = rule->by_pointer;
	cursor->at_entry = false;
	return UNWIND_GOING;
}

/* Instructions, as little-endian words. */
#define CODE_PUSH_BP 0x55
#define CODE_RET 0xc3
#define CODE_JMP_INDIRECT 0x25ff
#define CODE_ENDBR 0xfa1e0ff3	 /* bit 24 tells the 32-bit one apart */
#define CODE_PC_THUNK 0xc324048b /* mov (%esp), REG; ret, with the register in bits 11 to 13 */
#define CODE_MOV_SP_BP 0xe589	 /* after a REX prefix in 64-bit code */
#define CODE_CLONE 0x050f00000038b8ULL	/* mov $SYS_clone, %eax; syscall */
#define CODE_CLONE3 0x050f000001b3b8ULL /* the same for clone3 */

/* What the code at an exact address shows about the function's frame. */
enum unwind_stage {
	STAGE_BODY,
	STAGE_BARE,   /* only the return address is on the stack */
	STAGE_PUSHED, /* and the caller's frame pointer */
	STAGE_NEW_THREAD,
};

UNWIND_INLINE enum unwind_stage unwind_stage(struct unwind_cursor *cursor)
{
	__u64 code = 0;

	if (cursor->is_return)
		return STAGE_BODY;
	/* A call through NULL has done nothing but push. */
	if (cursor->at_entry || cursor->pc < ARCH_PAGE_MIN)
		return STAGE_BARE;
	if (unwind_read(cursor, cursor->pc, true, &code)) {
		if ((__u8)code == CODE_PUSH_BP || (__u8)code == CODE_RET ||
		    (__u16)code == CODE_JMP_INDIRECT || (code & ~(1 << 24)) == CODE_ENDBR ||
		    (code & ~(7 << 11)) == CODE_PC_THUNK)
			return STAGE_BARE;
		if (cursor->narrow ? (__u16)code == CODE_MOV_SP_BP :
				     (code & 0xffffff) == (CODE_MOV_SP_BP << 8 | 0x48))
			return STAGE_PUSHED;
	}
	/* glibc leaves this spot undescribed, since parent and child both pass it. */
	if (unwind_read(cursor, cursor->pc - 8, false, &code) &&
	    (code >> 8 == CODE_CLONE || code >> 8 == CODE_CLONE3))
		return cursor->regs[UNWIND_AX] ? STAGE_BARE : STAGE_NEW_THREAD;
	return STAGE_BODY;
}

/* Make a rule for code that has none, by the frame pointer. It is RULE_NONE if that fails. */
UNWIND_INLINE void unwind_improvise(struct unwind_cursor *cursor, struct unwind_rule *rule)
{
	enum unwind_stage stage = unwind_stage(cursor);
	__s16 word = cursor->narrow ? 4 : 8;
	__u64 bp = 0;

	*rule = (struct unwind_rule){
		.kind = RULE_OFFSET,
		.reg = UNWIND_SP,
		.offset = stage == STAGE_BARE ? word : 2 * word,
		.ra = { .how = PLACE_AT_CFA, .offset = -word },
		.fp = { .how = PLACE_IN_REG, .reg = UNWIND_FP },
		.base = { .how = PLACE_IN_REG, .reg = UNWIND_BASE },
	};
	if (stage == STAGE_NEW_THREAD)
		rule->kind = RULE_OUTERMOST;
	if (stage != STAGE_BODY)
		return;

	rule->by_pointer = true;
	rule->reg = UNWIND_FP;
	rule->fp = (struct unwind_place){ .how = PLACE_AT_CFA, .offset = -2 * word };
	rule->base.how = PLACE_UNKNOWN;
	if (unwind_get(cursor, UNWIND_FP, &bp) != UNWIND_GOING)
		rule->kind = RULE_NONE;
	else if (!bp && cursor->by_pointer)
		rule->kind = RULE_OUTERMOST;
	else if (bp & (word - 1) || bp - cursor->regs[UNWIND_SP] > UNWIND_FRAME_MAX)
		rule->kind = RULE_NONE;
}
