/* Which instructions can bear a uprobe. The processor's folder answers. */
#pragma once

#include "symbols/object.h"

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

enum instruction_kind {
	INSTRUCTION_UNKNOWN, /* where it leads; or it is none */
	INSTRUCTION_PLAIN,   /* or a jump that may not be taken */
	INSTRUCTION_JUMP,
	INSTRUCTION_CALL, /* of the kernel too */
	INSTRUCTION_RETURN,
	INSTRUCTION_STOP,
};

struct instruction {
	uint64_t addr;
	uint8_t length;
	enum instruction_kind kind;
	uint64_t target; /* of either kind of jump */
};

struct instruction user_probe_decode(const struct object *object, uint64_t addr);
/* Does the code there only jump on through a pointer? */
bool user_probe_is_stub(const struct object *object, uint64_t addr);
