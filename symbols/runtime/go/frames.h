/* The rule for one place in Go's code. rules.c asks, and the processor's folder answers. */
#pragma once

#include "bpf/runtime/go.h"
#include "bpf/unwind/rule.h"
#include "symbols/runtime/go/assembly.h"

/* What is special about a function. */
enum go_role {
	ROLE_NONE,
	ROLE_ENTRY,
	ROLE_HANDLER,  /* of signals: the runtime's own tracebacks end there */
	ROLE_INJECTED, /* that handler makes it seem that the interrupted code has called it */
	ROLE_CLONE,
	ROLE_VFORK, /* keeps its return address in a register, as the child shares the stack */
	ROLE_MCALL,
	ROLE_GOGO,
	ROLE_CALLBACK,
	ROLE_SCHEDULER,
};

/*
 * The frame pointer may be saved only by the instruction after the one that makes the frame. That
 * is never a call, so it is looked up by its first byte. No version has changed the register there.
 */
static inline bool go_begins_frame(const struct go_run *frame, uint64_t addr)
{
	return frame->index == 1 && addr == frame->start;
}

/* By the table of frame sizes alone. */
struct unwind_rule go_frame_rule(enum go_role role, const struct go_run *frame, uint64_t addr);
/* Might that be wrong somewhere in this function? */
bool go_must_follow(const struct go_function *function, enum go_role role);
/* Then this, for one of `all` its instructions. */
struct unwind_rule go_instruction_rule(const struct go_function *function, enum go_role role,
				       const struct go_run *frame, const go_instructions *all,
				       size_t index);
/* For the code that signal handlers return to, if GO_HAS_RESTORER. */
extern const struct unwind_rule go_restorer_rule;
