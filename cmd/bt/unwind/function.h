/* A kernel function's instructions, with the depth of the stack that the code gives at each. */
#pragma once

#include "cmd/bt/kernel/kernel.h"
#include "cmd/bt/unwind/insn.h"
#include "core/base/hash.h"

#define DEPTH_UNKNOWN (-1)

struct function {
	const struct ksym *symbol;
	enum function_role role;
	struct function *whole; /* itself, or the function whose .cold part it is */
	/* Filled by function_decode(). Without code, there are no instructions. */
	bool decoded, jumps_indirectly;
	VEC(struct insn) insns;
	addrvec exits;	  /* where it jumps, other than into itself */
	uint64_t visited; /* the search that last came by */
	UT_hash_handle hh;
};

/* The function whose code, or whose padding in front, holds `addr`. NULL if there is none. */
struct function *function_at(struct kernel *kernel, uint64_t addr);
void function_decode(struct kernel *kernel, struct function *function);
/* The decoded instruction that holds `addr`, or NULL. */
const struct insn *function_insn(const struct function *function, uint64_t addr);

void functions_free(struct kernel *kernel);
