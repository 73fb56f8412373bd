/* A kernel on disk: a stock vmlinuz, or a vmlinux with or without symbols. */
#pragma once

#include "cmd/bt/kernel/kernel.h"
#include "cmd/bt/kernel/segments.h"

struct image {
	const char *path;
	int fd;	      /* of the unpacked file */
	bool is_flat; /* it is not ELF, and does not say where it was linked */
	struct segments segments;
	struct kernel kernel; /* at the addresses that it was linked for */
};

/* Logs failures. */
int image_open(struct image **result, const char *path);
void image_free(struct image *image);
DEFINE_CLEANUP(struct image *, image_free);

/* Log and fail unless it is the image of `kernel`, which `what` names. */
int image_check(const struct image *image, const struct kernel *kernel, const char *what);
/* The types in its BTF or DWARF, for the caller to free before the image. NULL if none. */
struct ktypes *image_types(const struct image *image);

/* Add the symbols of a kernel that carries them somewhere in `range`, with code at `text`. */
bool image_search_symbols(struct kallsyms *table, struct mem *mem, struct range range,
			  uint64_t text);
