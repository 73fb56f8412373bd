/* The kernel's symbols, with those of modules and BPF programs, from any source. */
#pragma once

#include "core/base/macro.h"
#include "symbols/frame.h"

struct ksym {
	uint64_t addr;
	const char *name;
	const char *module; /* NULL in the kernel proper; "bpf" for a BPF program */
	uint32_t size;	    /* up to the next symbol, or the end of its region */
	char type;	    /* as nm prints it */
	uint16_t digest;    /* of the name, so that a search need not read each */
};

typedef VEC(struct ksym) ksymvec;

struct kallsyms;

struct kallsyms *kallsyms_new(void);
void kallsyms_free(struct kallsyms *table);
DEFINE_CLEANUP(struct kallsyms *, kallsyms_free);

/* To build a table: add symbols and ends in any order, then seal it. Strings are copied. */
void kallsyms_add(struct kallsyms *table, uint64_t addr, char type, const char *name,
		  const char *module);
/* No symbol below `addr` reaches it: the end of a module's text, say. */
void kallsyms_add_end(struct kallsyms *table, uint64_t addr);
/* Add the lines of a text in the form of /proc/kallsyms, which is overwritten. */
void kallsyms_add_text(struct kallsyms *table, char *text);
/* Add the running kernel's symbols. Logs why if the addresses are hidden from this user. */
int kallsyms_add_running(struct kallsyms *table);
void kallsyms_seal(struct kallsyms *table);

/* The running kernel's table, sealed. Logs failures. */
int kallsyms_load(struct kallsyms **result);

/* All symbols, by address. Of several at one address, the best name comes first. */
const ksymvec *kallsyms_all(const struct kallsyms *table);
/* The symbol that covers `addr`, or NULL. */
const struct ksym *kallsyms_at(const struct kallsyms *table, uint64_t addr);
/* The lowest symbol of that name, or NULL. A linear search, which also works before sealing. */
const struct ksym *kallsyms_find(const struct kallsyms *table, const char *name);
/* Each symbol of that name in turn, from `previous` = NULL. Repeated use builds an index. */
const struct ksym *kallsyms_next_named(struct kallsyms *table, const char *name,
				       const struct ksym *previous);

static inline bool ksym_is_code(const struct ksym *symbol)
{
	return (symbol->type | 0x20) == 't' || (symbol->type | 0x20) == 'w';
}

/* A return address belongs to the call before it, which may be its function's last instruction. */
struct frame kallsyms_frame(const struct kallsyms *table, uint64_t addr, bool is_return);
