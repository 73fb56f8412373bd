/* Sets of system calls and of descriptors, as qualifying expressions name them. */
#pragma once

#include "core/base/vec.h"
#include "core/syscalls/decode/abi.h"

/* Every number from the last one on is unknown to every ABI, so they share its bit. */
#define CALL_SET_SIZE 1024

struct call_set {
	uint64_t bits[ABI_COUNT][CALL_SET_SIZE / 64];
};

static inline bool call_set_has(const struct call_set *set, enum abi abi, uint64_t nr)
{
	nr = MIN(nr, CALL_SET_SIZE - 1);
	return set->bits[abi][nr / 64] >> nr % 64 & 1;
}

static inline void call_set_add(struct call_set *set, enum abi abi, unsigned int nr)
{
	set->bits[abi][nr / 64] |= 1ULL << nr % 64;
}

/* Zero is the empty set. */
struct fd_list {
	VEC(int) listed;
	bool negated;
	bool given;
};

static inline bool fd_list_has(const struct fd_list *set, int fd)
{
	vec_for_each(listed, &set->listed)
		if (*listed == fd)
			return !set->negated;
	return set->negated && fd >= 0;
}
