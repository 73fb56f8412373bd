/* One range of a process's addresses. */
#pragma once

#include "core/base/vec.h"
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A mapping, as a line of /proc/PID/maps or a PERF_RECORD_MMAP2 describes it. */
struct mapping_info {
	uint64_t start, end, offset;
	dev_t device;	     /* makedev(major, minor) */
	uint64_t inode;	     /* 0 for anonymous memory and the vDSO */
	uint64_t generation; /* of the inode; 0 if unknown */
	const char *path;    /* may end in " (deleted)"; "" or "//anon" for anonymous memory */
	bool executable, writable, shared; /* only where it was found in a list */
	bool is_new;			   /* it was made just now, rather than found in a list */
};

/* The number of a deleted inode is soon given to another file, but with a new generation. */
static inline bool mapping_has_generation(const struct mapping_info *info, uint32_t generation)
{
	return !info->generation || !generation || (uint32_t)info->generation == generation;
}

struct mapping {
	uint64_t start, end;
	uint64_t bias;	       /* a run-time address less this is the object's own */
	struct object *object; /* NULL for anonymous memory, or a file that could not be read */
	const char *path;      /* NULL for anonymous memory */
	bool moved;	       /* other memory holds a copy of the object's code, in its place */
};

typedef VEC(struct mapping) mappingvec;
