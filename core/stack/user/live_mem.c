#include "core/stack/user/live_mem.h"

#include "core/base/pages.h"
#include "core/os/procfs.h"
#include "symbols/object.h"
#include "symbols/process.h"

#include <fcntl.h>
#include <unistd.h>

#define PAGE_PRESENT_OR_SWAPPED (3ULL << 62)
#define PAGES_CACHED 16

static int read_page(void *context, uint64_t addr, void *page)
{
	struct live_mem *self = context;
	uint64_t entry = 0;

	if (pread(self->pagemap_fd, &entry, sizeof(entry),
		  addr / arch_page_size() * sizeof(entry)) < 0 ||
	    !(entry & PAGE_PRESENT_OR_SWAPPED))
		return -EFAULT;
	return pread(self->mem_fd, page, ARCH_PAGE_MIN, addr) == ARCH_PAGE_MIN ? 0 : -EFAULT;
}

/* Code is often not mapped in: a fork, for one, leaves it to be faulted in again. */
static ssize_t live_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct live_mem *self = container_of(mem, struct live_mem, mem);
	ssize_t got = self->pages->read(self->pages, addr, buf, size);
	const struct mapping *mapping = got == (ssize_t)size ? NULL : space_find(self->space, addr);

	if (mapping && mapping->object &&
	    elf_file_read(mapping->object->file, addr - mapping->bias, buf, size))
		return size;
	return got;
}

static void live_forget(struct mem *mem)
{
	pages_forget(container_of(mem, struct live_mem, mem)->pages);
}

void live_mem_init(struct live_mem *mem, pid_t tid, const struct space *space)
{
	*mem = (struct live_mem){
		.mem = { live_read, live_forget },
		.pages = pages_new(read_page, mem, PAGES_CACHED),
		.space = space,
		.mem_fd = procfs_open(tid, "mem", O_RDONLY),
		.pagemap_fd = procfs_open(tid, "pagemap", O_RDONLY),
	};
}

void live_mem_deinit(struct live_mem *mem)
{
	pages_free(mem->pages);
	closep(&mem->mem_fd);
	closep(&mem->pagemap_fd);
}

static ssize_t lazy_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	struct lazy_mem *self = container_of(mem, struct lazy_mem, mem);

	if (!self->live.pages)
		live_mem_init(&self->live, process_live_thread(self->pid), self->live.space);
	return self->live.mem.read(&self->live.mem, addr, buf, size);
}

static void lazy_forget(struct mem *mem)
{
	mem_forget(&container_of(mem, struct lazy_mem, mem)->live.mem);
}

struct lazy_mem lazy_mem_of(pid_t pid, const struct space *space)
{
	return (struct lazy_mem){ { lazy_read, lazy_forget }, pid, { .space = space } };
}

void lazy_mem_deinit(struct lazy_mem *mem)
{
	if (mem->live.pages)
		live_mem_deinit(&mem->live);
}
