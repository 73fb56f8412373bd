/*
 * Page tables, read through the kernel's mapping of all RAM. That takes no lock and causes no
 * fault, so it works for a process whose mmap_lock is stuck, and in a dump.
 */
#pragma once

#include "core/base/mem.h"

#include <stdbool.h>

struct direct_map {
	struct mem physical;
	struct mem *kernel;
	uint64_t base;
	int levels;
	int tables_left; /* that searches may yet read */
};

/* `pgd` is that of any mm_struct. `hint` is page_offset_base, or 0 if the kernel does not say. */
bool direct_map_find(struct direct_map *map, struct mem *kernel, uint64_t pgd, uint64_t hint);
/* Where `addr` of that address space is in the direct map. 0 unless it is resident RAM. */
uint64_t direct_map_translate(struct direct_map *map, uint64_t pgd, uint64_t addr);
/*
 * Does the user side of that address space map the byte at `alias` in the direct map? Negative if
 * the search was cut short.
 */
int direct_map_is_mapped(struct direct_map *map, uint64_t pgd, uint64_t alias);
