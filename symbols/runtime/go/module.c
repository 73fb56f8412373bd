#include "symbols/runtime/go/module.h"

#include <string.h>

#define MAGIC_118 0xfffffff0
#define MAGIC_120 0xfffffff1
#define SEARCH_MAX (64 << 20)
#define HEADER_MAX 256

struct pc_header {
	uint32_t magic;
	uint8_t pad[2], quantum, word_size;
	uint64_t function_count, file_count, unused;
	uint64_t offsets[5]; /* of the `tables` below, from here */
};

struct slice {
	uint64_t addr, length, capacity;
};

/* Its start, which is all that we need. */
struct moduledata {
	uint64_t header;
	struct slice tables[5], functab;
	uint64_t findfunctab, min_pc, max_pc, text;
	uint64_t bounds[18]; /* of the other sections, and among them go:func.* */
};

static const size_t gofunc_index[] = { [GO_FORMAT_118] = 15, [GO_FORMAT_120] = 17 };

static bool has_go_note(const struct elf_file *file)
{
	struct {
		Elf64_Nhdr header;
		char name[4];
	} note;

	vec_for_each(segment, &file->segments)
		if (segment->p_type == PT_NOTE &&
		    pread(file->fd, &note, sizeof(note), segment->p_offset) == sizeof(note) &&
		    !memcmp(note.name, "Go\0", sizeof(note.name)))
			return true;
	return false;
}

bool go_built(const struct elf_file *file)
{
	GElf_Shdr header;

	if (!elf_nextscn(file->elf, NULL))
		return has_go_note(file);
	return elf_section_named(file->elf, ".noptrdata", &header);
}

/* From an address to the end of what the file holds of its segment. */
static struct go_span span_from(const struct elf_file *file, uint64_t addr)
{
	const GElf_Phdr *segment = elf_file_segment_at(file, addr);
	uint64_t into = segment ? addr - segment->p_vaddr : 0;

	if (!segment || segment->p_offset > file->size || into > file->size - segment->p_offset)
		return (struct go_span){};
	return (struct go_span){ segment->p_offset + into,
				 MIN(segment->p_filesz, file->size - segment->p_offset) - into };
}

/* The header lies just before the tables, and each table is a full slice. */
static bool looks_like_module(const struct moduledata *data)
{
	if (data->tables[0].addr - data->header - 1 >= HEADER_MAX)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(data->tables); i++)
		if (!data->tables[i].length || data->tables[i].length != data->tables[i].capacity)
			return false;
	return data->text <= data->min_pc && data->min_pc < data->max_pc;
}

static bool read_module(struct go_module *module, const struct elf_file *file,
			const struct moduledata *data)
{
	struct go_span *tables[] = { &module->funcnametab, &module->cutab, &module->filetab,
				     &module->pctab, &module->pclntable };
	struct pc_header header;

	if (!looks_like_module(data) ||
	    !elf_file_read(file, data->header, &header, sizeof(header)) ||
	    (header.magic != MAGIC_118 && header.magic != MAGIC_120) ||
	    header.word_size != sizeof(uint64_t) || !header.quantum ||
	    header.function_count + 1 != data->functab.length)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		const struct slice *slice = &data->tables[i];
		/* The length of `cutab` is in bytes in some versions, and in words in others. */
		uint64_t size =
			tables[i] == &module->cutab ? slice[1].addr - slice->addr : slice->length;

		*tables[i] = span_from(file, slice->addr);
		if (slice->addr != data->header + header.offsets[i] || size > tables[i]->size)
			return false;
		tables[i]->size = size;
	}
	module->format = header.magic == MAGIC_118 ? GO_FORMAT_118 : GO_FORMAT_120;
	module->text = data->text;
	module->function_count = header.function_count;
	module->quantum = header.quantum;
	module->header = (struct go_span){ span_from(file, data->header).offset, sizeof(header) };
	module->gofunc = span_from(file, data->bounds[gofunc_index[module->format]]);
	return true;
}

/* In a position-independent file, lld leaves pointers zero and their values to the loader. */
static void relocate(const struct elf_file *file, uint64_t addr, uint64_t *words, size_t count)
{
	_cleanup_(elf_endp) Elf *elf = elf_file_begin(file);
	GElf_Shdr header;
	Elf_Data *data =
		elf ? elf_section_data(elf_section_named(elf, ".rela.dyn", &header)) : NULL;
	GElf_Rela entry;

	for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
		if (!GELF_R_SYM(entry.r_info) && (entry.r_offset - addr) / sizeof(*words) < count)
			words[(entry.r_offset - addr) / sizeof(*words)] = entry.r_addend;
}

static bool search_words(struct go_module *module, const struct elf_file *file, uint64_t offset,
			 const uint64_t *words, size_t count)
{
	for (size_t i = 0; i + sizeof(struct moduledata) / sizeof(*words) <= count; i++) {
		if (read_module(module, file, (const struct moduledata *)&words[i])) {
			module->moduledata = (struct go_span){ offset + i * sizeof(*words),
							       sizeof(struct moduledata) };
			return true;
		}
	}
	return false;
}

static bool search(struct go_module *module, const struct elf_file *file, uint64_t addr,
		   uint64_t size)
{
	struct go_span span = span_from(file, addr);
	size_t count = MIN(MIN(size, span.size), SEARCH_MAX) / sizeof(uint64_t);
	_cleanup_(freep) uint64_t *words = xcalloc(count + 1, sizeof(*words));

	if (!elf_file_read(file, addr, words, count * sizeof(*words)))
		return false;
	if (search_words(module, file, span.offset, words, count))
		return true;
	relocate(file, addr, words, count);
	return search_words(module, file, span.offset, words, count);
}

bool go_module_find(struct go_module *module, const struct elf_file *file)
{
	const GElf_Phdr *data = NULL;
	GElf_Shdr header;

	if (file->header.e_machine != ARCH_ELF_MACHINE)
		return false;
	/* It has a section of its own since 1.26. */
	if (elf_section_named(file->elf, ".go.module", &header) ||
	    elf_section_named(file->elf, ".noptrdata", &header))
		return search(module, file, header.sh_addr, header.sh_size);
	vec_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
			data = segment;
	return data && search(module, file, data->p_vaddr, data->p_filesz);
}
