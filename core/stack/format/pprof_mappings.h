/*
 * The mappings of a pprof profile. Processes load a file at different addresses, and each file
 * keeps those at which it was first seen, so that short-lived processes do not swell the profile.
 */
#pragma once

#include "core/base/intern.h"
#include "symbols/elf/elffile.h"
#include "symbols/frame.h"

struct pprof_mapping {
	uint32_t id; /* counts from 1 */
	char *path;
	uint64_t start, limit, offset;
	struct build_id build_id;
	uint64_t weight; /* of the frames in it */
	bool is_kernel, has_functions, has_lines;
};

/* Zero is empty. */
struct pprof_mappings {
	VEC(struct pprof_mapping) list; /* numbered as `keys` */
	struct intern keys;
	struct strbuf key;
};

void pprof_mappings_deinit(struct pprof_mappings *mappings);
/* Returns the id of the frame's mapping, or 0 if it has none, and sets `*addr` to its place. */
uint32_t pprof_mappings_add(struct pprof_mappings *mappings, const struct frame *frame,
			    bool is_kernel, uint64_t weight, uint64_t *addr);
/* Ask the kernel about its own, and put the main program first. Nothing may be added after. */
void pprof_mappings_finish(struct pprof_mappings *mappings);
