/* Following the symlinks in a task's paths, without waiting for its file systems. */
#pragma once

#include "core/base/strbuf.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct link_query {
	pid_t tid;
	const char *path; /* absolute */
	bool from_proc;	  /* it has the name of the task's root in front, as in /proc */
	bool nofollow;	  /* stop short of a last link */
	bool foresees;	  /* take a missing name before ".." for a folder that is yet to be made */
	uint64_t link_inode; /* of the first link in it at the time of the call; 0 if not known */
};

/*
 * Replace `out` by what the path leads to, as far as it exists, and as /proc spells it. The rest
 * stays as it is, ".." included. False, and counted, if its first link is no longer the one that it
 * was.
 */
bool symlinks_follow(const struct link_query *query, struct strbuf *out);
/* At the end: say how often that happened. */
void symlinks_report(void);

/* Take the next component off `*path`, passing over "." and empty ones. Returns its length. */
size_t path_next_component(const char **path);
/* The slash before the first component "..", or NULL. */
const char *path_find_up(const char *path);
