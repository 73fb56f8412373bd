/* The stubs through which a file calls other files. No symbol covers them: they are NAME@plt. */
#pragma once

#include "symbols/elf/symtab.h"

struct plt;

/* Looks only at the section headers. */
struct plt *plt_new(const struct elf_file *file);
void plt_free(struct plt *plt);

bool plt_covers(const struct plt *plt, uint64_t addr);
/* The stub that covers `addr`, or NULL. `table` is the file's own, which names its IFUNCs. */
const struct symbol_range *plt_find(struct plt *plt, struct symtab *table, uint64_t addr);

/* The processor's folder answers the rest. */

#define PLT_STUB_MAX 24

struct plt_jump {
	uint64_t slot; /* the word that a stub jumps through, or 0 for other code */
	uint32_t size; /* of the stub, at most */
};

/* `code` has PLT_STUB_MAX bytes from `addr` on. `got` is the file's dynamic_offset_table(). */
struct plt_jump plt_decode(const struct elf_file *file, const uint8_t *code, uint64_t addr,
			   uint64_t got);
/* Is the addend of this type of relocation an IFUNC's resolver? */
bool plt_is_resolved(uint32_t type);
