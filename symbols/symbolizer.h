/* The inside of objects and of their set, for the files that find, name and probe them. */
#pragma once

#include "core/base/hash.h"
#include "symbols/elf/debugfile.h"
#include "symbols/elf/lines.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/symtab.h"
#include "symbols/fetch.h"

struct file_key {
	uint64_t device, inode;
};

struct object {
	struct symbolizer *symbolizer;
	struct elf_file *file;
	struct root *root;
	const char *path;
	uint32_t id;
	unsigned int users, mappings;
	uint64_t last_use; /* in the order of the symbolizer's `uses` */

	struct file_key key;
	struct stat status; /* of the file itself, when it was opened */
	uint32_t generation;
	bool is_copy, is_oversized;
	uint64_t copied;  /* the bytes that its copies take */
	uint64_t checked; /* when the file was last seen to be as it was copied */
	bool listed;	  /* in `by_file`; a file that was rewritten gives way to a new object */
	UT_hash_handle hh;

	/* Each of these is made when it is first wanted, and tried only once. */
	struct elf_file *debug, *shared;
	struct symtab symtab;
	struct plt *plt;
	struct lines *lines;
	Elf *cfi_elf;
	Dwarf_CFI *cfi;
	Dwarf *frame_dwarf;
	bool tried_debug, tried_servers, tried_symtab, tried_lines, tried_cfi, tried_frame_dwarf;
	bool is_go, tried_go;
};

struct symbolizer {
	VEC(struct object *) objects;
	struct object *by_file;
	struct object *vdso[2]; /* 64-bit and 32-bit */
	struct root *roots;
	struct path *paths;
	struct debuginfod *servers;
	uint32_t last_id;
	unsigned int flags;
	uint64_t copied, uses;
	time_t started;
	bool out_of_descriptors;
};

/* A shared copy, with one reference. */
const char *symbolizer_keep_path(struct symbolizer *symbolizer, const char *path, size_t length);
/* Both take NULL. */
void path_hold(const char *path);
void path_release(const char *path);

struct fetch symbolizer_begin_fetch(const struct symbolizer *symbolizer);
/* The object for a path that a stranger may have a hand in. It is named by where links lead. */
int symbolizer_open(struct symbolizer *symbolizer, struct root *root, const char *path,
		    struct object **object);
/* The object for an open file. Takes `fd`, and passes a negative one on as the error. */
int symbolizer_adopt(struct symbolizer *symbolizer, int fd, const char *path,
		     struct object **object);
/* The object that a mapping shows, if it is open and there is no need to look at the file. */
struct object *symbolizer_known(struct symbolizer *symbolizer, const struct mapping_info *info);
/* Open the file that `thread` (0 if gone) has mapped. NULL if it cannot be had, or is not ELF. */
struct object *symbolizer_open_mapped(struct symbolizer *symbolizer, pid_t thread,
				      struct root *root, const struct mapping_info *info);
struct object *symbolizer_vdso(struct symbolizer *symbolizer, pid_t pid,
			       const struct mapping_info *info);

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
/* Did Go's toolchain build it? */
bool object_is_go(struct object *object);
