/*
 * Getting the files of traced processes, through the helper. With SYMBOLIZER_COPY, what comes back
 * is a copy in memory, so that nothing of the file or its mount is held. The exceptions are the
 * files that are installed in our own /usr, and those for which there is no room.
 */
#pragma once

#include "symbols/elf/debugfile.h"
#include "symbols/process.h"
#include "symbols/root.h"

#include <limits.h>
#include <sys/stat.h>

enum symbolizer_flags {
	/* Fetch missing debug files from the servers in DEBUGINFOD_URLS. Only on request. */
	SYMBOLIZER_DEBUGINFOD = 1 << 0,
	/* For a run of any length: copy what is needed of each file, and leave the file alone. */
	SYMBOLIZER_COPY = 1 << 1,
	SYMBOLIZER_COPY_LINES = 1 << 2, /* with the DWARF that RESOLVE_LINES needs */
};

/* What all the objects of one symbolizer share. */
struct fetcher {
	unsigned int flags;
	uint64_t copied; /* the bytes that their copies take */
	struct debuginfod *servers;
};

struct fetch {
	unsigned int flags; /* the symbolizer's */
	uint64_t room;	    /* for a copy, in bytes */
	/* Of the file itself. If it still has the one that is given, the result is -EALREADY. */
	struct stat status;

	/* Results. */
	bool copied, oversized;
	uint32_t generation; /* of the inode; 0 if unknown */
	char path[PATH_MAX]; /* with links followed */
};

struct fetch fetch_begin(const struct fetcher *fetcher);

/* Each returns a descriptor or a negative errno: -ETIMEDOUT if the file system is hung. */

/* The very file that `thread` (0 if it has gone) has mapped. */
int fetch_mapped(struct fetch *fetch, pid_t thread, const struct root *root,
		 const struct mapping_info *info);
/* The same, under a root that the process may or may not have had. */
int fetch_mapped_elsewhere(struct fetch *fetch, const struct root *root,
			   const struct mapping_info *info);
int fetch_path(struct fetch *fetch, const struct root *root, const char *path);
/* The debug file of the object at `path`, or with `shared` its dwz file. */
int fetch_debug(struct fetch *fetch, const struct root *root, const char *path,
		const struct elf_file *file, bool shared);
/* A copy of a process's perf map from `start` on, if it can be trusted. */
int fetch_perf_map(struct fetch *fetch, const struct root *root, const char *path,
		   const struct process_identity *identity, uint64_t start);

/* For a caller that is about to read a path itself: does its file system answer? */
bool fetch_answers(const struct root *root, const char *path);
