#include "cmd/bt/kernel/direct_map.h"

#define TABLES_MAX 262144 /* for all searches together: 512 GiB in small pages */

static ssize_t read_physical(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct direct_map *map = container_of(mem, struct direct_map, physical);

	return map->kernel->read(map->kernel, map->base + addr, buf, size);
}

static struct page_tables tables_at(const struct direct_map *map, uint64_t pgd)
{
	struct page_tables tables = map->tables;

	tables.root = pgd - map->base;
	return tables;
}

uint64_t direct_map_translate(struct direct_map *map, uint64_t pgd, uint64_t addr)
{
	const bool is_user = !((addr & ~map->tag_mask) >> map->user_bits);
	const struct page_tables tables = is_user ? tables_at(map, pgd) : map->tables;
	struct page_entry entry;

	if (!pgd || (!is_user && ~addr >> map->user_bits) ||
	    page_tables_walk(&tables, addr, &entry) || entry.is_device)
		return 0;
	return map->base + entry.target;
}

bool direct_map_find(struct direct_map *map, const struct kernel *kernel, uint64_t pgd)
{
	*map = (struct direct_map){
		.physical = { read_physical },
		.kernel = kernel->data,
		.tables_left = TABLES_MAX,
		.tables = { &map->physical },
	};
	return pgd >= KERNEL_HALF && kernel->processor->find_direct_map(map, kernel, pgd);
}

int direct_map_is_mapped(struct direct_map *map, uint64_t pgd, uint64_t alias)
{
	const struct page_tables tables = tables_at(map, pgd);

	if (pgd && page_tables_map(&tables, map->user_bits, alias - map->base, &map->tables_left))
		return 1;
	return map->tables_left ? 0 : -E2BIG;
}
