/* The input is a /tmp/perf-PID.map. */
#include "symbols/elf/elffile.h"
#include "symbols/perfmap.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(perf_map_freep) struct perf_map *map = perf_map_new("map");
	_cleanup_(closep) int fd = elf_image_fd(data, size);
	struct frame frame;

	perf_map_read(map, fd, size);
	for (uint64_t addr = -16; addr != 256; addr += 8)
		if (perf_map_find(map, addr, &frame) &&
		    (frame.offset > addr || !memmem(data, size, frame.name, strlen(frame.name))))
			abort();
	return 0;
}
