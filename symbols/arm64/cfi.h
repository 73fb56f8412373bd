/* What symbols/unwind/cfi.c needs to know of arm64. */
#pragma once

#include "bpf/unwind/rule.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

/* The numbers that a file has for them. */
#define CFI_BASE(narrow) UNWIND_BASE
#define CFI_SP(narrow) UNWIND_SP
#define CFI_FP(narrow) UNWIND_FP
#define CFI_CALLS_KEEP_BASE false

/* A register by the number that rules use; false for one that they do not have. */
static inline bool cfi_take_register(Dwarf_Word number, bool narrow, __u8 *reg)
{
	if (narrow || number >= UNWIND_REGS)
		return false;
	*reg = number;
	return true;
}

/* No linker describes its PLT by an expression. */
static inline bool cfi_is_plt(const Dwarf_Op *ops, size_t count, bool narrow)
{
	return false;
}
