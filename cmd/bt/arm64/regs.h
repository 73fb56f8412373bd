/* What the arm64 kernel saves of a CPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The start of the kernel's struct pt_regs. */
struct arm64_regs {
	uint64_t x[31], sp, pc, pstate;
	/* Only in what an entry from user mode saved. */
	uint64_t orig_x0;
	int32_t syscallno;
	bool in_syscall; /* our own, in place of what follows in the kernel */
};

#define PSTATE_UNKNOWN (1ULL << 63) /* our own: a perf sample tells only PSTATE_32_BIT */
#define PSTATE_LEVEL 0xc
#define PSTATE_32_BIT 0x10

static inline bool arm64_regs_in_user(const struct arm64_regs *regs)
{
	return regs->pstate & PSTATE_32_BIT || !(regs->pstate & PSTATE_LEVEL);
}
