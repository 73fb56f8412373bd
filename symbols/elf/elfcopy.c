#include "symbols/elf/elfcopy.h"

#include "core/base/text.h"
#include "core/os/helper.h"
#include "symbols/elf/dynamic.h"
#include "symbols/runtime/go/pclntab.h"
#include "symbols/runtime/hotspot/structs.h"
#include "symbols/runtime/runtime.h"

#include <errno.h>
#include <sys/mman.h>

#define CHUNK (256 << 10)
/* Code names the IFUNCs of a stripped C library. That of larger files is not worth its memory. */
#define COPIED_CODE_MAX (2 << 20)
#define COPIED_EXPORT_MAX (128 << 10)

struct part {
	uint64_t offset, size;
};

typedef VEC(struct part) partvec;

static bool is_needed(const GElf_Shdr *header, const char *name, bool lines)
{
	if (header->sh_type == SHT_NOBITS || header->sh_type == SHT_NULL)
		return false;
	if (header->sh_type == SHT_REL || header->sh_type == SHT_RELA)
		return header->sh_flags & SHF_ALLOC;
	if (header->sh_type != SHT_PROGBITS)
		return true;
	if (starts_with_any(name, WORDS(".eh_frame", ".debug_frame", ".zdebug_frame", ".gnu_debug",
					".plt")))
		return true;
	if (header->sh_flags & SHF_EXECINSTR)
		return header->sh_size <= COPIED_CODE_MAX;
	return lines && elf_dwarf_needs(name, DWARF_FOR_LINES);
}

static void list_exports(const struct elf_file *file, const char *const *names, partvec *parts)
{
	const GElf_Phdr *segment;
	GElf_Sym symbol;

	for (; names && *names; names++)
		if (dynamic_exports(file->elf, *names, &symbol) &&
		    (segment = elf_file_segment_at(file, symbol.st_value)))
			vec_push(parts, { symbol.st_value - segment->p_vaddr + segment->p_offset,
					  MIN(symbol.st_size, COPIED_EXPORT_MAX) });
}

static void list_sections(const struct elf_file *file, const char *const *names, partvec *parts)
{
	GElf_Shdr header;

	for (; *names; names++)
		if (elf_section_named(file->elf, *names, &header))
			vec_push(parts, { header.sh_offset, header.sh_size });
}

static void list_go_table(const struct elf_file *file, partvec *parts)
{
	_cleanup_(go_table_freep) struct go_table *table =
		go_built(file) ? go_table_open(file) : NULL;
	_cleanup_(vec_deinitp) go_spans spans = {};

	if (table)
		go_table_list_parts(table, &spans);
	vec_for_each(span, &spans)
		vec_push(parts, { span->offset, span->size });
}

static void list_parts(const struct elf_file *file, bool lines, partvec *parts)
{
	const GElf_Ehdr *top = &file->header;
	GElf_Shdr header;

	vec_push(parts, { 0, sizeof(Elf64_Ehdr) });
	vec_push(parts, { top->e_phoff, top->e_phnum * sizeof(Elf64_Phdr) });
	vec_push(parts, { top->e_shoff, top->e_shnum * sizeof(Elf64_Shdr) });
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    is_needed(&header, elf_section_name(file->elf, &header), lines))
			vec_push(parts, { header.sh_offset, header.sh_size });
	if (dynamic_exports(file->elf, HOTSPOT_STRUCTS, &(GElf_Sym){}))
		list_sections(file, WORDS(".rodata", ".data"), parts);
	for (enum runtime_kind kind = 0; kind < RUNTIME_KINDS; kind++)
		list_exports(file, runtime_exports(kind), parts);
	/* Without sections, libdw goes by the segments, and those hold Go's table too. */
	if (elf_nextscn(file->elf, NULL))
		list_go_table(file, parts);
	else
		vec_for_each(segment, &file->segments)
			vec_push(parts, { segment->p_offset, segment->p_filesz });
}

static bool is_zero(const char *bytes, size_t size)
{
	return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

/* A sparse file costs its maker nothing, so it must cost us no memory either. */
static int copy_parts(int fd, uint64_t size, const struct part *parts, size_t count)
{
	_cleanup_(closep) int copy = memfd_create("copy", MFD_CLOEXEC);
	_cleanup_(freep) char *chunk = xmalloc(CHUNK);

	if (copy < 0 || ftruncate(copy, size))
		return -errno;
	for (const struct part *part = parts; part < parts + count; part++) {
		for (uint64_t done = 0; done < part->size;) {
			uint64_t at = part->offset + done;
			ssize_t got = pread(fd, chunk, MIN(part->size - done, CHUNK), at);

			if (got <= 0)
				return -EIO;
			if (!is_zero(chunk, got) && pwrite(copy, chunk, got, at) != got)
				return -ENOSPC;
			done += got;
			if (done < part->size)
				helper_progress();
		}
	}
	return TAKE_FD(copy);
}

int elf_copy(const struct elf_file *file, bool lines, uint64_t room)
{
	_cleanup_(vec_deinitp) partvec parts = {};

	list_parts(file, lines, &parts);
	vec_for_each(part, &parts) {
		part->size = MIN(part->size, file->size - MIN(part->offset, file->size));
		if (part->size > room)
			return -EFBIG;
		room -= part->size;
	}
	return copy_parts(file->fd, file->size, parts.items, parts.count);
}

int file_copy_tail(int fd, uint64_t start, uint64_t size)
{
	return copy_parts(fd, size, &(struct part){ start, size - MIN(start, size) }, 1);
}
