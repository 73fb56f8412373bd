/* The input is a file that some process has mapped: name, place and unwind its functions. */
#include "cmd/stacks/probe/user/user.h"
#include "symbols/elf/dynamic.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(symbolizer_freep) struct symbolizer *symbolizer = symbolizer_new(0);
	_cleanup_(dynamic_deinit) struct dynamic dynamic = {};
	struct frame frames[RESOLVE_MAX_FRAMES];
	GElf_Shdr plt;
	struct object *object;

	if (symbolizer_adopt(symbolizer, elf_image_fd(data, size), "/nowhere/input", &object))
		return 0;
	dynamic_read(&dynamic, object->file);
	dynamic_imports(object->file, "malloc");
	if (elf_section_named(object->file->elf, ".plt", &plt))
		object_resolve(object, plt.sh_addr + plt.sh_size - 1, 0, frames,
			       ARRAY_SIZE(frames));
	object_cfi(object);
	object_debug_cfi(object);
	vec_for_each(symbol, &object_symtab(object)->symbols) {
		uint64_t addr = symbol->addr;

		object_resolve(object, addr + symbol->size / 2, RESOLVE_LINES, frames,
			       ARRAY_SIZE(frames));
		user_probe_place(object, &addr, symbol->size);
	}
	return 0;
}
