/* What a walk needs to know of x86-64 and i386. bpf/unwind/step.h says what each name means. */
#pragma once

#include "bpf/unwind/step.h"

#define UNWIND_WALKS_NARROW true
#define UNWIND_USER32_CS 0x23
#define UNWIND_RED_ZONE 128
#define UNWIND_OUTERMOST_REACH 0
#define UCONTEXT_TO_SIZE(narrow) ((narrow) ? 8 : 16)
#define UCONTEXT_TO_SP(narrow) ((narrow) ? 40 : 144)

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

UNWIND_INLINE __u64 unwind_return_slot(const struct unwind_cursor *cursor)
{
	return cursor->regs[UNWIND_SP] - (8 >> cursor->narrow);
}

UNWIND_INLINE bool unwind_is_return_slot(__u64 slot, __u64 recorded)
{
	return slot == recorded;
}

UNWIND_INLINE __u64 unwind_strip(const struct unwind_cursor *cursor, __u64 word)
{
	return word;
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

UNWIND_INLINE unwind_reg_set unwind_must_improvise(const struct unwind_cursor *cursor,
						   const struct unwind_rule *rule)
{
	return rule->kind == RULE_NONE ? 1 << UNWIND_FP : 0;
}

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
