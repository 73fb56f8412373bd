/* The input is a mapped file, and the stack too: make its rows, and walk from each of them. */
#include "symbols/symbolizer.h"
#include "symbols/unwind/tables.h"
#include "symbols/unwind/unwinder.h"
#include "test/unit/flat_mem.h"

#include <sys/stat.h>

#define PAGES 2

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The sanitizer's allocator cannot live with the budget's limit, so have it refuse before that. */
const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=16";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(symbolizer_freep) struct symbolizer *symbolizer = symbolizer_new(0);
	_cleanup_(space_freep) struct space *space = space_new(symbolizer, getpid());
	_cleanup_(tables_freep) struct unwind_tables *tables = tables_new();
	_cleanup_(closep) int fd = elf_image_fd(data, size);
	_cleanup_(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	struct flat_mem input = FLAT_MEM(0, data, size);
	static struct user_stack stack;
	struct object *object;
	struct stat file;

	if (fstat(fd, &file) || object_open(symbolizer, path, &object))
		return 0;
	space_add(space, &(struct mapping_info){ .end = PAGES * UNWIND_PAGE_SIZE,
						 .device = file.st_dev,
						 .inode = file.st_ino,
						 .path = path });
	for (uint32_t index = 0; index < PAGES; index++) {
		const struct unwind_page *page = tables_page(tables, object, index);

		for (size_t i = 0; i < page->count; i++) {
			struct user_thread thread = { {
				.ip = index * UNWIND_PAGE_SIZE + page->rows[i].offset,
				.sp = size / 2 & ~7,
				.bp = size / 2 & ~7,
			} };

			unwinder_walk(tables, space, &input.mem, &thread, &stack);
		}
	}
	return 0;
}
