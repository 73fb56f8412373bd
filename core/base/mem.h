/* Somebody else's memory: a tracee, a captured record, the live kernel or a dump. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <sys/types.h>

struct mem {
	/*
	 * Returns how many bytes were read, which is short where readable memory ends. If none
	 * were: -EFAULT for a bad address, -ENODATA for one whose contents were not captured.
	 */
	ssize_t (*read)(struct mem *mem, uint64_t addr, void *buf, size_t size);
	void (*forget)(struct mem *mem); /* NULL unless it has a cache of memory that changes */
};

/* What is read from now on is no older than this call. */
static inline void mem_forget(struct mem *mem)
{
	if (mem->forget)
		mem->forget(mem);
}

/* All `size` bytes, or a negative errno. */
static inline int mem_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	ssize_t got = size ? mem->read(mem, addr, buf, size) : 0;

	if (got < 0)
		return got;
	return (size_t)got == size ? 0 : -EFAULT;
}
