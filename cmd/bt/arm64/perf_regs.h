/* The registers in a perf sample. Only the build for arm64 has this. */
#pragma once

#include "cmd/bt/kernel/processor.h"

#include <asm/perf_regs.h>
#include <string.h>

#define WANTED_REGS ((2ULL << PERF_REG_ARM64_PC) - 1)

static inline const uint64_t *take_regs(const uint64_t *word, bool is_32_bit, union regs *all)
{
	memcpy(all->words, word, (PERF_REG_ARM64_PC + 1) * sizeof(*word));
	all->arm64.pstate = PSTATE_UNKNOWN | (is_32_bit ? PSTATE_32_BIT : 0);
	return word + PERF_REG_ARM64_PC + 1;
}
