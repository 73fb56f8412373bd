/* The registers in a perf sample. Only the build for x86-64 has this. */
#pragma once

#include "cmd/bt/kernel/processor.h"
#include "core/base/macro.h"

#include <asm/perf_regs.h>

/* All but the data segments, which a 64-bit kernel does not offer. */
#define WANTED_REGS (((1ULL << PERF_REG_X86_DS) - 1) | 0xffULL << PERF_REG_X86_R8)

static inline const uint64_t *take_regs(const uint64_t *word, bool is_32_bit, union regs *all)
{
	struct x86_64_regs *regs = &all->x86_64;
	uint64_t *const order[] = {
		&regs->ax,  &regs->bx,	&regs->cx,    &regs->dx,  &regs->si,  &regs->di,  &regs->bp,
		&regs->sp,  &regs->ip,	&regs->flags, &regs->cs,  &regs->ss,  &regs->r8,  &regs->r9,
		&regs->r10, &regs->r11, &regs->r12,   &regs->r13, &regs->r14, &regs->r15,
	};

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		*order[i] = *word++;
	regs->orig_ax = -1;
	return word;
}
