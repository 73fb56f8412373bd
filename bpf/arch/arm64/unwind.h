/* What a walk needs to know of arm64. bpf/unwind/step.h says what each name means. */
#pragma once

#include "bpf/arch/arm64/rules.h"
#include "bpf/unwind/step.h"
#include "core/arch/arm64/a64.h"

#define UNWIND_WALKS_NARROW false
#define UNWIND_RED_ZONE 0
#define UNWIND_OUTERMOST_REACH 1024
#define UNWIND_STATE_32_BIT 0x10
#define UNWIND_RT_SIGRETURN 139
#define UNWIND_SIGNATURE_END 55

#define UCONTEXT_TO_SIZE(narrow) 16
#define UCONTEXT_TO_SP(narrow) (SIGFRAME_REG(UNWIND_SP) - SIGFRAME_STACK)

#define RECORD_SIZE 16

UNWIND_INLINE void unwind_begin(struct unwind_cursor *cursor, const __u64 *saved)
{
	const struct kregs *regs = (const void *)saved;

	*cursor = (struct unwind_cursor){
		.pc = regs->ip,
		.known = ~0U,
		.narrow = !!(regs->flags & UNWIND_STATE_32_BIT),
	};
	__builtin_memcpy(cursor->regs, saved, sizeof(cursor->regs));
	/* A trampoline ends with its system call, and the next instruction is someone else's. */
	if (regs->regs[8] == UNWIND_RT_SIGRETURN &&
	    (__u32)(regs->ip - regs->regs[UNWIND_LR]) == 2 * A64_SIZE)
		cursor->pc -= A64_SIZE;
}

UNWIND_INLINE __u64 unwind_strip(const struct unwind_cursor *cursor, __u64 word)
{
	return word >> UNWIND_SIGNATURE_END ? word : word & cursor->address_mask;
}

/* A function saves it anywhere below the stack pointer of its entry, which a probe records. */
UNWIND_INLINE __u64 unwind_return_slot(const struct unwind_cursor *cursor)
{
	return cursor->regs[UNWIND_SP] - 8;
}

UNWIND_INLINE bool unwind_is_return_slot(__u64 slot, __u64 recorded)
{
	return recorded - slot - 1 < UNWIND_FRAME_MAX;
}

/*
 * A frame record may lie anywhere in its frame. So after a step by one, the stack pointer is only
 * known to be no lower than the cursor's.
 */
UNWIND_INLINE unwind_reg_set unwind_must_improvise(const struct unwind_cursor *cursor,
						   const struct unwind_rule *rule)
{
	if (rule->kind == RULE_CLONED)
		return 1 << 0;
	if (rule->kind == RULE_NONE ||
	    (cursor->by_pointer && rule->reg == UNWIND_SP && !rule->go_step))
		return 1 << UNWIND_FP | 1 << UNWIND_LR;
	return 0;
}

/* Returns whether the code at an exact address shows that x29 is not yet, or no longer, its own. */
UNWIND_INLINE bool unwind_by_instruction(struct unwind_cursor *cursor, struct unwind_rule *rule)
{
	__u64 insn = 0;
	__s64 offset;

	unwind_rule_bare(rule, 0);
	/* A call through NULL has done nothing but set x30. */
	if (cursor->at_entry || cursor->pc < ARCH_PAGE_MIN)
		return true;
	unwind_read(cursor, cursor->pc, true, &insn);
	if (a64_sets_frame_pointer(insn, &offset)) {
		rule->offset = offset + RECORD_SIZE;
		rule->by_pointer = true;
		return true;
	}
	return a64_flow(insn) == A64_RETURN || a64_signs_or_checks_return(insn) ||
	       insn == A64_BTI_C || a64_pushes_frame_record(insn);
}

/* Is there a signal frame at `frame`, with its record at `fp`? A copy may lack other words. */
UNWIND_INLINE bool unwind_is_signal_frame(struct unwind_cursor *cursor, __u64 frame, __u64 fp)
{
	__u64 saved, copy, differ;

	unwind_read(cursor, frame + SIGFRAME_REG(UNWIND_FP), false, &saved);
	unwind_read(cursor, fp, false, &copy);
	differ = saved ^ copy;
	unwind_read(cursor, frame + SIGFRAME_REG(UNWIND_LR), false, &saved);
	unwind_read(cursor, fp + 8, false, &copy);
	return !differ && saved == copy && saved >= ARCH_PAGE_MIN;
}

/* Base a rule on x29 instead of sp, if it says where in its frame the function has its record. */
UNWIND_INLINE bool unwind_rebase(struct unwind_rule *rule)
{
	if (rule->kind != RULE_OFFSET || rule->fp.how != rule->ra.how ||
	    rule->ra.offset != rule->fp.offset + 8)
		return false;
	rule->offset = (rule->fp.how == PLACE_AT_REG ? rule->offset : 0) - rule->fp.offset;
	rule->reg = UNWIND_FP;
	rule->by_pointer = true; /* a function may save the pair and leave x29 alone */
	rule->fp = (struct unwind_place){ 0, PLACE_AT_REG, UNWIND_FP };
	rule->ra = (struct unwind_place){ 8, PLACE_AT_REG, UNWIND_FP };
	return true;
}

UNWIND_INLINE void unwind_improvise(struct unwind_cursor *cursor, struct unwind_rule *rule)
{
	__u64 fp = 0, above, frame;
	bool is_trampoline = rule->signal;

	if (rule->kind == RULE_CLONED) {
		rule->kind = cursor->known & 1 && !cursor->regs[0] ? RULE_OUTERMOST : RULE_OFFSET;
		return;
	}
	if (!cursor->is_return && unwind_by_instruction(cursor, rule))
		return;
	if (unwind_get(cursor, UNWIND_FP, &fp) != UNWIND_GOING)
		fp = 1;
	above = fp - cursor->regs[UNWIND_SP];
	if (fp & 7 || above > UNWIND_FRAME_MAX) {
		*rule = (struct unwind_rule){ .by_pointer = true };
		rule->kind = !fp && cursor->by_pointer ? RULE_OUTERMOST : RULE_NONE;
		return;
	}
	if (unwind_rebase(rule))
		return;
	frame = cursor->by_pointer ? fp - SIGFRAME_SIZE : cursor->regs[UNWIND_SP];
	if (above >= SIGFRAME_SIZE && unwind_is_signal_frame(cursor, frame, fp)) {
		unwind_rule_signal(rule, cursor->by_pointer ? UNWIND_FP : UNWIND_SP,
				   cursor->by_pointer ? -SIGFRAME_SIZE : 0);
		return;
	}
	/* The record of a signal frame lacks the interrupted address. */
	*rule = (struct unwind_rule){
		.kind = is_trampoline ? RULE_NONE : RULE_OFFSET,
		.reg = UNWIND_FP,
		.offset = RECORD_SIZE,
		.ra = { .how = PLACE_AT_CFA, .offset = -8 },
		.fp = { .how = PLACE_AT_CFA, .offset = -RECORD_SIZE },
		.by_pointer = true,
	};
}
