#include "symbols/kernel/vmlinux.h"

#include "core/base/log.h"
#include "core/base/strbuf.h"

#include <string.h>
#include <sys/utsname.h>

static const char *const places[] = {
	"/usr/lib/debug/boot/vmlinux-%s",
	"/usr/lib/debug/lib/modules/%s/vmlinux",
	"/usr/lib/debug/boot/vmlinux-%s.debug",
	"/lib/modules/%s/build/vmlinux",
	"/boot/vmlinux-%s",
};

static bool accept(struct vmlinux *vmlinux, struct object *object, const struct build_id *id,
		   uint64_t text)
{
	GElf_Shdr header;

	if (id->size && !build_id_equal(id, &object->file->build_id))
		return false;
	/* _stext starts .text, which a debug file lists without contents. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->file->elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    strcmp(elf_section_name(object->file->elf, &header), ".text") != 0)
			continue;
		if (!object_lines(object))
			return false;
		object_hold(object);
		*vmlinux = (struct vmlinux){ object, text - header.sh_addr };
		return true;
	}
	return false;
}

int vmlinux_find(struct vmlinux *vmlinux, struct symbolizer *symbolizer,
		 const struct vmlinux_options *options)
{
	_cleanup_(strbuf_deinit) struct strbuf notes = {};
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	const char *release = options->release;
	struct object *object;
	struct utsname system;
	struct build_id id = options->build_id;

	*vmlinux = (struct vmlinux){};
	if (!release) {
		release = uname(&system) ? "" : system.release;
		if (!strbuf_read_file(&notes, "/sys/kernel/notes", 1 << 20))
			build_id_from_notes(&id, notes.data, notes.len);
	}

	if (options->path && !object_open(symbolizer, options->path, &object) &&
	    accept(vmlinux, object, &id, options->text))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		_cleanup_(freep) char *path = xasprintf(places[i], release);

		if (!object_open(symbolizer, path, &object) &&
		    accept(vmlinux, object, &id, options->text))
			return 0;
	}
	file = debugfile_by_build_id(&(struct debug_search){}, &id) ?:
		       debugfile_download(symbolizer->fetcher.servers, &id);
	if (file && !symbolizer_adopt(symbolizer, dup(file->fd), "vmlinux", &object) &&
	    accept(vmlinux, object, &id, options->text))
		return 0;
	return log_error(-ENOENT,
			 "kernel frames have no source lines: no vmlinux with DWARF matches %s. "
			 "Install the kernel's debug package.",
			 release);
}

size_t vmlinux_lines(const struct vmlinux *vmlinux, bool is_return, struct frame *frames,
		     size_t max)
{
	if (!vmlinux->object)
		return 1;
	return lines_expand(vmlinux->object->lines, frames->addr - is_return - vmlinux->slide,
			    frames, max);
}
