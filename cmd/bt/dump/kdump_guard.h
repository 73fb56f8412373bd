/*
 * libkdumpfile 0.5.1 trusts the sizes and offsets in a compressed dump, and overruns its buffers
 * where they are damaged. These checks come before it is asked.
 */
#pragma once

#include "core/base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct kdump_guard {
	int fd;
	uint64_t file_size;
	uint64_t bitmap, descriptors; /* where they start in the file */
	VEC(uint64_t) stored_before;  /* for each piece of the bitmap, a count of pages */
};

/* -EBADMSG if the headers are cut short or impossible, -ENOTSUP for a part of a split dump. */
int kdump_guard_init(struct kdump_guard *guard, int fd);
void kdump_guard_deinit(struct kdump_guard *guard);
/* Whether the page at a physical address is in the file, with a possible place and size. */
bool kdump_guard_allows(const struct kdump_guard *guard, uint64_t addr);
