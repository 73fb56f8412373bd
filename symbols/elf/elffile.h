/*
 * libelf and libdw on a file that may be hostile. Nothing is mapped, so truncation raises no
 * signal, and a section that is too large to load looks as if it were empty.
 */
#pragma once

#include "core/arch/arch.h"
#include "core/base/vec.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#define ELF_SECTION_MAX (512ULL << 20)
#define ELF_DWARF_MAX (4ULL << 30) /* all the DWARF that is loaded from one file, uncompressed */
#define BUILD_ID_MAX 64

struct build_id {
	uint8_t bytes[BUILD_ID_MAX];
	size_t size; /* 0 for none */
};

struct elf_file {
	int fd;
	uint64_t size;
	Elf *elf;
	GElf_Ehdr header;
	VEC(GElf_Phdr) segments;
	struct build_id build_id;
};

DEFINE_CLEANUP(Elf *, elf_end);

/* Is it 32-bit code of a kind that our kernel runs? */
static inline bool elf_file_is_compat(const struct elf_file *file)
{
	return file->header.e_machine == ARCH_ELF_MACHINE_COMPAT;
}

static inline bool elf_file_can_run(const struct elf_file *file)
{
	return file->header.e_machine == ARCH_ELF_MACHINE || elf_file_is_compat(file);
}

/* Takes `fd`, and passes a negative one on as the error. -ENOEXEC if the file is not ELF. */
int elf_file_open(struct elf_file **result, int fd);
/* A descriptor that holds a copy of `data`, or a negative errno. */
int elf_image_fd(const void *data, size_t size);
void elf_file_free(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_free);

/* Another handle, or NULL. What is read through it is freed when it is ended. */
Elf *elf_file_begin(const struct elf_file *file);

/* The first segment of a type, or NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
/* The loaded segment in which the file holds `addr`, or NULL. */
const GElf_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t addr);
/* Read loaded code or data. False unless the file holds all of it. */
bool elf_file_read(const struct elf_file *file, uint64_t addr, void *buf, size_t size);

/* "" if it has none. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);
/* The first section with contents that has this name, or this type. NULL if there is none. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *elf_section_typed(Elf *elf, uint32_t type, GElf_Shdr *header);
/* The contents of a section, or NULL if it is NULL, empty or unreadable. */
Elf_Data *elf_section_data(Elf_Scn *section);

typedef void elf_note_reader(void *context, const char *owner, uint32_t type, const void *data,
			     size_t size);
/* Each in a run of 4-byte aligned notes in our own byte order. */
void elf_notes_read(const void *notes, size_t size, elf_note_reader *reader, void *context);

bool build_id_set(struct build_id *id, const void *bytes, size_t size);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
bool build_id_from_notes(struct build_id *id, const void *notes, size_t size);

enum dwarf_use {
	DWARF_FOR_LINES,
	DWARF_FOR_FRAMES,
};

bool elf_dwarf_needs(const char *section, enum dwarf_use use);
/* Load only the sections for that use. libdw will not open other files. NULL if there are none. */
Dwarf *elf_file_dwarf(const struct elf_file *file, enum dwarf_use use);
void elf_dwarf_free(Dwarf *dwarf);
