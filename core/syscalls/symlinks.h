/* Following the symlinks in a task's paths, without waiting for its file systems. */
#pragma once

#include "core/base/strbuf.h"

#include <stdbool.h>
#include <sys/types.h>

/*
 * Replace `out` by what `path` leads to for task `tid`, as far as it exists; with `nofollow`, short
 * of a last link. Both are absolute. The result is spelt as /proc spells it, with the name of the
 * task's root in front, and so is `path` if it is `from_proc`.
 */
void symlinks_follow(pid_t tid, const char *path, bool from_proc, bool nofollow,
		     struct strbuf *out);

/* Take the next component off `*path`, passing over "." and empty ones. Returns its length. */
size_t path_next_component(const char **path);
/* Is it that folder, or inside it? */
bool path_is_below(const char *path, const char *folder);
