/*
 * Picking the true frames out of candidates. Stale words form valid chains of their own, so the
 * choice is made for the whole chain: the one that needs the least taken on trust.
 */
#pragma once

#include "cmd/bt/unwind/backtrace.h"

#define CANDIDATES_MAX 4096

/* From an entry's return address to the instruction pointer in the registers that it saved. */
static inline uint64_t saved_ip_at(const struct kernel *kernel)
{
	return kernel->processor->call_pushes + kernel->processor->ip_at;
}

struct candidate {
	struct kframe frame; /* `link` is set if it is kept */
	uint64_t sp_slack;   /* its stack pointer may be this much too low */
	bool ends;	     /* a chain that gets here is whole */
	bool reliable;	     /* the kernel's own unwinder found it, so it is never dropped */
	bool may_be_early;   /* of equal words crash shows the first, which may be a stale copy */
	bool kept;
	bool follows_gap; /* it is kept, and frames seem to be missing before it */
};

typedef VEC(struct candidate) candidatevec;

/*
 * `all` runs from the leaf outwards, and the first is kept as it is. With `use_orc`, ORC may give
 * the sizes of frames. Returns the index of the last one kept.
 */
size_t chain_choose(struct kernel *kernel, struct candidate *all, size_t count, bool use_orc);
