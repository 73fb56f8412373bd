/* Aligned space for what is read from a task: on the stack, unless it has to be large. */
#pragma once

#include "core/base/alloc.h"

#include <limits.h>

struct scratch {
	char *data;
	size_t capacity;
	_Alignas(uint64_t) char small[PATH_MAX];
};

static inline void scratch_init(struct scratch *scratch, size_t size)
{
	scratch->capacity = MAX(size, sizeof(scratch->small));
	scratch->data = size > sizeof(scratch->small) ? xmalloc(size) : scratch->small;
}

static inline void scratch_grow(struct scratch *scratch)
{
	if (scratch->data == scratch->small)
		scratch->data = xmemdup(scratch->small, scratch->capacity);
	scratch->capacity *= 4;
	scratch->data = xreallocarray(scratch->data, scratch->capacity, 1);
}

static inline void scratch_deinit(struct scratch *scratch)
{
	if (scratch->data != scratch->small)
		free(scratch->data);
}
