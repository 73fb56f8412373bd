/*
 * An ELF file that some process maps. It is open or copied, so its names outlive the process and
 * the path, and it is shared by every process that maps it. Its contents are untrusted.
 *
 * Addresses here are the file's own, as nm and addr2line know them. Nothing here logs, except
 * under -v: what cannot be read is absent.
 */
#pragma once

#include "core/base/macro.h"
#include "symbols/frame.h"

#include <elfutils/libdw.h>

/* The set of open objects. It must outlive them, and the spaces made from it. */
struct symbolizer;
struct object;

enum symbolizer_flags {
	/* Fetch missing debug files from the servers in DEBUGINFOD_URLS. Only on request. */
	SYMBOLIZER_DEBUGINFOD = 1 << 0,
	/* For a run of any length: copy what is needed of each file, and leave the file alone. */
	SYMBOLIZER_COPY = 1 << 1,
	SYMBOLIZER_COPY_LINES = 1 << 2, /* with the DWARF that RESOLVE_LINES needs */
};

struct symbolizer *symbolizer_new(unsigned int flags);
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_CLEANUP(struct symbolizer *, symbolizer_free);

/*
 * A long run calls this now and then. Objects that nothing maps become unwanted, but for a few of
 * the latest, and are closed once nothing holds them; `closing`, unless NULL, hears of each. Until
 * then, an object and the strings of its frames stay valid. Returns whether any is still held.
 */
bool symbolizer_trim(struct symbolizer *symbolizer, void (*closing)(void *context, uint32_t id),
		     void *context);
bool object_is_unwanted(const struct object *object);
void object_hold(struct object *object);
void object_release(struct object *object);

/* A file by our own path. -ENOEXEC if it is not ELF, -ENODEV if it is not a regular file. */
int object_open(struct symbolizer *symbolizer, const char *path, struct object **object);

/* Counts from 1, and is never given to another object. */
uint32_t object_id(const struct object *object);
/* The path by which it was first seen, or "[vdso]". */
const char *object_path(const struct object *object);
/* It may be that of a copy in memory. */
int object_fd(const struct object *object);
/* Is it the file that had this size and time of modification? */
bool object_had_contents(const struct object *object, uint64_t size, struct timespec modified);
/* EM_X86_64, EM_386... */
unsigned int object_machine(const struct object *object);

/* The contents of .eh_frame, and of the file's own .debug_frame. NULL if absent or too large. */
Dwarf_CFI *object_cfi(struct object *object);
Dwarf_CFI *object_debug_cfi(struct object *object);
/* Free both, with all that libdw has cached in them. They are made again on demand. */
void object_drop_cfi(struct object *object);

/* Where the file holds the byte at `addr`. False if no segment does. */
bool object_file_offset(const struct object *object, uint64_t addr, uint64_t *offset);
/* Read loaded code or data. False unless the file holds all of it. */
bool object_read(const struct object *object, uint64_t addr, void *buf, size_t size);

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
