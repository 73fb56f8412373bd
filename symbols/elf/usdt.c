#include "symbols/elf/usdt.h"

#include <string.h>

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

static uint64_t word_at(const char *note, size_t width, size_t index)
{
	uint64_t value = 0;

	memcpy(&value, note + index * width, width);
	return value;
}

/* Three words (the probe, .stapsdt.base, the semaphore), then provider, name and arguments. */
static bool parse_note(const char *note, size_t size, size_t width, const GElf_Shdr *base,
		       struct usdt_probe *probe)
{
	const char *end = note + size, *gap;
	uint64_t moved;

	if (size <= 3 * width)
		return false;
	probe->provider = note + 3 * width;
	gap = memchr(probe->provider, '\0', end - probe->provider);
	if (!gap || !memchr(gap + 1, '\0', end - gap - 1) || !gap[1])
		return false;
	probe->name = gap + 1;

	/* Tools such as prelink move the sections without updating the notes. */
	moved = base ? base->sh_addr - word_at(note, width, 1) : 0;
	probe->addr = word_at(note, width, 0) + moved;
	probe->semaphore = word_at(note, width, 2) ? word_at(note, width, 2) + moved : 0;
	return true;
}

void usdt_list(const struct elf_file *file, usdt_probes *probes)
{
	size_t width = file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8, name_at, data_at;
	GElf_Shdr header, base;
	bool has_base = elf_section_named(file->elf, ".stapsdt.base", &base);
	Elf_Data *data = elf_section_data(elf_section_named(file->elf, ".note.stapsdt", &header));
	GElf_Nhdr note;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name_at, &data_at));) {
		const char *bytes = data->d_buf;
		struct usdt_probe probe;

		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(bytes + name_at, NOTE_OWNER, sizeof(NOTE_OWNER)) &&
		    parse_note(bytes + data_at, note.n_descsz, width, has_base ? &base : NULL,
			       &probe))
			vec_push(probes, probe);
	}
}
