/* The containers: a dump's headers, notes, page tables and log, and a kernel image. */
#include "cmd/bt/dump/paging.h"
#include "cmd/bt/kernel/image.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(closep) int fd = memfd_create("input", MFD_CLOEXEC);
	_cleanup_(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	_cleanup_(image_freep) struct image *image = NULL;
	struct dumpfile file;
	struct paging paging;

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	if (!dumpfile_open(&file, path) && !paging_init(&paging, &file)) {
		struct mem *mem = pages_new(paging_read_page, &paging, 8);

		free(panic_message(&file, mem));
		pages_free(mem);
		paging_deinit(&paging);
	}
	dumpfile_deinit(&file);
	image_open(&image, path);
	return 0;
}
