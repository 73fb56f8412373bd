/* I/O summed by some key, in bounded memory, to find the keys that have the most. */
#pragma once

#include "core/base/hash.h"
#include "core/base/vec.h"

/* With more entries than this, the small ones are evicted. */
#define TOPN_LIMIT 32768

struct usage {
	uint64_t ops, read_bytes, write_bytes;
};

struct topn_entry {
	struct usage usage;
	bool marked; /* the caller's own */

	bool is_top;
	UT_hash_handle hh;	       /* `keylen` is the size of `key` */
	_Alignas(uint64_t) char key[]; /* followed by a NUL */
};

/* Zero is empty. */
struct topn {
	struct topn_entry *entries, *latest;
	uint64_t evicted; /* how many; a key that came back after that started from nothing */
};

typedef VEC(struct topn_entry *) topn_entryvec;

static inline uint64_t usage_bytes(const struct usage *usage)
{
	return usage->read_bytes + usage->write_bytes;
}

/* Adds it if need be. Valid until the next call. */
struct topn_entry *topn_entry(struct topn *topn, const void *key, size_t size);
/* Those among the first `count` by bytes or by operations, with the most bytes first. */
void topn_list(struct topn *topn, size_t count, topn_entryvec *top);
void topn_deinit(struct topn *topn);
