/*
 * Which processes hold a file, an end of a pipe or a table of descriptors. The kernel keeps no such
 * list, so the first question has every table read.
 */
#pragma once

#include "cmd/bt/waits/inspector.h"

/* What is held is the address of a struct file or files_struct, or one of these. */
static inline uint64_t pipe_end(uint64_t pipe, bool writes)
{
	return pipe + 1 + writes;
}

/* The struct file by which the process `pid` holds it, or 0. */
uint64_t holders_find_file(struct inspector *in, uint64_t held, pid_t pid);
/*
 * Make a holder the owner: the process `preferred`, numbered as in the initial namespace, or else
 * the first that is not the waiter's own, or that one if no other holds it.
 */
void holders_set_owner(struct inspector *in, uint64_t held, pid_t preferred, struct wait *wait);
/* Append the listed ones. False unless the kernel's counts of references show that there is no
 * other. */
bool holders_list(struct inspector *in, uint64_t held, pidvec *pids);
