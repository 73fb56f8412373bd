/*
 * The files that hold what was stripped from an object. Each function returns NULL, or a file that
 * was checked to belong to the object, by build id or by checksum.
 */
#pragma once

#include "symbols/elf/elffile.h"
#include "symbols/root.h"

struct debug_search {
	const struct root *root; /* searched before our own */
	const char *path;	 /* of the object */
};

struct elf_file *debugfile_by_build_id(const struct debug_search *search,
				       const struct build_id *id);
/* By build id or .gnu_debuglink. */
struct elf_file *debugfile_find(const struct debug_search *search, const struct elf_file *file);
/* The DWARF that dwz moved out of `file`, to share it with others. */
struct elf_file *debugfile_find_shared(const struct debug_search *search,
				       const struct elf_file *file);
/* The path and the build id that `file` gives for that one; NULL if it has none. */
const char *debugfile_shared_link(const struct elf_file *file, struct build_id *id);

/* The servers in DEBUGINFOD_URLS. NULL, after a note on stderr, if there are none or no library. */
struct debuginfod *debuginfod_open(void);
void debuginfod_close(struct debuginfod *servers);
/* `servers` may be NULL. A failure other than "no such file" is noted, once. */
struct elf_file *debugfile_download(struct debuginfod *servers, const struct build_id *id);
/* MiniDebugInfo: a symbol table compressed into .gnu_debugdata. */
struct elf_file *debugfile_embedded(const struct elf_file *file);
