/* A cache that turns a source of whole pages, of ARCH_PAGE_MIN bytes, into a struct mem. */
#pragma once

#include "core/arch/arch.h"
#include "core/base/macro.h"
#include "core/base/mem.h"

/* Fill `page` from the aligned address `addr`, or return a negative errno. */
typedef int page_source(void *context, uint64_t addr, void *page);

/* `count` is a power of two. */
struct mem *pages_new(page_source *source, void *context, size_t count);
void pages_free(struct mem *mem);
/* For memory that changes: read everything anew from now on. */
void pages_forget(struct mem *mem);

/* A little-endian number of `width` bytes; 0 if it cannot be read. */
static inline uint64_t peek_bytes(struct mem *mem, uint64_t addr, size_t width)
{
	uint64_t value = 0;

	return mem_read(mem, addr, &value, width) ? 0 : value;
}

static inline uint64_t peek(struct mem *mem, uint64_t addr)
{
	return peek_bytes(mem, addr, sizeof(uint64_t));
}

/* A string of at most `size` - 1 bytes; empty if any of it cannot be read. */
void peek_string(struct mem *mem, uint64_t addr, char *text, size_t size);
