/* uthash, under this project's rule for running out of memory. */
#pragma once

#include "core/base/alloc.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

/* Empty a table whose handles are named `hh`, passing each entry to `release`. */
#define hash_release(head, release)                  \
	do {                                         \
		typeof(head) entry_ = (head), next_; \
		HASH_CLEAR(hh, head);                \
		for (; entry_; entry_ = next_) {     \
			next_ = entry_->hh.next;     \
			release(entry_);             \
		}                                    \
	} while (0)

/* Add a word to a 64-bit hash. Each step is a bijection, and spreads every bit over all of it. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
	return hash ^ hash >> 32;
}
