/* Which instructions can bear a uprobe. The processor's folder answers. */
#pragma once

#include "symbols/unwind/tables.h"

/*
 * Move `*addr`, the start of a function, to the first instruction that can
 * safely bear a probe and that runs once a call. False if there is none.
 */
bool user_probe_place(const struct object *object, uint64_t *addr, uint32_t size);
/*
 * How many bytes at the start of a Go function check the size of its stack. They run again once
 * the stack has grown or the goroutine has been preempted, so a probe must come after them.
 */
uint32_t user_probe_stack_check_size(const struct object *object, uint64_t addr, uint32_t size);
/* Is there a no-op at `addr`? */
bool user_probe_is_marker(const struct object *object, uint64_t addr);

/*
 * Move `*addr` on from there to an instruction that the kernel can emulate, which saves a second
 * trap, if those before it change neither the stack nor that many of the arguments. The function
 * has `size` bytes from there on.
 */
void user_probe_place_cheaply(const struct object *object, uint64_t *addr, uint32_t size,
			      unsigned int arguments);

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
