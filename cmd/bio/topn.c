#include "cmd/bio/topn.h"

static int by_key(const struct topn_entry *a, const struct topn_entry *b)
{
	return memcmp(a->key, b->key, MIN(a->hh.keylen, b->hh.keylen)) ?:
		       COMPARE(a->hh.keylen, b->hh.keylen);
}

static int by_bytes(const void *left, const void *right)
{
	const struct topn_entry *a = *(struct topn_entry *const *)left,
				*b = *(struct topn_entry *const *)right;
	int order = COMPARE(usage_bytes(&b->usage), usage_bytes(&a->usage));

	return order ?: COMPARE(b->usage.ops, a->usage.ops) ?: by_key(a, b);
}

static int by_ops(const void *left, const void *right)
{
	const struct topn_entry *a = *(struct topn_entry *const *)left,
				*b = *(struct topn_entry *const *)right;

	return COMPARE(b->usage.ops, a->usage.ops) ?: by_bytes(left, right);
}

void topn_list(struct topn *topn, size_t count, topn_entryvec *top)
{
	_cleanup_(vec_deinitp) topn_entryvec all = {};

	for (struct topn_entry *entry = topn->entries; entry; entry = entry->hh.next)
		vec_push(&all, entry);
	vec_sort(&all, by_ops);
	for (size_t i = 0; i < all.count; i++)
		all.items[i]->is_top = i < count;
	vec_sort(&all, by_bytes);
	for (size_t i = 0; i < all.count; i++) {
		all.items[i]->is_top |= i < count;
		if (all.items[i]->is_top)
			vec_push(top, all.items[i]);
	}
}

static void evict_small(struct topn *topn)
{
	_cleanup_(vec_deinitp) topn_entryvec top = {};
	struct topn_entry *entry, *next;

	topn_list(topn, TOPN_LIMIT / 4, &top);
	HASH_ITER(hh, topn->entries, entry, next) {
		if (!entry->is_top) {
			HASH_DEL(topn->entries, entry);
			free(entry);
			topn->evicted++;
		}
	}
}

struct topn_entry *topn_entry(struct topn *topn, const void *key, size_t size)
{
	struct topn_entry *entry = topn->latest;

	if (entry && entry->hh.keylen == size && !memcmp(entry->key, key, size))
		return entry;
	HASH_FIND(hh, topn->entries, key, size, entry);
	if (!entry) {
		if (HASH_COUNT(topn->entries) >= TOPN_LIMIT)
			evict_small(topn);
		entry = xcalloc(1, sizeof(*entry) + size + 1);
		memcpy(entry->key, key, size);
		HASH_ADD_KEYPTR(hh, topn->entries, entry->key, size, entry);
	}
	return topn->latest = entry;
}

void topn_deinit(struct topn *topn)
{
	hash_release(topn->entries, free);
}
