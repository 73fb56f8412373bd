/* What one instruction does to the flow of control and to the stack pointer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum insn_kind {
	INSN_PLAIN,
	INSN_CALL,
	INSN_CALL_INDIRECT,
	INSN_JUMP,
	INSN_JUMP_INDIRECT,
	INSN_BRANCH,
	INSN_RETURN,
	INSN_TRAP,	 /* what follows it may be unrelated code */
	INSN_SET_FRAME,	 /* the frame pointer takes the stack pointer's value */
	INSN_FROM_FRAME, /* the reverse, and then `growth` applies */
	INSN_GROW,	 /* the stack grows by an amount that only the running code knows */
	INSN_LOAD_STACK, /* the stack pointer is loaded from elsewhere */
	INSN_POP_STACK,	 /* it is popped: the way back from the interrupt stack */
};

struct insn {
	uint64_t addr, target;
	int32_t growth; /* bytes pushed */
	int32_t depth;	/* for cmd/bt/unwind/function.c */
	uint8_t length;
	enum insn_kind kind;
};

/* What cannot be decoded is a trap of one byte. */
struct insn insn_decode(const void *code, size_t size, uint64_t addr);

enum function_role {
	ROLE_ORDINARY,
	ROLE_FORWARDS, /* a retpoline or a static call: going to it is an indirect jump */
	ROLE_RETURNS,  /* a return thunk: jumping to it is a return */
};

/* What the name of a kernel function says of it. */
enum function_role symbol_role(const char *name);
bool symbol_starts_stack(const char *name);
/* For the entry code that lies outside the kernel's section of it. */
bool symbol_is_entry(const char *name);
