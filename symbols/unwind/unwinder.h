/*
 * Walking a user stack on the host: of a stopped tracee, or from a copy. It goes by the files'
 * unwind information, and by frame pointers in code that has none.
 *
 *	unwinder_walk(tables, space, mem, &thread, &stack);
 *	stack_set_user(&named, space, &stack, 0);
 */
#pragma once

#include "core/arch/arch.h"
#include "core/base/mem.h"
#include "symbols/unwind/gaps.h"
#include "symbols/unwind/tables.h"
#include "symbols/unwind/user_stack.h"

/* Where a thread stands in its program. */
struct user_thread {
	struct kregs regs;
	uint64_t pointer; /* to its thread-local storage */
};

/*
 * `mem` is read a word at a time, so it should cache what is slow to fetch. The stack has the
 * frames of its languages too, which last until the symbolizer's methods are next aged.
 */
void unwinder_walk(struct unwind_tables *tables, const struct space *space, struct mem *mem,
		   const struct user_thread *thread, struct user_stack *stack);

/*
 * Add to `stack` the rest of a walk that was begun elsewhere, in the space of `gaps`. `mem` has the
 * stack as it was, and `live` is for what a runtime says about the code that it has generated.
 */
void unwinder_resume(struct unwind_tables *tables, struct gaps *gaps, struct mem *mem,
		     struct mem *live, const struct unwind_cursor *cursor,
		     struct user_stack *stack);

/* Why a stack stopped early, in a few words for the user. NULL for UNWIND_COMPLETE. */
const char *unwind_end_text(enum unwind_end end);
