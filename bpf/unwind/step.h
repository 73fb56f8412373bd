/*
 * One step of a walk over a user stack. With the processor's unwind.h, through which it is
 * included, this is the whole of the unwinder's logic. It is compiled twice: for BPF and for the
 * host. The includer defines unwind_read(), and the processor these and the functions below:
 *
 *	UNWIND_WALKS_NARROW	whether the stacks of 32-bit programs are walked
 *	UNWIND_RED_ZONE		how far below its stack pointer an interrupted function has data
 *	UNWIND_OUTERMOST_REACH	how far below a stack's end a return address of 0 may be saved
 *				with no pointer beside it
 *	UCONTEXT_TO_SIZE, _SP	from the address of the signal stack in a ucontext_t: to its size,
 *				and to the saved stack pointer
 */
#pragma once

#include "bpf/unwind/rule.h"

#include <stdbool.h>

#define UNWIND_INLINE static inline __attribute__((always_inline, unused))

/* A frame pointer further above the stack pointer than this is taken for something else. */
#define UNWIND_FRAME_MAX (1 << 20)

/* Read 32 or 64 bits of the traced program's memory. */
UNWIND_INLINE bool unwind_read(struct unwind_cursor *cursor, __u64 addr, bool narrow, __u64 *value);

/* `saved` is a struct kregs. The caller then sets `address_mask`. */
UNWIND_INLINE void unwind_begin(struct unwind_cursor *cursor, const __u64 *saved);
/* A word without its signature, if it could be a signed return address. */
UNWIND_INLINE __u64 unwind_strip(const struct unwind_cursor *cursor, __u64 word);
/* Where the return address that the cursor has come by was kept, or would have been. */
UNWIND_INLINE __u64 unwind_return_slot(const struct unwind_cursor *cursor);
/* Could it belong to the call for which a return probe has recorded this stack pointer? */
UNWIND_INLINE bool unwind_is_return_slot(__u64 slot, __u64 recorded);
/* 0 if the tables' rule will do. Else the registers that unwind_improvise() may go by. */
UNWIND_INLINE unwind_reg_set unwind_must_improvise(const struct unwind_cursor *cursor,
						   const struct unwind_rule *rule);
/* Make a rule that will, mostly by the frame pointer. It is RULE_NONE if that fails. */
UNWIND_INLINE void unwind_improvise(struct unwind_cursor *cursor, struct unwind_rule *rule);

/* The address that the rule, and the name, of the cursor's frame go by. */
UNWIND_INLINE __u64 unwind_address(const struct unwind_cursor *cursor)
{
	return cursor->pc - cursor->is_return;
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
	cursor->spilled &= ~(1U << reg);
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
	struct unwind_value ra, fp, base;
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
	ra.value = unwind_strip(cursor, ra.value);
	/* Coroutine libraries end their stacks so. After a signal, it is a call through NULL. */
	if (!ra.value && !rule->signal)
		return rule->by_pointer ? UNWIND_NO_RULE : UNWIND_COMPLETE;
	if (ra.value == cursor->pc && cfa == cursor->regs[UNWIND_SP])
		return UNWIND_BAD_FRAME;

	unwind_locate(cursor, &rule->fp, cfa, &fp);
	unwind_locate(cursor, &rule->base, cfa, &base);
	cursor->pc = ra.value;
	cursor->regs[UNWIND_SP] = cfa;
	cursor->regs[UNWIND_FP] = fp.value;
	cursor->regs[UNWIND_BASE] = base.value;
	cursor->known = 1U << UNWIND_SP | fp.known << UNWIND_FP | base.known << UNWIND_BASE;
	cursor->spilled = fp.spilled << UNWIND_FP | base.spilled << UNWIND_BASE;
	cursor->is_return = !(rule->signal | rule->injected);
	cursor->by_pointer = rule->by_pointer;
	cursor->at_entry = false;
	return UNWIND_GOING;
}
