#include "core/stack/user/copy.h"

#include <string.h>

static uint32_t place_of(uint32_t range, uint32_t offset)
{
	return range << 30 | offset / 4;
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static ssize_t copy_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct copy_mem *self = container_of(mem, struct copy_mem, mem);
	const struct unwind_copy *copy = self->copy;
	static const char no_code[sizeof(uint64_t)];
	uint64_t into = addr - (copy->cursor.pc - UNWIND_CODE_REACH);
	const struct mapping *mapping;
	bool in_file;

	for (uint64_t which = 0; which < ARRAY_SIZE(copy->ranges); which++) {
		uint64_t offset = addr - copy->ranges[which].start, value;
		const uint32_t place = place_of(which, offset), *found;

		if (offset >= copy->ranges[which].size)
			continue;
		found = bsearch(&place, self->places, copy->word_count, sizeof(place),
				compare_places);
		value = found ? copy->words[found - self->places] &
					((1ULL << UNWIND_WORD_STEP_SHIFT) - 1) :
				UNWIND_NO_POINTER;
		size = MIN(size, sizeof(value));
		memcpy(buf, &value, size);
		return size;
	}
	mapping = space_find(self->space, addr);
	in_file = mapping && mapping->object &&
		  elf_file_read(mapping->object->file, addr - mapping->bias, buf, size);
	/* The file is asked first, as it has no breakpoints. But a copy of it may lack the code. */
	if (in_file && memcmp(buf, no_code, MIN(size, sizeof(no_code))))
		return size;
	if (into > sizeof(copy->code) || size > sizeof(copy->code) - into)
		return in_file ? (ssize_t)size : -ENODATA;
	memcpy(buf, copy->code + into, size);
	return size;
}

void copy_mem_init(struct copy_mem *mem, const struct unwind_copy *copy, const struct space *space)
{
	size_t at = 0;

	mem->mem = (struct mem){ .read = copy_read };
	mem->copy = copy;
	mem->space = space;
	for (uint32_t which = 0; which < ARRAY_SIZE(copy->ranges); which++) {
		uint32_t offset = 0;

		for (uint32_t i = 0; i < copy->ranges[which].word_count; i++, at++) {
			offset += 4 * (copy->words[at] >> UNWIND_WORD_STEP_SHIFT);
			mem->places[at] = place_of(which, offset);
		}
	}
}
