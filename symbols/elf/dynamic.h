/* What a file asks of the dynamic loader. */
#pragma once

#include "symbols/elf/elffile.h"

/* The strings live as long as the file. */
struct dynamic {
	VEC(const char *) needed;
	const char *rpath, *runpath; /* NULL if absent */
	uint64_t init;		     /* the first of its code that the loader runs, or 0 */
};

void dynamic_read(struct dynamic *dynamic, const struct elf_file *file);
void dynamic_deinit(struct dynamic *dynamic);

/* Does the file expect some other to define this symbol? */
bool dynamic_imports(const struct elf_file *file, const char *name);

/* A symbol that the file defines for others. */
bool dynamic_exports(Elf *elf, const char *name, GElf_Sym *symbol);

/* The global offset table, from which position-independent 32-bit code counts; 0 if none. */
uint64_t dynamic_offset_table(const struct elf_file *file);
