/* Finding a cgroup of the v2 hierarchy by the names that users have for it. */
#pragma once

#include "core/os/procfs.h"

/* Where the hierarchy is mounted, to be freed; NULL if nowhere. */
char *cgroup_mount_point(void);

/* Open a directory of the hierarchy, or a path as /proc/PID/cgroup spells it. Logs failures. */
int cgroup_open(const char *path);
/* Append the threads in it and below it; 0 for each that our PID namespace cannot see. */
void cgroup_list_threads(int cgroup, pidvec *tids);
