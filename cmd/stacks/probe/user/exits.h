/* Following a function's instructions to its ends, for probes that need its result. */
#pragma once

#include "symbols/unwind/tables.h"

/* A way out of a function that cannot be followed. */
struct unknown_exit {
	uint64_t addr;
	uint64_t stub; /* if it is a jump to one that jumps on through a pointer, as in a PLT */
};

/* The ways out of a function, and of those that it jumps to. Zero is none. */
struct function_exits {
	VEC(uint64_t) returns;
	VEC(struct unknown_exit) unknown;
};

/*
 * Each instruction that is examined comes off `*budget`. `only_code` says that the function is
 * known to have no data around it.
 */
void user_probe_find_exits(struct unwind_tables *tables, struct object *object, uint64_t addr,
			   bool only_code, size_t *budget, struct function_exits *exits);
