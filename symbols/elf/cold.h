/* Compilers move the unlikely paths of a function elsewhere, and a stripped file does not say
 * where. */
#pragma once

#include "symbols/elf/elffile.h"

struct code_range {
	uint64_t addr, size;
};

static inline bool code_range_has(struct code_range range, uint64_t addr)
{
	return addr - range.addr < range.size;
}

/* By the function's branches. Empty if it has no such part. */
struct code_range cold_part_find(const struct elf_file *file, struct code_range function);
