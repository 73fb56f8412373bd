/* Sets of system calls and of descriptors, as qualifying expressions name them. */
#pragma once

#include "cmd/syscalls/decode/table.h"
#include "core/base/vec.h"

/* The last bit stands for every number that the table does not know. */
#define CALL_SET_SIZE 1024
#define CALL_SET_UNKNOWN (CALL_SET_SIZE - 1)

_Static_assert(SYS_INDEX_LIMIT <= CALL_SET_UNKNOWN, "a call set has a bit for each call");

/* By the index of struct sys_call. */
struct call_set {
	uint64_t bits[ABI_COUNT][CALL_SET_SIZE / 64];
};

static inline bool call_set_has(const struct call_set *set, enum abi abi, uint64_t index)
{
	index = MIN(index, CALL_SET_UNKNOWN);
	return set->bits[abi][index / 64] >> index % 64 & 1;
}

static inline void call_set_add(struct call_set *set, enum abi abi, unsigned int index)
{
	set->bits[abi][index / 64] |= 1ULL << index % 64;
}

/* `call` is NULL if it is unknown. */
static inline bool call_set_has_call(const struct call_set *set, enum abi abi,
				     const struct sys_call *call)
{
	return call_set_has(set, abi, call ? call->index : CALL_SET_UNKNOWN);
}

/* For filters in the kernel: socketcall and ipc count if any call inside them does. */
bool call_set_needs_number(const struct call_set *set, enum abi abi, uint64_t nr);
/* Has it a call of this name, in any ABI? */
bool call_set_has_name(const struct call_set *set, const char *name);
/* Has it a call with any of these enum sys_class bits? */
bool call_set_has_class(const struct call_set *set, uint32_t classes);
void call_set_invert(struct call_set *set);
bool call_set_intersects(const struct call_set *a, const struct call_set *b);

/* `call` is declared as each known call of `abi` in turn. */
#define sys_for_each_call(call, abi)                                        \
	for (const struct sys_call *call = sys_call_after(abi, NULL); call; \
	     call = sys_call_after(abi, call))

const struct sys_call *sys_call_after(enum abi abi, const struct sys_call *call);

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
