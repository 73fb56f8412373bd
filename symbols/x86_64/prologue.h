/*
 * Where code that keeps frame pointers has no frame: before and in its prologues, and after its
 * epilogues. This is for the 32-bit vDSO, which many kernels build without unwind information.
 */
#pragma once

#include "bpf/unwind/rule.h"
#include "symbols/elf/elffile.h"

struct frameless_span {
	uint64_t addr, size;
	struct unwind_rule rule;
};

typedef VEC(struct frameless_span) frameless_spans;

/* Append them, for the .text of a small, trusted 32-bit file. */
void prologue_find_frameless(const struct elf_file *file, frameless_spans *spans);
