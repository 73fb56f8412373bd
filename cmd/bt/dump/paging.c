#include "cmd/bt/dump/paging.h"

#include "core/base/pages.h"

static int read_physical_page(void *context, uint64_t addr, void *page)
{
	return mem_read(context, addr, page, ARCH_PAGE_MIN);
}

int paging_init(struct paging *paging, const struct dumpfile *file)
{
	for (const struct processor *const *each = processors; *each; each++) {
		*paging = (struct paging){ file->physical, *each };
		if ((*each)->find_paging(paging, file->info)) {
			paging->tables.physical =
				pages_new(read_physical_page, file->physical, 128);
			return 0;
		}
	}
	return -ENODATA;
}

void paging_deinit(struct paging *paging)
{
	pages_free(paging->tables.physical);
}

int paging_read_page(void *context, uint64_t addr, void *page)
{
	struct paging *paging = context;
	struct page_entry entry = { addr - paging->image_start + paging->image_physical };
	int err = 0;

	if (addr - paging->image_start >= paging->image_size)
		err = addr < paging->lowest ? -EFAULT :
					      page_tables_walk(&paging->tables, addr, &entry);
	return err ?: mem_read(paging->physical, entry.target, page, ARCH_PAGE_MIN);
}
