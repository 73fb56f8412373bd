/* A tree of page tables, of whatever geometry. */
#pragma once

#include "core/base/mem.h"

#include <stdbool.h>

struct page_entry {
	uint64_t target;
	bool is_resident, is_leaf, is_device;
};

struct page_tables {
	struct mem *physical;
	uint64_t root;
	int page_bits;	       /* a table fills a page, though the root may be smaller */
	int address_bits;      /* that the tree translates */
	uint64_t address_mask; /* of an entry, for `decode` */
	/* An entry that covers 2^shift bytes. */
	struct page_entry (*decode)(const struct page_tables *tables, uint64_t entry, int shift);
};

/* `target` of the result is the physical address of `addr`, whose upper bits are ignored. */
int page_tables_walk(const struct page_tables *tables, uint64_t addr, struct page_entry *result);
/*
 * Does any address of fewer than `bits` bits lead to `physical`? Each ARCH_PAGE_MIN bytes of tables
 * take one from `*budget`.
 */
bool page_tables_map(const struct page_tables *tables, int bits, uint64_t physical, int *budget);
