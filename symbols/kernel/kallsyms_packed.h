/* The compressed symbol table that a kernel carries in its own memory and image. Nothing logs. */
#pragma once

#include "core/base/mem.h"
#include "symbols/kernel/kallsyms.h"

/* The addresses of its parts, each of which the kernel names kallsyms_PART. */
struct kallsyms_layout {
	uint64_t num_syms, names, token_table, token_index, offsets;
	uint64_t relative_base; /* 0 since Linux 7.0, where each offset counts from itself */
	uint64_t base;		/* unless 0, to be used in place of what `relative_base` holds */
};

/*
 * Find the table in `size` bytes of a kernel that are loaded at `addr`. Some symbol must lie at
 * `text`, which tells the layouts of different releases apart.
 */
bool kallsyms_locate(const void *data, size_t size, uint64_t addr, uint64_t text,
		     struct kallsyms_layout *layout);
/*
 * The same for an image that is yet to be relocated. If the offsets count from the first symbol,
 * that is put at `text`.
 */
bool kallsyms_locate_unplaced(const void *data, size_t size, uint64_t addr, uint64_t text,
			      struct kallsyms_layout *layout);

/* Add every symbol. On failure, some may have been added. */
int kallsyms_add_packed(struct kallsyms *table, struct mem *mem,
			const struct kallsyms_layout *layout);
