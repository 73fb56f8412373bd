/* What symbols/unwind/cfi.c needs to know of x86-64 and, where `narrow`, of i386. */
#pragma once

#include "bpf/unwind/rule.h"
#include "core/base/macro.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* The numbers that a file has for them. */
#define CFI_BASE(narrow) UNWIND_BASE
#define CFI_SP(narrow) ((narrow) ? 4 : UNWIND_SP)
#define CFI_FP(narrow) ((narrow) ? 5 : UNWIND_FP)
#define CFI_CALLS_KEEP_BASE true

/* A register by the number that rules use; false for one that they do not have. */
static inline bool cfi_take_register(Dwarf_Word number, bool narrow, __u8 *reg)
{
	static const __u8 from_i386[] = { 0, 2, 1, UNWIND_BASE, UNWIND_SP, UNWIND_FP, 4, 5 };

	if (number >= (narrow ? ARRAY_SIZE(from_i386) : UNWIND_REGS))
		return false;
	*reg = narrow ? from_i386[number] : number;
	return true;
}

/* After its base, the linker's expression for a PLT is: + (((ip & 15) >= N) << log2(word)). */
static inline bool cfi_is_plt(const Dwarf_Op *ops, size_t count, bool narrow)
{
	return count == 9 && ops[1].atom == (narrow ? DW_OP_breg8 : DW_OP_breg16) &&
	       ops[2].atom == DW_OP_lit15 && ops[3].atom == DW_OP_and &&
	       ops[4].atom >= DW_OP_lit0 && ops[4].atom <= DW_OP_lit15 && ops[5].atom == DW_OP_ge &&
	       ops[6].atom == (narrow ? DW_OP_lit2 : DW_OP_lit3) && ops[7].atom == DW_OP_shl &&
	       ops[8].atom == DW_OP_plus;
}
