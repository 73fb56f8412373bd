/* Writing the operations of a capture plan: registers, labels, and taking code back. */
#pragma once

#include "bpf/syscalls/plan.h"
#include "core/base/vec.h"

typedef VEC(struct plan_op) opvec;

/* Zero, with `ops` set, is ready for a plan. */
struct assembler {
	opvec *ops;
	VEC(uint32_t) labels;
	unsigned int registers; /* temporary ones in use */
	unsigned int loops;	/* that are open */
	unsigned int captures;	/* operations so far that put something into the record */
};

/* A place to come back to: see asm_end_scope(). */
struct asm_scope {
	size_t ops;
	unsigned int registers, captures;
};

/* One of the ways on from asm_dispatch(). */
struct asm_case {
	uint64_t value;
	uint32_t label;
};

/* Labels are numbered in the order of their making. */
uint32_t asm_label(struct assembler *a);
void asm_place(struct assembler *a, uint32_t label);

/* A register that is free until the scope ends. */
uint8_t asm_register(struct assembler *a);
struct asm_scope asm_scope(const struct assembler *a);
/* Free the scope's registers. If its code captures nothing, remove it and return false. */
bool asm_end_scope(struct assembler *a, struct asm_scope scope);

/* As enum plan_code says. */
void asm_op(struct assembler *a, enum plan_code code, uint8_t x, uint8_t b, uint64_t constant);
void asm_jump(struct assembler *a, enum plan_code code, uint8_t x, uint8_t b, uint64_t constant,
	      uint32_t label);
void asm_sized(struct assembler *a, enum plan_code code, uint8_t x, uint8_t b, uint64_t constant,
	       uint8_t size);
void asm_goto(struct assembler *a, uint32_t label);
/* A new register, holding register `b` plus `constant`. */
uint8_t asm_copy_of(struct assembler *a, uint8_t b, uint64_t constant);
/* Go to the first case that equals register `x`, by binary search. Reorders the cases. */
void asm_dispatch(struct assembler *a, uint8_t x, struct asm_case *cases, size_t count,
		  uint32_t otherwise);

/* End the plan that began with `scope`. Returns where it starts, or 0 if it captures nothing. */
uint32_t asm_finish(struct assembler *a, struct asm_scope scope);
