/*
 * Walking a user stack on the host: of a stopped tracee, or from a copy. It goes by the files'
 * unwind information, and by frame pointers in code that has none.
 *
 *	unwinder_walk(tables, space, mem, &regs, &stack);
 *	for (size_t i = 0; i < stack.count; i++)
 *		space_resolve(space, stack.frames[i].addr, stack.frames[i].flags, &frame, 1);
 */
#pragma once

#include "core/arch/arch.h"
#include "core/base/mem.h"
#include "symbols/unwind/gaps.h"
#include "symbols/unwind/tables.h"

struct user_frame {
	uint64_t addr;
	unsigned int flags; /* RESOLVE_RETURN, but for the leaf and for an interrupted frame */
};

struct user_stack {
	enum unwind_end end;
	size_t count;
	struct user_frame frames[UNWIND_MAX_FRAMES]; /* leaf first */
};

/* `mem` is read a word at a time, so it should cache what is slow to fetch. */
void unwinder_walk(struct unwind_tables *tables, const struct space *space, struct mem *mem,
		   const struct kregs *regs, struct user_stack *stack);

/* Add to `stack` the rest of a walk that was begun elsewhere, in the space of `gaps`. */
void unwinder_resume(struct unwind_tables *tables, struct gaps *gaps, struct mem *mem,
		     const struct unwind_cursor *cursor, struct user_stack *stack);

/* Why a stack stopped early, in a few words for the user. NULL for UNWIND_COMPLETE. */
const char *unwind_end_text(enum unwind_end end);
