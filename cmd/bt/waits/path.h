/* The names of files, as /proc/PID/fd has them. NULL for one that no mount leads to. */
#pragma once

#include "cmd/bt/waits/inspector.h"

const char *path_of_file(struct inspector *in, uint64_t file);
/* One of its names, in the mount namespace of the task in hand. */
const char *path_of_inode(struct inspector *in, uint64_t inode);
/* Could it be one? Each is the host of its own address_space. */
bool is_inode(struct inspector *in, uint64_t addr);
