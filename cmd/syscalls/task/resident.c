#include "cmd/syscalls/task/resident.h"

#include "core/arch/arch.h"
#include "core/base/log.h"
#include "core/os/helper.h"
#include "core/os/procfs.h"
#include "symbols/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

#define PAGE_PRESENT (1ULL << 63)
/* As many as a slow disk can surely supply within the helper's time. */
#define TOUCH_PAGES 16
/* With the task's id, the place of its anonymous memory. No device has such a number. */
#define PLACE_ANONYMOUS (1ULL << 63)

struct touch {
	pid_t tid;
	uint64_t addr, end;
};

void pagemap_close(struct pagemap *pagemap)
{
	if (TAKE(pagemap->tid, 0))
		closep(&pagemap->fd);
}

/* Where the pages that are in memory end; `end` if that cannot be told. */
static uint64_t skip_present(const struct pagemap *pagemap, uint64_t addr, uint64_t end)
{
	const uint64_t page = arch_page_size();
	uint64_t entries[256];

	while (addr < end) {
		size_t count = MIN((end - 1) / page - addr / page + 1, ARRAY_SIZE(entries));
		ssize_t got = pread(pagemap->fd, entries, count * sizeof(*entries),
				    addr / page * sizeof(*entries));

		if (got <= 0)
			break;
		for (size_t i = 0; i < got / sizeof(*entries); i++, addr += page - addr % page)
			if (!(entries[i] & PAGE_PRESENT))
				return addr;
	}
	return end;
}

/* Its path is not kept. */
static bool find_region(pid_t tid, uint64_t addr, struct mapping_info *region)
{
	_cleanup_(process_maps_deinit) struct process_maps maps = {};

	procfs_read(tid, "maps", &maps.text);
	while (process_maps_next_any(&maps, region))
		if (addr < region->end)
			return addr >= region->start;
	return false;
}

/*
 * Advances `addr`. Unlike /proc/TID/mem, this call lets go of the task's address space while it
 * waits. If Yama refuses it to the helper, there is only the read itself to try.
 */
static int touch_pages(void *message, int unused)
{
	const uint64_t page = arch_page_size();
	struct touch *touch = message;
	char byte;

	while (touch->addr < touch->end) {
		const struct iovec local = { &byte, 1 }, remote = { (void *)touch->addr, 1 };

		if (process_vm_readv(touch->tid, &local, 1, &remote, 1, 0) < 0 && errno == EFAULT)
			break;
		touch->addr = MIN(touch->addr + page - touch->addr % page, touch->end);
	}
	return 0;
}

/* Returns false if what backs the pages does not answer. */
static bool have_touched(struct touch *touch, dev_t device)
{
	int err = helper_run(&(struct helper_call){ touch_pages, touch, sizeof(*touch), -1,
						    device ?: PLACE_ANONYMOUS | touch->tid });

	if (err == -ETIMEDOUT)
		log_note(
			"a page of process %d has not come in time. Until it does, others from the same place are not captured, and -P and --under miss paths in them.",
			touch->tid);
	if (err == -ETIMEDOUT || err == -EHOSTDOWN)
		return false;
	/* On a machine that has no process to spare, taking the risk beats knowing nothing. */
	if (err)
		touch->addr = touch->end;
	return true;
}

ssize_t resident_prepare(struct pagemap *pagemap, pid_t tid, uint64_t pointer, size_t size,
			 enum resident_scope scope)
{
	uint64_t addr = arch_untagged(pointer), end = addr + MIN(size, UINT64_MAX - addr);
	struct touch touch = { tid, addr };
	struct mapping_info region = {};
	bool answered = true;

	if (pagemap->tid != tid) {
		pagemap_close(pagemap);
		*pagemap = (struct pagemap){ tid, -ENOENT };
		if (procfs_finds_tasks())
			pagemap->fd = procfs_open(tid, "pagemap", O_RDONLY);
	}
	while ((touch.addr = skip_present(pagemap, touch.addr, end)) < end) {
		if (touch.addr >= region.end && !find_region(tid, touch.addr, &region))
			break;
		if (!region.device && scope == RESIDENT_FILES) {
			touch.addr = region.end;
			continue;
		}
		touch.end = MIN(MIN(end, region.end), touch.addr + TOUCH_PAGES * arch_page_size());
		answered = have_touched(&touch, region.device);
		if (touch.addr < touch.end)
			break;
	}
	if (touch.addr > addr)
		return touch.addr - addr;
	return answered ? -EFAULT : -ENODATA;
}

ssize_t resident_read(pid_t tid, uint64_t addr, void *buf, size_t size)
{
	_cleanup_(pagemap_close) struct pagemap pagemap = {};
	_cleanup_(closep) int fd = procfs_open(tid, "mem", O_RDONLY);
	ssize_t got = resident_prepare(&pagemap, tid, addr, size, RESIDENT_FILES);

	if (got > 0)
		got = pread(fd, buf, got, arch_untagged(addr));
	return got > 0 ? got : -ENODATA;
}
