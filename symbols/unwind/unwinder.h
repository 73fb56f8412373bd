/*
 * Walking a user stack on the host: of a stopped tracee, or from a copy. It goes by the files'
 * unwind information, and by frame pointers in code that has none.
 *
 *	unwinder_walk(unwinder, space, mem, &regs, &stack);
 *	for (size_t i = 0; i < stack.count; i++)
 *		space_resolve(space, stack.frames[i].addr, stack.frames[i].flags, &frame, 1);
 */
#pragma once

#include "bpf/unwind/rule.h"
#include "core/arch/arch.h"
#include "core/base/mem.h"
#include "symbols/space.h"

/* The tables made so far. One serves every space of a symbolizer. */
struct unwinder;

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);
DEFINE_CLEANUP(struct unwinder *, unwinder_free);

/* As symbolizer_trim(), with the tables of the objects that are closed. */
bool unwinder_trim(struct unwinder *unwinder, struct symbolizer *symbolizer);

struct user_frame {
	uint64_t addr;
	unsigned int flags; /* RESOLVE_RETURN, but for the leaf and for an interrupted frame */
	bool by_pointer;    /* its caller was found through the frame pointer */
};

struct user_stack {
	enum unwind_end end;
	size_t count;
	struct user_frame frames[UNWIND_MAX_FRAMES]; /* leaf first */
};

/*
 * `regs` is what PTRACE_GETREGS gives, for 32-bit code too; the kernel's struct pt_regs is its
 * first 21 words. `mem` is read a word at a time, so it should cache what is slow to fetch.
 */
void unwinder_walk(struct unwinder *unwinder, const struct space *space, struct mem *mem,
		   const struct kregs *regs, struct user_stack *stack);

/* Go on with a walk that was begun elsewhere, adding to the frames that `stack` has. It is for the
 * caller to look for gaps. */
void unwinder_resume(struct unwinder *unwinder, const struct space *space, struct mem *mem,
		     const struct unwind_cursor *cursor, struct user_stack *stack);
struct unwind_tables *unwinder_tables(const struct unwinder *unwinder);

/* Why a stack stopped early, in a few words for the user. NULL for UNWIND_COMPLETE. */
const char *unwind_end_text(enum unwind_end end);
