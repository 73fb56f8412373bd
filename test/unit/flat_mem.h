/* Bytes in hand, as somebody else's memory. */
#pragma once

#include "core/base/macro.h"
#include "core/base/mem.h"

#include <string.h>

struct flat_mem {
	struct mem mem;
	uint64_t addr;
	const void *data;
	size_t size;
};

static inline ssize_t flat_mem_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct flat_mem *flat = container_of(mem, struct flat_mem, mem);
	uint64_t at = addr - flat->addr;

	if (at >= flat->size)
		return -EFAULT;
	size = MIN(size, flat->size - at);
	memcpy(buf, (const char *)flat->data + at, size);
	return size;
}

#define FLAT_MEM(addr, data, size) ((struct flat_mem){ { flat_mem_read }, addr, data, size })
