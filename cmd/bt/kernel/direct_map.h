/*
 * Page tables, read through the kernel's mapping of all RAM. That takes no lock and causes no
 * fault, so it works for a process whose mmap_lock is stuck, and in a dump.
 */
#pragma once

#include "cmd/bt/kernel/kernel.h"
#include "cmd/bt/kernel/page_tables.h"

struct direct_map {
	struct mem physical;
	struct mem *kernel;
	int tables_left; /* that searches may yet read */

	/* Set by the processor. */
	uint64_t base;
	struct page_tables tables; /* with the root of the kernel's own addresses */
	int user_bits;	   /* of a program's addresses, and of the kernel's below its ones */
	uint64_t tag_mask; /* the bits of a program's pointer that are not part of the address */
};

/* `pgd` is that of any mm_struct. */
bool direct_map_find(struct direct_map *map, const struct kernel *kernel, uint64_t pgd);
/* Where `addr` of that address space is in the direct map. 0 unless it is resident RAM. */
uint64_t direct_map_translate(struct direct_map *map, uint64_t pgd, uint64_t addr);
/*
 * Does the user side of that address space map the byte at `alias` in the direct map? Negative if
 * the search was cut short.
 */
int direct_map_is_mapped(struct direct_map *map, uint64_t pgd, uint64_t alias);
