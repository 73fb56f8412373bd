/* Source lines for the kernel's frames, from a vmlinux with DWARF. Modules are not covered. */
#pragma once

#include "symbols/symbolizer.h"

struct vmlinux_options {
	const char *path;	  /* a file that the user named, tried first; or NULL */
	const char *release;	  /* as uname -r; NULL for the running kernel, build id and all */
	struct build_id build_id; /* if it is known, a file with another is passed over */
	uint64_t text;		  /* the run-time address of _stext */
};

struct vmlinux {
	struct object *object; /* NULL if none was found */
	uint64_t slide;
};

/* Look where distributions install it. If there is none, say so on stderr and return -ENOENT. */
int vmlinux_find(struct vmlinux *vmlinux, struct symbolizer *symbolizer,
		 const struct vmlinux_options *options);

/*
 * `frames[0]` is a named frame, as from kallsyms_frame(). Add its file and line, put the inlined
 * frames before it, and return how many there now are. Without a vmlinux, it is left as it is.
 */
size_t vmlinux_lines(const struct vmlinux *vmlinux, bool is_return, struct frame *frames,
		     size_t max);
