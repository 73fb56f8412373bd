#include "cmd/bt/kernel/page_tables.h"

#include "core/arch/arch.h"
#include "core/base/macro.h"

#define ENTRY_BITS 3

static int level_bits(const struct page_tables *tables)
{
	return tables->page_bits - ENTRY_BITS;
}

static int top_shift(const struct page_tables *tables)
{
	const int above_page = tables->address_bits - tables->page_bits;

	return tables->page_bits + (above_page - 1) / level_bits(tables) * level_bits(tables);
}

int page_tables_walk(const struct page_tables *tables, uint64_t addr, struct page_entry *result)
{
	uint64_t table = tables->root, entry;

	addr &= (1ULL << tables->address_bits) - 1;
	for (int shift = top_shift(tables);; shift -= level_bits(tables)) {
		if (mem_read(tables->physical, table + (addr >> shift << ENTRY_BITS), &entry,
			     sizeof(entry)))
			return -ENODATA;
		*result = tables->decode(tables, entry, shift);
		if (!result->is_resident)
			return -EFAULT;
		addr &= (1ULL << shift) - 1;
		if (shift == tables->page_bits || result->is_leaf) {
			result->target = result->target >> shift << shift | addr;
			return 0;
		}
		table = result->target;
	}
}

static bool search(const struct page_tables *tables, uint64_t table, size_t count, int shift,
		   uint64_t physical, int *budget)
{
	uint64_t entries[ARCH_PAGE_MIN >> ENTRY_BITS];

	for (size_t i = 0; i < count; i++) {
		struct page_entry entry;

		if (i % ARRAY_SIZE(entries) == 0 &&
		    (!*budget || !--*budget ||
		     mem_read(tables->physical, table + (i << ENTRY_BITS), entries,
			      MIN(count << ENTRY_BITS, sizeof(entries)))))
			return false;
		entry = tables->decode(tables, entries[i % ARRAY_SIZE(entries)], shift);
		if (!entry.is_resident)
			continue;
		if (shift == tables->page_bits || entry.is_leaf ?
			    entry.target >> shift == physical >> shift :
			    search(tables, entry.target, 1UL << level_bits(tables),
				   shift - level_bits(tables), physical, budget))
			return true;
	}
	return false;
}

bool page_tables_map(const struct page_tables *tables, int bits, uint64_t physical, int *budget)
{
	const int shift = top_shift(tables);

	return search(tables, tables->root, 1UL << (bits - shift), shift, physical, budget);
}
