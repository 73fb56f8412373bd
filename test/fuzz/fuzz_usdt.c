/* The input is an ELF file with USDT notes. */
#include "symbols/elf/usdt.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	_cleanup_(vec_deinitp) usdt_probes probes = {};

	if (elf_file_open(&file, elf_image_fd(data, size)))
		return 0;
	usdt_list(file, &probes);
	vec_for_each(probe, &probes)
		if (!*probe->name || strlen(probe->provider) + strlen(probe->name) > size)
			abort();
	return 0;
}
