#include "cmd/bt/dump/paging.h"

#include "cmd/bt/kernel/kernel.h"
#include "cmd/bt/x86_64/page_table.h"

static int read_physical_page(void *context, uint64_t addr, void *page)
{
	return mem_read(context, addr, page, ARCH_PAGE_MIN);
}

int paging_init(struct paging *paging, const struct dumpfile *file)
{
	uint64_t root =
		dumpfile_symbol(file, "init_top_pgt") ?: dumpfile_symbol(file, "swapper_pg_dir");

	if (!root || !dumpfile_info(file, "NUMBER(phys_base)"))
		return -ENODATA;
	*paging = (struct paging){
		.physical = file->physical,
		.tables = pages_new(read_physical_page, file->physical, 128),
		.address_mask = ENTRY_ADDRESS & ~dumpfile_number(file, "NUMBER(sme_mask)"),
		.image_base = dumpfile_number(file, "NUMBER(phys_base)"),
		.image_size = dumpfile_number(file, "NUMBER(KERNEL_IMAGE_SIZE)") ?: 512 << 20,
		.levels = dumpfile_number(file, "NUMBER(pgtable_l5_enabled)") ? 5 : 4,
	};
	paging->root = root - ARCH_KERNEL_BASE + paging->image_base;
	return 0;
}

void paging_deinit(struct paging *paging)
{
	pages_free(paging->tables);
}

static int translate(const struct paging *paging, uint64_t addr, uint64_t *physical)
{
	const int top_bit = PAGE_BITS + LEVEL_BITS * paging->levels - 1;
	const struct page_tables tables = { paging->tables, paging->root, paging->address_mask,
					    paging->levels };

	/* The image lies in one piece, so it can be read even if the tables are lost. */
	if (addr - ARCH_KERNEL_BASE < paging->image_size) {
		*physical = addr - ARCH_KERNEL_BASE + paging->image_base;
		return 0;
	}
	if ((int64_t)addr >> top_bit != -1)
		return -EFAULT;
	return page_table_walk(&tables, addr, physical, &(uint64_t){ 0 });
}

int paging_read_page(void *context, uint64_t addr, void *page)
{
	struct paging *paging = context;
	uint64_t physical;
	int err = translate(paging, addr, &physical);

	return err ?: mem_read(paging->physical, physical, page, ARCH_PAGE_MIN);
}
