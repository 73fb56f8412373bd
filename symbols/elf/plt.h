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
