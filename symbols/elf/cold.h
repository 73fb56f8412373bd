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

/* Of either part. Branches that spread further are tail calls. */
#define COLD_PART_MAX (256 << 10)

/* From the lowest and highest targets of those that leave the function; `last` is 0 for none. */
static inline struct code_range cold_part_between(uint64_t first, uint64_t last)
{
	if (!last || last - first > COLD_PART_MAX)
		return (struct code_range){};
	return (struct code_range){ first, last + 1 - first };
}

/* By the function's branches. Empty if it has no such part. */
struct code_range cold_part_find(const struct elf_file *file, struct code_range function);
