#include "symbols/elf/elffile.h"

#include "core/base/text.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define SEGMENTS_MAX 256
#define NOTES_MAX (64 << 10)

/* libelf allocates by the counts in the header, and the extended forms allow billions. */
static bool header_is_modest(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) ||
	    header.wide.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_phnum != PN_XNUM &&
		       (header.narrow.e_shnum || !header.narrow.e_shoff);
	return header.wide.e_phnum != PN_XNUM && (header.wide.e_shnum || !header.wide.e_shoff);
}

/* This changes only the handle's copy of the section's header. */
static void hide_section(Elf_Scn *section, GElf_Shdr *header)
{
	header->sh_type = SHT_NOBITS;
	header->sh_flags &= ~SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	return elf_getshdrstrndx(elf, &names) ? "" : elf_strptr(elf, names, header->sh_name) ?: "";
}

static bool is_debug_section(const char *name)
{
	return starts_with(name, ".debug_") || starts_with(name, ".zdebug_");
}

static bool is_modest(const GElf_Shdr *header)
{
	return header->sh_size <= ELF_SECTION_MAX && !(header->sh_flags & SHF_COMPRESSED);
}

/* Otherwise libelf searches the table for a terminator at every look-up. */
static bool is_terminated(int fd, const GElf_Shdr *header)
{
	char last;

	return pread(fd, &last, 1, header->sh_offset + header->sh_size - 1) == 1 && !last;
}

static void hide_large_sections(Elf *elf, int fd)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB &&
		    !(is_modest(&header) && is_terminated(fd, &header)))
			hide_section(section, &header);
	/* Now the names can be read. DWARF has a limit of its own. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && !is_modest(&header) &&
		    (header.sh_type != SHT_PROGBITS ||
		     !is_debug_section(elf_section_name(elf, &header))))
			hide_section(section, &header);
}

Elf *elf_file_begin(const struct elf_file *file)
{
	Elf *elf;

	elf_version(EV_CURRENT);
	if (!header_is_modest(file->fd))
		return NULL;
	elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (elf)
		hide_large_sections(elf, file->fd);
	return elf;
}

static void read_build_id(struct elf_file *file, uint64_t offset, uint64_t size)
{
	_cleanup_(freep) void *notes = NULL;

	if (file->build_id.size || size > NOTES_MAX)
		return;
	notes = xmalloc(size);
	if (pread(file->fd, notes, size, offset) == (ssize_t)size)
		build_id_from_notes(&file->build_id, notes, size);
}

int elf_file_open(struct elf_file **result, int fd)
{
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	GElf_Shdr section;
	GElf_Phdr segment;
	struct stat status;

	if (fd < 0)
		return fd;
	file = xnew(struct elf_file);
	file->fd = fd;
	if (fstat(fd, &status))
		return -errno;
	/* Files under /proc claim no size, and reading some of them has effects. */
	file->size = status.st_size;
	file->elf = file->size < sizeof(Elf64_Ehdr) ? NULL : elf_file_begin(file);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return -ENOEXEC;

	/* The section comes first, as the segments of a debug file may describe its original. */
	if (elf_section_named(file->elf, ".note.gnu.build-id", &section) ||
	    elf_section_named(file->elf, ".notes", &section))
		read_build_id(file, section.sh_offset, section.sh_size);
	for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(file->elf, i, &segment); i++) {
		vec_push(&file->segments, segment);
		if (segment.p_type == PT_NOTE)
			read_build_id(file, segment.p_offset, segment.p_filesz);
	}
	*result = TAKE_PTR(file);
	return 0;
}

