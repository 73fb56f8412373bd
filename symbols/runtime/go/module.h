/*
 * Finding the tables of a Go program through its runtime.moduledata, as the runtime does. They need
 * no section or symbol of their own, and with an external linker they often have neither.
 */
#pragma once

#include "symbols/elf/elffile.h"

#define GO_VERSIONS "1.19 to 1.26"

/* Of the file. */
struct go_span {
	uint64_t offset, size;
};

enum go_format {
	GO_FORMAT_118,
	GO_FORMAT_120,
};

struct go_module {
	enum go_format format;
	uint64_t text; /* the address that functions' entries count from */
	uint64_t function_count;
	unsigned int quantum; /* the unit of addresses in `pctab` */
	struct go_span moduledata, header;
	struct go_span funcnametab, cutab, filetab, pctab, pclntable;
	struct go_span gofunc; /* nothing says where it ends, so this reaches as far as it could */
};

/* Did Go's linker make the file? This reads little. */
bool go_built(const struct elf_file *file);
/* False unless it has 64-bit tables of a known format. */
bool go_module_find(struct go_module *module, const struct elf_file *file);
