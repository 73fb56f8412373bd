/* The rules that both a walk and the making of tables arrive at on arm64. */
#pragma once

#include "bpf/unwind/rule.h"

#include <stdbool.h>

/* In what a signal puts on the stack: a siginfo_t, then a ucontext_t. */
#define SIGFRAME_STACK 144
#define SIGFRAME_REG(number) (312 + 8 * (number))
#define SIGFRAME_PC SIGFRAME_REG(32)
#define SIGFRAME_SIZE 4688 /* at least. Above it is a frame record, with copies of x29 and x30. */

/* For code that has saved nothing, with `size` bytes on the stack. */
static inline void unwind_rule_bare(struct unwind_rule *rule, __s32 size)
{
	*rule = (struct unwind_rule){
		.kind = RULE_OFFSET,
		.reg = UNWIND_SP,
		.offset = size,
		.ra = { .how = PLACE_IN_REG, .reg = UNWIND_LR },
		.fp = { .how = PLACE_IN_REG, .reg = UNWIND_FP },
	};
}

/* For a trampoline, whose signal frame is at `reg` + `offset`. */
static inline void unwind_rule_signal(struct unwind_rule *rule, __u8 reg, __s16 offset)
{
	*rule = (struct unwind_rule){
		.kind = RULE_DEREF,
		.reg = reg,
		.offset = offset + SIGFRAME_REG(UNWIND_SP),
		.ra = { offset + SIGFRAME_PC, PLACE_AT_REG, reg },
		.fp = { offset + SIGFRAME_REG(UNWIND_FP), PLACE_AT_REG, reg },
		.base = { offset + SIGFRAME_REG(UNWIND_LR), PLACE_AT_REG, reg },
		.signal = true,
	};
}
