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
