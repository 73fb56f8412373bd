#include "cmd/bt/dump/paging.h"
#include "cmd/bt/arm64/operations.h"
#include "cmd/bt/kernel/direct_map.h"

#define ENTRY_VALID (1 << 0)
#define ENTRY_TABLE (1 << 1)  /* above the last level */
#define ENTRY_DEVICE (6 << 2) /* the first two kinds of memory are RAM, without and with tags */
/* Not global, and not for the kernel to run. With the entry invalid, no swap entry has both. */
#define ENTRY_USER_PAGE (1 << 11 | 1ULL << 53)

#define LARGE_PAGE_BITS 16
#define USUAL_BITS 48
#define MOST_BITS 52
#define LEAST_BITS 36
#define TOP_BYTE (0xffULL << 56)
#define IMAGE_SPAN (96 << 20)

/*
 * The top bits of a 52-bit address lie in spare ones: 15 to 12 with 64 KiB pages, and otherwise 9
 * and 8, where the mask is wider too. NUMA balancing hides resident pages by making them invalid.
 */
static struct page_entry decode(const struct page_tables *tables, uint64_t entry, int shift)
{
	uint64_t top = 0;

	if (tables->page_bits == LARGE_PAGE_BITS)
		top = (entry >> 12 & 0xf) << 48;
	else if (tables->address_bits == MOST_BITS)
		top = (entry >> 8 & 3) << 50;
	return (struct page_entry){
		.target = (entry & tables->address_mask) | top,
		.is_resident = entry & ENTRY_VALID || (entry & ENTRY_USER_PAGE) == ENTRY_USER_PAGE,
		.is_leaf = !(entry & ENTRY_TABLE),
		.is_device = entry & ENTRY_DEVICE,
	};
}

/* A kernel that is built for 52 bits makes do with fewer on an older CPU. */
int arm64_address_bits(const char *info)
{
	const uint64_t unused = vmcoreinfo_number(info, "NUMBER(TCR_EL1_T1SZ)");
	const uint64_t bits = unused ? 64 - unused : vmcoreinfo_number(info, "NUMBER(VA_BITS)");

	return bits >= LEAST_BITS && bits <= MOST_BITS ? bits : 0;
}

static bool find_tables(struct page_tables *tables, const char *info)
{
	const uint64_t page_size = vmcoreinfo_number(info, "PAGESIZE");
	const uint64_t root = vmcoreinfo_symbol(info, "swapper_pg_dir");
	int bits = arm64_address_bits(info), physical_bits = USUAL_BITS;

	if (!root || !bits || !vmcoreinfo_find(info, "NUMBER(kimage_voffset)") ||
	    (page_size != 4 << 10 && page_size != 16 << 10 && page_size != 64 << 10))
		return false;
	tables->page_bits = __builtin_ctzll(page_size);
	/* With large pages the root keeps its size, and the CPU is shown only the end of it. */
	if (tables->page_bits == LARGE_PAGE_BITS &&
	    vmcoreinfo_number(info, "NUMBER(VA_BITS)") == MOST_BITS)
		bits = MOST_BITS;
	else if (tables->page_bits != LARGE_PAGE_BITS && bits == MOST_BITS)
		physical_bits = 50;
	tables->root = root - vmcoreinfo_number(info, "NUMBER(kimage_voffset)");
	tables->address_bits = bits;
	tables->address_mask = (1ULL << physical_bits) - page_size;
	tables->decode = decode;
	return true;
}

bool arm64_find_paging(struct paging *paging, const char *info)
{
	if (!find_tables(&paging->tables, info))
		return false;
	paging->lowest = -(1ULL << arm64_address_bits(info));
	/* Nothing gives the image's end, but its code and constants lie before the root. */
	paging->image_start = vmcoreinfo_symbol(info, "_stext") & -ARCH_PAGE_MIN;
	paging->image_size =
		MIN(vmcoreinfo_symbol(info, "swapper_pg_dir") - paging->image_start, IMAGE_SPAN);
	paging->image_physical =
		paging->image_start - vmcoreinfo_number(info, "NUMBER(kimage_voffset)");
	return true;
}

/* RAM begins at the lowest address that the kernel was built for, whatever the CPU has. */
bool arm64_find_direct_map(struct direct_map *map, const struct kernel *kernel, uint64_t pgd)
{
	char running[ARCH_PAGE_MIN];
	const char *info = kernel->info ?: running;
	uint64_t bits;

	peek_string(kernel->data, peek(kernel->data, kernel_symbol(kernel, "vmcoreinfo_data")),
		    running, sizeof(running));
	bits = vmcoreinfo_number(info, "NUMBER(VA_BITS)");
	if (bits > MOST_BITS || !find_tables(&map->tables, info))
		return false;
	map->base = -(1ULL << bits) - vmcoreinfo_number(info, "NUMBER(PHYS_OFFSET)");
	map->user_bits = map->tables.address_bits;
	map->tag_mask = TOP_BYTE;
	return direct_map_translate(map, pgd, pgd) == pgd;
}
