/*
 * An IFUNC symbol, such as strlen, is a resolver that the loader runs once to pick an
 * implementation. We never run a stranger's code, and each process may pick another, so we read
 * from the resolver's instructions every function that it could return.
 */
#pragma once

#include "symbols/elf/symtab.h"

struct ifunc_choice {
	uint64_t addr;
	uint32_t size;
};

typedef VEC(struct ifunc_choice) ifunc_choices;

/* Append each once. All are the start of a function, by a symbol or by an unwind entry. */
void ifunc_find_choices(const struct elf_file *file, struct symtab *table,
			const struct symbol *resolver, ifunc_choices *choices);

/* In a sealed table, give each nameless implementation the name of its IFUNC. */
void ifunc_name_choices(const struct elf_file *file, struct symtab *table);

typedef VEC(uint64_t) ifunc_addresses;

/* Append whatever addresses a resolver's code loads. The processor's folder answers. */
void ifunc_decode(const struct elf_file *file, uint64_t addr, size_t size, ifunc_addresses *loaded);
