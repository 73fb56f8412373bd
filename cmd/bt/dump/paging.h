/* A dump's virtual addresses, through the kernel's own page tables. */
#pragma once

#include "cmd/bt/dump/dumpfile.h"

struct paging {
	struct mem *physical;
	struct mem *tables; /* a cache of `physical` */
	uint64_t root, address_mask;
	uint64_t image_base, image_size;
	int levels;
};

/* Fails, without logging, if VMCOREINFO does not say where the tables are. */
int paging_init(struct paging *paging, const struct dumpfile *file);
void paging_deinit(struct paging *paging);

/* A page_source, whose context is the struct paging. */
int paging_read_page(void *context, uint64_t addr, void *page);
