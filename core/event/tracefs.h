/* The kernel's lists of what can be traced. */
#pragma once

#include "core/base/vec.h"

/*
 * The first word of each line of a file such as "available_events", sorted. Returns false, and
 * logs nothing, if tracefs is out of reach.
 */
bool tracefs_list(const char *file, strvec *words);
/* Its root, or -1. Where it is not mounted, this mounts it for us alone, attached to no path. */
int tracefs_open(void);
/* The id by which perf knows an event such as "raw_syscalls/sys_enter", or 0. */
uint32_t tracefs_event_id(const char *event);
