/* What one instruction does to the flow of control and to the stack pointer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INSN_MAX_LENGTH 15 /* on any processor */

enum insn_kind {
	INSN_PLAIN,
	INSN_CALL,
	INSN_CALL_INDIRECT,
	INSN_JUMP,
	INSN_JUMP_INDIRECT,
	INSN_BRANCH,
	INSN_RETURN,
	INSN_TRAP,	 /* what follows it may be unrelated code */
	INSN_SET_FRAME,	 /* the frame pointer takes the stack pointer's value, plus `offset` */
	INSN_FROM_FRAME, /* the reverse, and then `growth` applies */
	INSN_GROW,	 /* the stack grows by an amount that only the running code knows */
	INSN_LOAD_STACK, /* the stack pointer is loaded from elsewhere */
	INSN_POP_STACK,	 /* it is popped: the way back from the interrupt stack */
};

struct insn {
	uint64_t addr, target;
	int32_t growth; /* bytes pushed */
	uint16_t offset;
	uint8_t length;
	bool is_nop;	  /* only where the compiler leaves such as room for a call */
	bool drops_frame; /* the frame pointer becomes the caller's again */
	enum insn_kind kind;
	/* For cmd/bt/unwind/function.c: how far each lies below the stack pointer at the entry. */
	int32_t depth;	/* the stack pointer */
	int32_t record; /* the frame pointer; 0 while that is the caller's */
};
