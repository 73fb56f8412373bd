#include "cmd/bt/dump/paging.h"
#include "cmd/bt/kernel/direct_map.h"
#include "cmd/bt/x86_64/operations.h"

#define ENTRY_PRESENT (1 << 0)
#define ENTRY_UNCACHED (3 << 3)
#define ENTRY_HUGE (1 << 7)
#define ENTRY_PROT_NONE (1 << 8) /* if it is not present */
#define ENTRY_ADDRESS 0x000ffffffffff000
#define PAGE_BITS 12
#define FOUR_LEVELS 48 /* bits */
#define FIVE_LEVELS 57

#define RAM_MAX (1ULL << 46) /* the bits above may mark encrypted memory */
#define BASE_ALIGNMENT (1ULL << 30)

/* NUMA balancing hides resident pages, and inverts their addresses. */
static struct page_entry decode(const struct page_tables *tables, uint64_t entry, int shift)
{
	return (struct page_entry){
		.target = (entry & ENTRY_PRESENT ? entry : ~entry) & tables->address_mask,
		.is_resident = entry & (ENTRY_PRESENT | ENTRY_PROT_NONE),
		.is_leaf = entry & ENTRY_HUGE,
		.is_device = entry & ENTRY_UNCACHED,
	};
}

bool x86_64_find_paging(struct paging *paging, const char *info)
{
	const uint64_t root = vmcoreinfo_symbol(info, "init_top_pgt") ?:
				      vmcoreinfo_symbol(info, "swapper_pg_dir");
	const int bits =
		vmcoreinfo_number(info, "NUMBER(pgtable_l5_enabled)") ? FIVE_LEVELS : FOUR_LEVELS;

	paging->lowest = -(1ULL << (bits - 1));
	paging->image_start = IMAGE_BASE;
	paging->image_size = vmcoreinfo_number(info, "NUMBER(KERNEL_IMAGE_SIZE)") ?: 512 << 20;
	paging->image_physical = vmcoreinfo_number(info, "NUMBER(phys_base)");
	paging->tables = (struct page_tables){
		.root = root - IMAGE_BASE + paging->image_physical,
		.page_bits = PAGE_BITS,
		.address_bits = bits,
		.address_mask = ENTRY_ADDRESS & ~vmcoreinfo_number(info, "NUMBER(sme_mask)"),
		.decode = decode,
	};
	return root && vmcoreinfo_find(info, "NUMBER(phys_base)");
}

/* The tables lie in the direct map, so with the right base they lead to themselves. */
bool x86_64_find_direct_map(struct direct_map *map, const struct kernel *kernel, uint64_t pgd)
{
	map->tables.page_bits = PAGE_BITS;
	map->tables.address_bits = ~pgd >> (FOUR_LEVELS - 1) ? FIVE_LEVELS : FOUR_LEVELS;
	map->tables.address_mask = ENTRY_ADDRESS & (RAM_MAX - 1);
	map->tables.decode = decode;
	map->user_bits = map->tables.address_bits - 1;
	map->base = peek(kernel->data, kernel_symbol(kernel, "page_offset_base")) ?:
			    pgd & -BASE_ALIGNMENT;
	for (; pgd - map->base < RAM_MAX; map->base -= BASE_ALIGNMENT) {
		map->tables.root = pgd - map->base;
		if (direct_map_translate(map, pgd, pgd) == pgd)
			return true;
	}
	return false;
}
