/*
 * The code that one process has mapped. A space is only a list: the files are shared through the
 * symbolizer. Each is fetched as soon as it is added, in the process's own mount namespace, and
 * checked to be the very file that was mapped. Nothing needs the process after that.
 */
#pragma once

#include "symbols/runtime/runtime.h"
#include "symbols/symbolizer.h"

#include <sys/types.h>

struct space;

/* An empty space. `pid` is numbered as our /proc numbers it. */
struct space *space_new(struct symbolizer *symbolizer, pid_t pid);
/* For a forked child. The copy has the mappings, but not the names of a JIT. */
struct space *space_copy(const struct space *space, pid_t pid);
/* The empty space that follows an exec. It remembers the root directory of the old one. */
struct space *space_after_exec(const struct space *space);
void space_free(struct space *space);
DEFINE_CLEANUP(struct space *, space_free);

/*
 * Replace the list by what /proc says now, through another thread if the main one has exited. On
 * failure, such as -ESRCH for a process that has gone, the list stays. Does not log.
 */
int space_read_maps(struct space *space);
/* Add a mapping over whatever was there. The result, NULL if empty, lasts until the next change. */
const struct mapping *space_add(struct space *space, const struct mapping_info *info);
void space_remove(struct space *space, uint64_t start, uint64_t end);

/* By address, and without overlaps. */
const mappingvec *space_mappings(const struct space *space);
const struct mapping *space_find(const struct space *space, uint64_t addr);
/* The first mapping that overlaps a range, or NULL. */
const struct mapping *space_overlap(const struct space *space, uint64_t start, uint64_t end);

/* A mapping of each kind of runtime, or NULL. Returns whether there is any. */
bool space_find_runtimes(const struct space *space, const struct mapping *found[RUNTIME_KINDS]);
/* Have each of them rewrite a stack. `thread` need not have its `methods`, `bias` or `space_id`. */
void space_interleave(const struct space *space, struct runtime_thread thread,
		      struct user_stack *stack);

/* Is it known to run a JIT whose code keeps no frame pointer? */
bool space_jit_omits_pointers(const struct space *space);

/* Take in what has changed in the process's /tmp/perf-PID.map. */
void space_read_jit_names(struct space *space);
/* Have that done when a name is next wanted from it. */
void space_expect_jit_names(struct space *space);
/* The process is ending: stop holding its container for the sake of the perf map. */
void space_leave_root(struct space *space);
/* The process has ended. Let go of its objects, and keep what names other code. */
void space_end(struct space *space);

/*
 * As object_resolve(), for a run-time address. Code outside any object is looked up in the
 * process's /tmp/perf-PID.map. The strings stay valid while the space lives.
 */
size_t space_resolve(struct space *space, uint64_t addr, unsigned int flags, struct frame *out,
		     size_t max);
