#include "core/trace/unwind/copy.h"

#include <string.h>

static int compare_places(const void *key, const void *word)
{
	return COMPARE(*(const uint64_t *)key, *(const uint64_t *)word >> UNWIND_WORD_OFFSET_SHIFT);
}

static ssize_t copy_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct copy_mem *self = container_of(mem, struct copy_mem, mem);
	const struct unwind_copy *copy = self->copy;
	static const char no_code[sizeof(uint64_t)];
	uint64_t into = addr - (copy->cursor.pc - UNWIND_CODE_REACH);
	const struct mapping *mapping;

	for (uint64_t which = 0; which < ARRAY_SIZE(copy->ranges); which++) {
		uint64_t offset = addr - copy->ranges[which].start, value;
		uint64_t place =
			which << (UNWIND_WORD_RANGE_SHIFT - UNWIND_WORD_OFFSET_SHIFT) | offset / 4;
		const uint64_t *word;

		if (offset >= copy->ranges[which].size)
			continue;
		word = bsearch(&place, copy->words, copy->word_count, sizeof(*word),
			       compare_places);
		value = word ? *word & ((1ULL << UNWIND_WORD_OFFSET_SHIFT) - 1) : COPY_NO_POINTER;
		size = MIN(size, sizeof(value));
		memcpy(buf, &value, size);
		return size;
	}
	mapping = space_find(self->space, addr);
	if (!mapping || !mapping->object ||
	    !object_read(mapping->object, addr - mapping->bias, buf, size))
		return -ENODATA;
	/* The file is asked first, as it has no breakpoints. But a copy of it may lack the code. */
	if (!memcmp(buf, no_code, MIN(size, sizeof(no_code))) && into <= sizeof(copy->code) &&
	    size <= sizeof(copy->code) - into)
		memcpy(buf, copy->code + into, size);
	return size;
}

void copy_mem_init(struct copy_mem *mem, const struct unwind_copy *copy, const struct space *space)
{
	*mem = (struct copy_mem){ .mem.read = copy_read, .copy = copy, .space = space };
}
