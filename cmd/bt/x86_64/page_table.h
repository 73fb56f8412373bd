/* The page tables of x86-64. */
#pragma once

#include "core/base/mem.h"

#include <stdbool.h>

#define ENTRY_PRESENT (1 << 0)
#define ENTRY_UNCACHED (3 << 3)
#define ENTRY_HUGE (1 << 7)
#define ENTRY_PROT_NONE (1 << 8) /* if it is not present */
#define ENTRY_ADDRESS 0x000ffffffffff000
#define LEVEL_BITS 9
#define PAGE_BITS 12

struct page_tables {
	struct mem *physical;
	uint64_t root, address_mask;
	int levels;
};

static inline int page_tables_top_shift(const struct page_tables *tables)
{
	return PAGE_BITS + LEVEL_BITS * (tables->levels - 1);
}

/* NUMA balancing hides resident pages, and inverts their addresses. */
static inline uint64_t entry_target(const struct page_tables *tables, uint64_t entry)
{
	return (entry & ENTRY_PRESENT ? entry : ~entry) & tables->address_mask;
}

static inline bool entry_is_resident(uint64_t entry)
{
	return entry & (ENTRY_PRESENT | ENTRY_PROT_NONE);
}

/* `entry` is the last one that was read. */
static inline int page_table_walk(const struct page_tables *tables, uint64_t addr,
				  uint64_t *physical, uint64_t *entry)
{
	uint64_t table = tables->root;

	for (int shift = page_tables_top_shift(tables);; shift -= LEVEL_BITS) {
		const uint64_t index = addr >> shift & ((1 << LEVEL_BITS) - 1);

		if (mem_read(tables->physical, table + index * sizeof(*entry), entry,
			     sizeof(*entry)))
			return -ENODATA;
		if (!entry_is_resident(*entry))
			return -EFAULT;
		table = entry_target(tables, *entry);
		if (shift == PAGE_BITS || *entry & ENTRY_HUGE) {
			const uint64_t within = (1ULL << shift) - 1;

			*physical = (table & ~within) | (addr & within);
			return 0;
		}
	}
}
