/* What the x86-64 kernel saves on its stacks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The kernel's struct pt_regs. */
struct x86_64_regs {
	uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
	uint64_t ip, cs, flags, sp, ss; /* pushed by the CPU */
};

/* What a task that is off its CPU has at thread.sp: the kernel's struct inactive_task_frame. */
struct switch_frame {
	uint64_t r15, r14, r13, r12, bx, bp, ip;
};

#define KERNEL_CS 0x10
#define KERNEL_SS 0x18

static inline bool x86_64_regs_in_user(const struct x86_64_regs *regs)
{
	return (regs->cs & 3) == 3;
}

/* Could an interrupt or a system call have saved these? FRED keeps flags above the selectors. */
static inline bool x86_64_regs_look_right(const struct x86_64_regs *regs)
{
	uint16_t cs = regs->cs, ss = regs->ss;

	if (!(regs->flags & 2) || regs->flags >> 22)
		return false;
	if (x86_64_regs_in_user(regs))
		return (ss & 3) == 3 && cs < 0x100 && ss < 0x100;
	return cs == KERNEL_CS && (ss == KERNEL_SS || !ss) && (int64_t)regs->sp < 0;
}
