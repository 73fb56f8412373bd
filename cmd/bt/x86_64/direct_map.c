#include "cmd/bt/kernel/direct_map.h"

#include "cmd/bt/kernel/kernel.h"
#include "cmd/bt/x86_64/page_table.h"

#define RAM_MAX (1ULL << 46) /* the bits above may mark encrypted memory */
#define BASE_ALIGNMENT (1ULL << 30)
#define TABLES_MAX 262144 /* for all searches together: 512 GiB in small pages */

static ssize_t read_physical(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct direct_map *map = container_of(mem, struct direct_map, physical);

	return map->kernel->read(map->kernel, map->base + addr, buf, size);
}

static struct page_tables tables_at(struct direct_map *map, uint64_t pgd)
{
	return (struct page_tables){ &map->physical, pgd - map->base, ENTRY_ADDRESS & (RAM_MAX - 1),
				     map->levels };
}

uint64_t direct_map_translate(struct direct_map *map, uint64_t pgd, uint64_t addr)
{
	const struct page_tables tables = tables_at(map, pgd);
	const int64_t top = (int64_t)addr >> (page_tables_top_shift(&tables) + LEVEL_BITS - 1);
	uint64_t physical, entry;

	if (!pgd || (top && top != -1) || page_table_walk(&tables, addr, &physical, &entry) ||
	    entry & ENTRY_UNCACHED)
		return 0;
	return map->base + physical;
}

/* The tables lie in the direct map, so with the right base they lead to themselves. */
bool direct_map_find(struct direct_map *map, struct mem *kernel, uint64_t pgd, uint64_t hint)
{
	*map = (struct direct_map){
		.physical = { read_physical },
		.kernel = kernel,
		.base = hint ?: pgd & -BASE_ALIGNMENT,
		.levels = (int64_t)pgd >> ARCH_USER_BITS == -1 ? 4 : 5,
		.tables_left = TABLES_MAX,
	};
	for (; pgd >= KERNEL_HALF && pgd - map->base < RAM_MAX; map->base -= BASE_ALIGNMENT)
		if (direct_map_translate(map, pgd, pgd) == pgd)
			return true;
	return false;
}

static bool search_table(const struct page_tables *tables, uint64_t table, int shift,
			 uint64_t physical, int *budget)
{
	uint64_t entries[1 << LEVEL_BITS];
	/* The upper half of the root is the kernel's. */
	const size_t count = ARRAY_SIZE(entries) >> (shift == page_tables_top_shift(tables));

	if (!*budget || !--*budget || mem_read(tables->physical, table, entries, sizeof(entries)))
		return false;
	for (size_t i = 0; i < count; i++) {
		const uint64_t target = entry_target(tables, entries[i]);

		if (!entry_is_resident(entries[i]))
			continue;
		if (shift == PAGE_BITS || entries[i] & ENTRY_HUGE ?
			    target >> shift == physical >> shift :
			    search_table(tables, target, shift - LEVEL_BITS, physical, budget))
			return true;
	}
	return false;
}

int direct_map_is_mapped(struct direct_map *map, uint64_t pgd, uint64_t alias)
{
	const struct page_tables tables = tables_at(map, pgd);

	if (pgd && search_table(&tables, tables.root, page_tables_top_shift(&tables),
				alias - map->base, &map->tables_left))
		return 1;
	return map->tables_left ? 0 : -E2BIG;
}
