/*
 * A live thread's memory, as far as it can be read without waiting for a file system. The thread
 * may well be stuck in a page fault on one whose server has fallen silent.
 */
#pragma once

#include "core/base/mem.h"
#include "symbols/space.h"

struct live_mem {
	struct mem mem;
	struct mem *pages;
	const struct space *space;
	int mem_fd, pagemap_fd;
};

/* If the thread has gone, reads will fail. */
void live_mem_init(struct live_mem *mem, pid_t tid, const struct space *space);
void live_mem_deinit(struct live_mem *mem);

/* The same for a process, but opened only when it is first read: most stacks need none of it. */
struct lazy_mem {
	struct mem mem;
	pid_t pid;
	struct live_mem live;
};

struct lazy_mem lazy_mem_of(pid_t pid, const struct space *space);
void lazy_mem_deinit(struct lazy_mem *mem);
