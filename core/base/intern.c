#include "core/base/intern.h"

#include "core/base/hash.h"

#define ALIGNMENT 8

void intern_deinit(struct intern *set)
{
	strbuf_deinit(&set->bytes);
	vec_deinit(&set->ends);
	free(set->slots);
	*set = (struct intern){};
}

const void *intern_at(const struct intern *set, uint32_t number, size_t *size)
{
	size_t start = number ? roundup((size_t)set->ends.items[number - 1], ALIGNMENT) : 0;

	if (size)
		*size = set->ends.items[number] - start;
	return set->bytes.data + start;
}

/* The slot that has the string, or the empty one where it belongs. */
static uint32_t *find_slot(const struct intern *set, const void *data, size_t size)
{
	unsigned int hash;

	HASH_VALUE(data, size, hash);
	for (;; hash++) {
		uint32_t *slot = &set->slots[hash & (set->slot_count - 1)];
		const void *other;
		size_t other_size;

		if (!*slot)
			return slot;
		other = intern_at(set, *slot - 1, &other_size);
		if (other_size == size && (!size || !memcmp(other, data, size)))
			return slot;
	}
}

static void grow_slots(struct intern *set)
{
	free(set->slots);
	set->slot_count = set->slot_count * 2 ?: 64;
	set->slots = xcalloc(set->slot_count, sizeof(*set->slots));
	for (uint32_t number = 0; number < set->ends.count; number++) {
		size_t size;
		const void *data = intern_at(set, number, &size);

		*find_slot(set, data, size) = number + 1;
	}
}

bool intern_has(const struct intern *set, const void *data, size_t size)
{
	return set->slot_count && *find_slot(set, data, size);
}

uint32_t intern_add(struct intern *set, const void *data, size_t size)
{
	uint32_t *slot;

	if (set->ends.count >= set->slot_count / 4 * 3)
		grow_slots(set);
	slot = find_slot(set, data, size);
	if (*slot)
		return *slot - 1;
	if (set->bytes.len + size + ALIGNMENT > UINT32_MAX)
		out_of_memory();
	strbuf_reserve(&set->bytes, size + ALIGNMENT);
	strbuf_put(&set->bytes, data, size);
	vec_push(&set->ends, set->bytes.len);
	set->bytes.len = roundup(set->bytes.len, ALIGNMENT);
	*slot = set->ends.count;
	return *slot - 1;
}

uint32_t intern_add_text(struct intern *set, const char *text)
{
	return text ? 1 + intern_add(set, text, strlen(text) + 1) : 0;
}

const char *intern_text(const struct intern *set, uint32_t number)
{
	return number ? intern_at(set, number - 1, NULL) : NULL;
}
