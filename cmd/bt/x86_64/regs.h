/* What the x86-64 kernel saves on its stacks besides struct kregs, and the sizes of its code. */
#pragma once

#include "core/arch/arch.h"

#include <stdbool.h>
#include <stdint.h>

/* What a task that is off its CPU has at thread.sp: the kernel's struct inactive_task_frame. */
struct switch_frame {
	uint64_t r15, r14, r13, r12, bx, bp, ip;
};

#define FIXMAP_BASE 0xffffffffff000000 /* where modules end */
#define INSN_MAX_LENGTH 15
#define DIRECT_CALL_LENGTH 5
#define CALL_PUSHES 8 /* bytes */

#define KERNEL_CS 0x10
#define KERNEL_SS 0x18

static inline bool kregs_in_user(const struct kregs *regs)
{
	return (regs->cs & 3) == 3;
}

/* Could an interrupt or a system call have saved these? FRED keeps flags above the selectors. */
static inline bool kregs_look_right(const struct kregs *regs)
{
	uint16_t cs = regs->cs, ss = regs->ss;

	if (!(regs->flags & 2) || regs->flags >> 22)
		return false;
	if (kregs_in_user(regs))
		return (ss & 3) == 3 && cs < 0x100 && ss < 0x100;
	return cs == KERNEL_CS && (ss == KERNEL_SS || !ss) && (int64_t)regs->sp < 0;
}