int elf_image_fd(const void *data, size_t size)
{
	_cleanup_(closep) int fd = memfd_create("elf", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	return write(fd, data, size) == (ssize_t)size ? TAKE_FD(fd) : -ENOSPC;
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	close(file->fd);
	vec_deinit(&file->segments);
	free(file);
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	vec_for_each(segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

const GElf_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t addr)
{
	vec_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && addr - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

bool elf_file_read(const struct elf_file *file, uint64_t addr, void *buf, size_t size)
{
	const GElf_Phdr *segment = elf_file_segment_at(file, addr);
	uint64_t into = segment ? addr - segment->p_vaddr : 0;

	return segment && size <= segment->p_filesz - into &&
	       pread(file->fd, buf, size, segment->p_offset + into) == (ssize_t)size;
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(elf_section_name(elf, header), name))
			return section;
	return NULL;
}

Elf_Scn *elf_section_typed(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

Elf_Data *elf_section_data(Elf_Scn *section)
{
	GElf_Shdr header;
	Elf_Data *data;

	if (!section || !gelf_getshdr(section, &header) || header.sh_size > ELF_SECTION_MAX)
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

bool build_id_set(struct build_id *id, const void *bytes, size_t size)
{
	id->size = size >= 2 && size <= BUILD_ID_MAX ? size : 0;
	if (id->size)
		memcpy(id->bytes, bytes, size);
	return id->size;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

void elf_notes_read(const void *notes, size_t size, elf_note_reader *reader, void *context)
{
	Elf64_Nhdr note;

	for (uint64_t at = 0; at + sizeof(note) <= size;) {
		const char *name = (const char *)notes + at + sizeof(note);
		char owner[16] = {};

		memcpy(&note, name - sizeof(note), sizeof(note));
		at += sizeof(note) + roundup((uint64_t)note.n_namesz, 4);
		if (at + note.n_descsz > size)
			break;
		memcpy(owner, name, MIN(note.n_namesz, sizeof(owner) - 1));
		reader(context, owner, note.n_type, (const char *)notes + at, note.n_descsz);
		at += roundup((uint64_t)note.n_descsz, 4);
	}
}

static void take_build_id(void *context, const char *owner, uint32_t type, const void *data,
			  size_t size)
{
	struct build_id *id = context;

	if (!id->size && type == NT_GNU_BUILD_ID && !strcmp(owner, "GNU"))
		build_id_set(id, data, size);
}

bool build_id_from_notes(struct build_id *id, const void *notes, size_t size)
{
	struct build_id found = {};

	elf_notes_read(notes, size, take_build_id, &found);
	if (found.size)
		*id = found;
	return found.size;
}

bool elf_dwarf_needs(const char *name, enum dwarf_use use)
{
	if (!is_debug_section(name))
		return false;
	name = strchr(name, '_') + 1;
	if (use == DWARF_FOR_FRAMES)
		return !strcmp(name, "frame");
	return is_one_of(name, WORDS("info", "abbrev", "line", "line_str", "str", "addr",
				     "str_offsets", "ranges", "rnglists"));
}

/* What a section takes in memory, going by its own compression header. */
static uint64_t loaded_size(const struct elf_file *file, const GElf_Shdr *header, const char *name)
{
	union {
		Elf32_Chdr narrow;
		Elf64_Chdr wide;
		char gnu[12]; /* "ZLIB" and a big-endian size */
	} start = {};
	uint64_t size = 0;

	if (pread(file->fd, &start, sizeof(start), header->sh_offset) < 0)
		return UINT64_MAX;
	if (header->sh_flags & SHF_COMPRESSED) {
		size = file->header.e_ident[EI_CLASS] == ELFCLASS32 ? start.narrow.ch_size :
								      start.wide.ch_size;
	} else if (name[1] == 'z') {
		memcpy(&size, start.gnu + 4, sizeof(size));
		size = be64toh(size);
	}
	return MAX(size, header->sh_size);
}

/* libdw reads on past the end of a section in search of the end of a string. */
static void terminate_strings(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name =
			gelf_getshdr(section, &header) ? elf_section_name(elf, &header) : "";
		const char *suffix = is_debug_section(name) ? strrchr(name, '_') : "";
		Elf_Data *data = strcmp(suffix, "_str") && strcmp(suffix, "_info") ?
					 NULL :
					 elf_getdata(section, NULL);

		if (data && data->d_buf && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
}

Dwarf *elf_file_dwarf(const struct elf_file *file, enum dwarf_use use)
{
	_cleanup_(elf_endp) Elf *elf = elf_file_begin(file);
	uint64_t room = use == DWARF_FOR_FRAMES ? ELF_SECTION_MAX : ELF_DWARF_MAX;
	GElf_Shdr header;
	Dwarf *dwarf;

	if (!elf)
		return NULL;
	/* With .gnu_debugaltlink goes libdw's wish to open whatever path it holds. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name;
		uint64_t size;

		if (!gelf_getshdr(section, &header))
			return NULL;
		name = elf_section_name(elf, &header);
		if (!elf_dwarf_needs(name, use)) {
			if (elf_ndxscn(section) != file->header.e_shstrndx)
				hide_section(section, &header);
			else if (strstr(name, "debug"))
				return NULL;
			continue;
		}
		size = loaded_size(file, &header, name);
		if (size > room)
			return NULL;
		room -= size;
	}
	dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (dwarf)
		terminate_strings(TAKE_PTR(elf));
	return dwarf;
}

void elf_dwarf_free(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);

	dwarf_end(dwarf);
	elf_end(elf);
}
