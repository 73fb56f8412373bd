#include "core/syscalls/bpf/walks.h"

#include <sys/socket.h>

uint8_t asm_load(struct assembler *a, uint8_t base, uint64_t offset, uint8_t size)
{
	uint8_t reg = asm_register(a);

	asm_sized(a, OP_LOAD, reg, base, offset, size);
	return reg;
}

void asm_capture_fd(struct assembler *a, uint8_t reg, int64_t constant, unsigned int wants)
{
	if (wants)
		asm_sized(a, OP_FILE, REG_SCRATCH, reg, constant, wants);
}

struct amount amount_at_most(struct amount amount, uint64_t limit)
{
	return (struct amount){ amount.reg, MIN(amount.limit, limit) };
}

uint8_t amount_register(struct assembler *a, struct amount amount)
{
	uint8_t reg = asm_copy_of(a, REG_ZERO, amount.limit);

	if (amount.reg != REG_ONES)
		asm_op(a, OP_MIN, reg, amount.reg, 0);
	return reg;
}

struct amount amount_scaled(struct assembler *a, struct amount amount, uint64_t add,
			    uint64_t divisor, uint64_t factor)
{
	if (divisor == 1 && factor == 1)
		return amount;
	amount = amount_at_most(amount, UINT32_MAX);
	if (amount.reg != REG_ONES && amount.reg != REG_ZERO) {
		amount.reg = amount_register(a, amount);
		if (add)
			asm_op(a, OP_ADD, amount.reg, REG_ZERO, add);
		if (divisor > 1)
			asm_op(a, OP_DIVIDE, amount.reg, REG_ZERO, divisor);
		if (factor > 1)
			asm_op(a, OP_MULTIPLY, amount.reg, REG_ZERO, factor);
	}
	return (struct amount){ amount.reg, (amount.limit + add) / divisor * factor };
}

struct amount amount_lesser(struct assembler *a, struct amount x, struct amount y)
{
	if (y.reg != REG_ONES) {
		x.reg = amount_register(a, x);
		asm_op(a, OP_MIN, x.reg, y.reg, 0);
	}
	return amount_at_most(x, y.limit);
}

struct amount asm_capture(struct assembler *a, enum plan_code code, uint8_t address,
			  struct amount size, uint32_t on_failure)
{
	if (size.reg == REG_ZERO || !size.limit)
		return size;
	asm_jump(a, code, address, size.reg, size.limit, on_failure);
	return (struct amount){ REG_SCRATCH, size.limit };
}

struct loop loop_begin(struct assembler *a, struct place first, struct amount span)
{
	struct loop loop = { asm_scope(a) };
	uint8_t end = amount_register(a, amount_at_most(span, UINT32_MAX));

	loop.at = asm_copy_of(a, first.base, first.offset);
	loop.top = asm_label(a);
	loop.end = asm_label(a);
	asm_op(a, OP_ADD, end, loop.at, 0);
	asm_place(a, loop.top);
	asm_jump(a, OP_JUMP_BELOW, end, loop.at, 1, loop.end);
	a->loops++;
	return loop;
}

void loop_end(struct assembler *a, const struct loop *loop, uint8_t b, uint64_t constant)
{
	a->loops--;
	asm_op(a, OP_ADD, loop->at, b, constant);
	asm_goto(a, loop->top);
	asm_place(a, loop->end);
	asm_end_scope(a, loop->scope);
}

void walk_fd_set(struct assembler *a, uint8_t address, struct amount size, unsigned int wants)
{
	struct loop bytes = loop_begin(a, (struct place){ address }, size);
	uint8_t bits = asm_load(a, bytes.at, 0, 1), fd = asm_copy_of(a, bytes.at, 0);
	uint32_t top = asm_label(a), clear = asm_label(a), done = asm_label(a);

	asm_op(a, OP_SUBTRACT, fd, address, 0);
	asm_op(a, OP_MULTIPLY, fd, REG_ZERO, 8);
	asm_place(a, top);
	asm_jump(a, OP_JUMP_EQUAL, bits, REG_ZERO, 0, done);
	asm_op(a, OP_SET, REG_SCRATCH, bits, 0);
	asm_op(a, OP_AND, REG_SCRATCH, REG_ZERO, 1);
	asm_jump(a, OP_JUMP_EQUAL, REG_SCRATCH, REG_ZERO, 0, clear);
	asm_capture_fd(a, fd, 0, wants);
	asm_place(a, clear);
	asm_op(a, OP_DIVIDE, bits, REG_ZERO, 2);
	asm_op(a, OP_ADD, fd, REG_ZERO, 1);
	asm_goto(a, top);
	asm_place(a, done);
	loop_end(a, &bytes, REG_ZERO, 1);
}

void walk_rights(struct assembler *a, uint8_t address, struct amount size, unsigned int wants,
		 unsigned int word)
{
	const unsigned int header = word + 2 * sizeof(int);
	struct loop messages = loop_begin(a, (struct place){ address }, size), fds;
	uint8_t length = asm_load(a, messages.at, 0, word),
		kind = asm_load(a, messages.at, word, 8);
	uint32_t rights = asm_label(a), next = asm_label(a);

	asm_op(a, OP_MIN, length, REG_ZERO, UINT16_MAX);
	asm_jump(a, OP_JUMP_BELOW, length, REG_ZERO, header, messages.end);
	asm_op(a, OP_SUBTRACT, length, REG_ZERO, header);
	asm_jump(a, OP_JUMP_EQUAL, kind, REG_ZERO, (uint64_t)SCM_RIGHTS << 32 | SOL_SOCKET, rights);
	asm_goto(a, next);
	asm_place(a, rights);
	fds = loop_begin(a, (struct place){ messages.at, header },
			 (struct amount){ length, NO_LIMIT });
	asm_capture_fd(a, asm_load(a, fds.at, 0, sizeof(int)), 0, wants);
	loop_end(a, &fds, REG_ZERO, sizeof(int));
	asm_place(a, next);
	asm_op(a, OP_ADD, length, REG_ZERO, header + word - 1);
	asm_op(a, OP_AND, length, REG_ZERO, -(uint64_t)word);
	loop_end(a, &messages, length, 0);
}
