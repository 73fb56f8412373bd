/* -E, -u and --argv0: the environment, the user and the name of a program that ktrace starts. */
#pragma once

#include "core/base/vec.h"

#include <sys/types.h>

struct sys_launch {
	VEC(const char *) environment;
	char **argv;
	const char *argv0; /* NULL for the program's own name */
	const char *user;  /* a name or UID:GID; NULL for our own */
	uid_t uid;
	gid_t gid;
	VEC(gid_t) groups;
};

/* Fill in the ids of `user`. Logs, and returns -EUSAGE. */
int sys_launch_find_user(struct sys_launch *launch);
/* A `before_exec` for spawn_hold(), whose context is the struct sys_launch. */
void sys_launch_prepare(void *context);
