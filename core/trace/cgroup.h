/* Finding a cgroup of the v2 hierarchy by the names that users have for it. */
#pragma once

/* Where the hierarchy is mounted, to be freed; NULL if nowhere. */
char *cgroup_mount_point(void);

/* Open a directory of the hierarchy, or a path as /proc/PID/cgroup spells it. Logs failures. */
int cgroup_open(const char *path);
