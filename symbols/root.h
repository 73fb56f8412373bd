/* A process's root directory, and the one safe way to open a file that a stranger has named. */
#pragma once

#include "core/base/macro.h"

/*
 * Everywhere, a NULL root is our own. A descriptor would keep the mount busy, so a root is reached
 * through a process that is in it, for as long as that one lives.
 */
struct root {
	pid_t resident;
	pid_t pinned_by; /* while it has pins: our pid, and a descriptor of ours */
	int pinned_fd;
	unsigned int users, pins;
	uint64_t mount, inode;
	struct root *next;
};

/*
 * The root of a live process, from `known` or newly added to it. Returns a negative errno, or 0
 * with a reference in `*root`.
 */
int root_of_process(struct root **known, pid_t pid, struct root **root);
struct root *root_hold(struct root *root);
void root_release(struct root *root);
/*
 * Keep it within reach even after its processes have gone. That is done only for the root of a
 * mount namespace, which nobody can wish to unmount.
 */
bool root_pin(struct root *root);
void root_unpin(struct root *root);
/* Forget the known roots that have no users. */
void root_trim(struct root **known);

/* An O_PATH descriptor for a path, or -1 with errno set. */
int root_locate(const struct root *root, const char *path);
/*
 * Open a regular file for reading; -ENODEV for anything else, which is never opened, since a FIFO
 * would block and a device might act. Neither symbolic links nor ".." lead out of `root`.
 */
int root_open(const struct root *root, const char *path);
/* Open a directory in the same way, or return NULL. */
DIR *root_list(const struct root *root, const char *path);
