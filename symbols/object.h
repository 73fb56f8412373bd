/*
 * An ELF file that some process maps. It is open or copied, so its names outlive the process and
 * the path, and it is shared by every process that maps it. Its contents are untrusted.
 *
 * Addresses here are the file's own, as nm and addr2line know them. Nothing here logs, except
 * under -v: what cannot be read is absent.
 */
#pragma once

#include "core/base/hash.h"
#include "symbols/elf/debugfile.h"
#include "symbols/elf/lines.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/symtab.h"
#include "symbols/fetch.h"

#include <elfutils/libdw.h>

struct file_key {
	uint64_t device, inode;
};

/* A loaded part of a file, by which other tools can find the code of a frame again. */
struct file_segment {
	uint64_t offset, size;
	struct build_id build_id; /* of the file */
};

struct object {
	struct fetcher *fetcher;
	struct elf_file *file; /* may be a copy in memory */
	struct root *root;
	const char *path; /* by which it was first seen, or "[vdso]" */
	uint32_t id;	  /* counts from 1, and is never given to another object */
	unsigned int users, mappings;
	uint64_t last_use; /* in the order of the symbolizer's `uses` */

	struct file_key key;
	struct stat status; /* of the file itself, when it was opened */
	uint32_t generation;
	bool is_copy, is_oversized, is_narrow_vdso;
	uint64_t copied;  /* the bytes that its copies take */
	uint64_t checked; /* when the file was last seen to be as it was copied */
	bool listed;	  /* in `by_file`; a file that was rewritten gives way to a new object */
	UT_hash_handle hh;

	/* Each of these is made when it is first wanted, and tried only once. */
	struct elf_file *debug, *shared;
	struct symtab symtab;
	struct plt *plt;
	struct file_segment *segments; /* numbered as the file's */
	struct lines *lines;
	struct runtime *runtime;
	Elf *cfi_elf;
	Dwarf_CFI *cfi;
	Dwarf *frame_dwarf;
	bool tried_debug, tried_servers, tried_symtab, tried_lines, tried_cfi, tried_frame_dwarf;
	bool tried_runtime;
};

bool object_is_unwanted(const struct object *object);
void object_hold(struct object *object);
void object_release(struct object *object);

/* Is it the file that had this size and time of modification? */
bool object_had_contents(const struct object *object, uint64_t size, struct timespec modified);

/* The contents of .eh_frame, and of the file's own .debug_frame. NULL if absent or too large. */
Dwarf_CFI *object_cfi(struct object *object);
Dwarf_CFI *object_debug_cfi(struct object *object);

/* Where the file holds the byte at `addr`. False if no segment does. */
bool object_file_offset(const struct object *object, uint64_t addr, uint64_t *offset);

/* All but its path, which is the symbolizer's. */
void object_free(struct object *object);
void object_count_copy(struct object *object, const struct elf_file *copy);
/* Get those that it may need, while they are still within reach. */
void object_fetch_debug_files(struct object *object);
/* Has the file kept its contents since it was opened? */
bool object_is_intact(const struct object *object);
/* Every symbol that can be found for it, sealed. */
struct symtab *object_symtab(struct object *object);
/* Its DWARF, or NULL. */
struct lines *object_lines(struct object *object);
/* The language runtime that it holds, or NULL. */
struct runtime *object_runtime(struct object *object);
/* The same, if it has tables of its own for the file's code and the file is intact. */
struct runtime *object_own_tables(struct object *object);

enum resolve_flags {
	RESOLVE_RETURN = 1 << 0,  /* a return address: it belongs to the call before it */
	RESOLVE_LINES = 1 << 1,	  /* add file and line, and a frame for each inlined call */
	RESOLVE_MANGLED = 1 << 2, /* leave the symbol's name as nm shows it */
};

/* For a symbolizer that runs beside the processes, and will be asked with these flags. */
static inline unsigned int symbolizer_flags_for_run(unsigned int resolve_flags)
{
	return SYMBOLIZER_COPY | (resolve_flags & RESOLVE_LINES ? SYMBOLIZER_COPY_LINES : 0);
}

/* Room for the frames of one address. Outer inlined ones past it become one with no name. */
#define RESOLVE_MAX_FRAMES 33

/*
 * Name an address. Returns how many frames were written, at least one: the inlined ones from the
 * innermost out, then the real function. Outside any symbol, the offset is `addr` itself.
 */
size_t object_resolve(struct object *object, uint64_t addr, unsigned int flags, struct frame *out,
		      size_t max);
