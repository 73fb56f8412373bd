/* I/O summed by some key, in bounded memory, to find the keys that have the most. */
#pragma once

#include "core/base/hash.h"
#include "core/base/vec.h"

/* With more accounts than this, the small ones are closed. */
#define LEDGER_LIMIT 32768

struct usage {
	uint64_t ops, read_bytes, write_bytes;
};

struct account {
	struct usage usage;
	bool marked; /* the caller's own */

	bool is_top;
	UT_hash_handle hh;	       /* `keylen` is the size of `key` */
	_Alignas(uint64_t) char key[]; /* followed by a NUL */
};

/* Zero is empty. */
struct ledger {
	struct account *accounts, *latest;
	uint64_t closed; /* how many; a key that came back after that started from nothing */
};

typedef VEC(struct account *) accountvec;

static inline uint64_t usage_bytes(const struct usage *usage)
{
	return usage->read_bytes + usage->write_bytes;
}

/* Opens it if need be. Valid until the next call. */
struct account *ledger_account(struct ledger *ledger, const void *key, size_t size);
/* Those among the first `count` by bytes or by operations, with the most bytes first. */
void ledger_top(struct ledger *ledger, size_t count, accountvec *top);
void ledger_deinit(struct ledger *ledger);
