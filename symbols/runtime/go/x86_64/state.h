/* x86-64's part of symbols/runtime/go/assembly.h. */
#pragma once

#include "symbols/x86_64/code.h"

#define GO_ARCH "amd64"
#define GO_HAS_RESTORER true

/* What an instruction does to the copies of the stack pointer. */
struct go_effect {
	enum {
		EFFECT_OTHER,
		EFFECT_COPY,  /* `to` = `from` + `offset` */
		EFFECT_LOAD,  /* `to` = some word of memory */
		EFFECT_STORE, /* the word at %rsp + `offset` = `from`, which may be -1 */
		EFFECT_PUSH,
		EFFECT_POP,
		EFFECT_SAVE,
	} kind;
	int to, from;
	int64_t offset;
	unsigned int clobbers; /* a bit for each register */
};

struct go_frame_state {
	int16_t registers[UNWIND_REGS]; /* the depth of each */
	int16_t slot, slot_offset;	/* of a word on the stack, and where that is */
	int16_t saved;			/* of g.sched.sp */
	int16_t popped;			/* the register that the last pop went to */
};

/* DWARF's number for a whole 64-bit register, or -1. */
int go_register(ZydisRegister which);
int go_register_operand(const ZydisDecodedOperand *operand);
