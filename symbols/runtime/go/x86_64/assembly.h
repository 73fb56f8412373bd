/*
 * Where the frame is in assembly that realigns or switches its stack. Go's table of frame sizes
 * says nothing of that, so the code is followed to see what holds a copy of the stack pointer.
 */
#pragma once

#include "symbols/runtime/go/pclntab.h"
#include "symbols/x86_64/code.h"

/* Saves its caller's stack pointer in g.sched.sp. */
#define GO_SAVE_FUNCTION "gosave_systemstack_switch"

/* A depth is how far below the frame's address (CFA) a pointer is. */
#define NO_DEPTH INT16_MIN

/* What is so before an instruction, on every path to it. */
struct go_frame_state {
	int16_t registers[UNWIND_REGS]; /* the depth of each */
	int16_t slot, slot_offset;	/* of a word on the stack, and where that is */
	int16_t saved;			/* of g.sched.sp */
	int16_t popped;			/* the register that the last pop went to */
};

struct go_instruction {
	uint64_t addr, size;
	bool is_reached, is_syscall;
	struct go_frame_state state;
};

typedef VEC(struct go_instruction) go_instructions;

/* Replace the list by the function's instructions, or by none if it cannot be followed. */
void go_assembly_follow(struct go_table *table, const struct go_function *function,
			go_instructions *instructions);

/* DWARF's number for a whole 64-bit register, or -1. */
int go_register(ZydisRegister which);
int go_register_operand(const ZydisDecodedOperand *operand);
