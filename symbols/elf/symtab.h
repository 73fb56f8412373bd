/* The code symbols of one object, gathered from several tables and indexed by address. */
#pragma once

#include "symbols/elf/elffile.h"

#define SYMBOL_NAME_MAX (16 << 10)

/* Of several names for one address, the lowest here is the one that users know. */
enum symbol_standing {
	SYMBOL_EXPORTED,
	SYMBOL_OLD_VERSION, /* exported, but only for programs linked long ago */
	SYMBOL_GLOBAL,
	SYMBOL_LOCAL,
	SYMBOL_CHOICE, /* an implementation of an IFUNC, under the IFUNC's name */
};

struct symbol {
	uint64_t addr;
	const char *name; /* without its version */
	uint32_t size;
	uint8_t type; /* STT_FUNC, STT_GNU_IFUNC or STT_NOTYPE */
	uint8_t standing;
	bool sized; /* if not, `size` is as far as it could reach */
};

/* Best first: malloc before __libc_malloc before __GI___libc_malloc, and open before open64. */
int symbol_compare_aliases(const struct symbol *a, const struct symbol *b);

/* What one set of aliases covers. */
struct symbol_range {
	uint64_t addr;
	uint32_t size;
	uint32_t first;	  /* in `symbols` */
	uint32_t outer;	  /* one more than the index of a range that this one starts within, or 0 */
	const char *name; /* chosen when first looked up */
	char *demangled;
};

/* Zero is empty. */
struct symtab {
	VEC(struct symbol) symbols; /* by address, once sealed */
	VEC(struct symbol_range) ranges;
	strvec strings;
	bool has_full_table;
};

void symtab_deinit(struct symtab *table);

/* Add .symtab and .dynsym. The file is not needed afterwards. */
void symtab_add_file(struct symtab *table, const struct elf_file *file);
/* Index what was added. More may be added afterwards, and sealed again. */
void symtab_seal(struct symtab *table);

/* The innermost range that covers `addr`, or NULL. */
const struct symbol_range *symtab_find(struct symtab *table, uint64_t addr);
