/*
 * Work that may have to wait for a traced task's file system. A dead server can hold a process so
 * that not even SIGKILL ends it, so a helper process does such work, and is replaced if it sticks.
 */
#pragma once

#include "core/base/clock.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#define ERRAND_DATA_MAX (4 * PATH_MAX)
/* How long a file system that did not answer is left alone. */
#define ERRAND_REST_NS (30 * NS_PER_SEC)

/*
 * Call `job` on a copy of `data`, and copy that back. Returns false if it took over half a second;
 * `data` is then as far as the job got. The helper has none of our descriptors, and our memory as
 * it was at the first errand since the last that failed.
 */
bool errand_run(void (*job)(void *data), void *data, size_t size);
/* The same where the file system is known. One that did not answer is not asked for a while. */
bool errand_run_on(dev_t device, void (*job)(void *data), void *data, size_t size);

/* Is that a helper, past or present? A trace of our own cgroup must leave it out. */
bool errand_is_helper(pid_t pid);
/* Send the helper away. The next errand starts another. */
void errand_dismiss(void);
