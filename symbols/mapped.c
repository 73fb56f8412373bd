#include "symbols/mapped.h"

#include "core/os/perf_event.h"
#include "symbols/process.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

static void *map_page(int fd)
{
	return mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
}

static bool same_in_proc(int fd, const struct mapping_info *info)
{
	_cleanup_(process_maps_deinit) struct process_maps maps = {};
	void *page = map_page(fd);
	struct mapping_info own;
	bool same = false;

	if (page == MAP_FAILED)
		return false;
	if (!strbuf_read_file(&maps.text, "/proc/self/maps", SIZE_MAX / 2) &&
	    strbuf_str(&maps.text))
		while (process_maps_next(&maps, &own))
			if (own.start == (uintptr_t)page)
				same = own.device == info->device && own.inode == info->inode;
	munmap(page, 1);
	return same;
}

static bool same_to_perf(int fd, const struct mapping_info *info)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true,
					.mmap = true,
					.mmap2 = true };
	_cleanup_(closep) int event = perf_open(&attr, 0, -1);
	size_t page_size = getpagesize(), size = 3 * page_size;
	char *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
	const struct perf_mmap *record;
	void *page;
	bool same;

	if (ring == MAP_FAILED)
		return false;
	page = map_page(fd);
	record = (void *)(ring + page_size);
	same = record->header.type == PERF_RECORD_MMAP2 && record->start == (uintptr_t)page &&
	       makedev(record->major, record->minor) == info->device &&
	       record->inode == info->inode;
	if (page != MAP_FAILED)
		munmap(page, 1);
	munmap(ring, size);
	return same;
}

bool file_maps_as(int fd, const struct mapping_info *info)
{
	return same_in_proc(fd, info) || same_to_perf(fd, info);
}
