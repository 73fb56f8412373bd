/* The pieces that capture plans are made of: sizes known at run time, copies, and loops. */
#pragma once

#include "cmd/syscalls/bpf/assemble.h"

#define NO_LIMIT UINT64_MAX

/* Where a thing lies in the task's memory. */
struct place {
	uint8_t base; /* a register */
	uint32_t offset;
};

/* A number that is known at run time: the lesser of a register and a constant. */
struct amount {
	uint8_t reg;
	uint64_t limit;
};

struct loop {
	struct asm_scope scope;
	uint8_t at; /* the register that goes through the range */
	uint32_t top, end;
};

uint8_t asm_load(struct assembler *a, uint8_t base, uint64_t offset, uint8_t size);
void asm_capture_fd(struct assembler *a, uint8_t reg, int64_t constant, unsigned int wants);
struct amount amount_at_most(struct amount amount, uint64_t limit);

/* The amount in a register that may be changed. */
uint8_t amount_register(struct assembler *a, struct amount amount);

/* (amount + `add`) / `divisor` * `factor`, for amounts that fit 32 bits. More is never shown. */
struct amount amount_scaled(struct assembler *a, struct amount amount, uint64_t add,
			    uint64_t divisor, uint64_t factor);
struct amount amount_lesser(struct assembler *a, struct amount x, struct amount y);

/* Returns how much was copied, for a loop that begins at once: a count may be nonsense. */
struct amount asm_capture(struct assembler *a, enum plan_code code, uint8_t address,
			  struct amount size, uint32_t on_failure);
struct loop loop_begin(struct assembler *a, struct place first, struct amount span);

/* Steps by register `b` plus `constant`. A loop that captures nothing is removed. */
void loop_end(struct assembler *a, const struct loop *loop, uint8_t b, uint64_t constant);
void walk_fd_set(struct assembler *a, uint8_t address, struct amount size, unsigned int wants);

/* The descriptors that control messages pass. Each has its length, level and type, then data. */
void walk_rights(struct assembler *a, uint8_t address, struct amount size, unsigned int wants,
		 unsigned int word);

/* The descriptors in the attributes of netlink requests. */
void walk_netlink(struct assembler *a, uint8_t address, struct amount size, unsigned int wants);
