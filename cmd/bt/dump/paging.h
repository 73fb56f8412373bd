/* A dump's virtual addresses, through the kernel's own page tables. */
#pragma once

#include "cmd/bt/dump/dumpfile.h"
#include "cmd/bt/kernel/page_tables.h"

struct paging {
	struct mem *physical;
	const struct processor *processor; /* the one whose tables VMCOREINFO describes */

	/* Set by the processor. */
	struct page_tables tables; /* read through a cache of `physical` */
	uint64_t lowest;	   /* of the kernel's addresses */
	/* The image lies in one piece, so it can be read even if the tables are lost. */
	uint64_t image_start, image_size, image_physical;
};

/* Fails, without logging, if VMCOREINFO does not say where the tables are. */
int paging_init(struct paging *paging, const struct dumpfile *file);
void paging_deinit(struct paging *paging);

/* A page_source, whose context is the struct paging. */
int paging_read_page(void *context, uint64_t addr, void *page);
