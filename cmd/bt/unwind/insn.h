/* What one instruction does to the flow of control and to the stack pointer. */
#pragma once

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

#define INSN_MAX_LENGTH 15

/* What cannot be decoded is a trap of one byte. */
struct insn insn_decode(const void *code, size_t size, uint64_t addr);
