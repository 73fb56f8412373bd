/*
 * Invents calls from the schema: registers, the memory that they point to, and a result. Most
 * parts are plausible, so that the decoder goes deep; some are wild. It makes no system call.
 */
#pragma once

#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/decode/types.h"
#include "cmd/syscalls/decode/walk.h"
#include "core/base/macro.h"
#include "test/unit/random.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* Low enough for i386. Nothing is mapped on either side. */
#define ARENA_BASE 0x10000000ULL
#define ARENA_SIZE (32U << 10)
#define BAD_ADDRESS 0x20000000ULL

struct invention {
	uint64_t seed;
	unsigned int bad_pointers; /* in a hundred; the call then fails, as a real one would */
	unsigned int wildness;	   /* in a hundred choices, anything at all */
	char *arena;
	size_t used;
	struct sys_regs regs;
	unsigned int pinned; /* a bit for each register that a switch or a length depends on */
};

static uint64_t below(struct invention *v, uint64_t limit)
{
	return random_next(&v->seed) % limit;
}

static bool is_wild(struct invention *v)
{
	return below(v, 100) < v->wildness;
}

static uint64_t wild_number(struct invention *v)
{
	switch (below(v, 5)) {
	case 0:
		return UINT64_MAX;
	case 1:
		return 1ULL << below(v, 64);
	case 2:
		return below(v, 1 << 16);
	case 3:
		return (uint32_t)random_next(&v->seed);
	default:
		return random_next(&v->seed);
	}
}

static uint64_t plain_number(struct invention *v)
{
	switch (below(v, 6)) {
	case 0:
		return 0;
	case 1:
		return 1ULL << below(v, 31) | below(v, 4);
	case 2:
		return below(v, 70);
	default:
		return 1 + below(v, 8);
	}
}

static uint64_t invent_constant(struct invention *v, const struct type *type)
{
	const struct name *list = type->names->list;
	uint64_t value = 0;
	size_t count = 0;

	while (list[count].text)
		count++;
	for (int parts = type->kind == KIND_ENUM ? 1 : below(v, 6); count && parts; parts--)
		value |= list[below(v, count)].value;
	return value;
}

/* Numbers of 32 bits that look like codes, sizes and flags; or text; or noise. */
static void invent_bytes(struct invention *v, char *at, size_t size)
{
	unsigned int style = below(v, 4);

	for (size_t i = 0; i < size; i++) {
		if (style == 0)
			at[i] = "az 07\n\t\"\\\1\33\377<>/9"[below(v, 16)];
		else if (style == 1 && v->wildness)
			at[i] = below(v, 256);
		else
			at[i] = i % 4 || below(v, 4) == 0 ? 0 : below(v, style == 2 ? 8 : 34);
	}
}

static void store(char *at, size_t size, uint64_t value)
{
	memcpy(at, &value, MIN(size, sizeof(value)));
}

static uint64_t peek_quantity(struct invention *v, const struct quantity *by, const char *parent)
{
	enum abi abi = v->regs.abi;

	switch (by->from) {
	case FROM_CONST:
		return by->value;
	case FROM_ARG:
		return load_uint(&v->regs.args[by->arg], by->size[abi]);
	case FROM_RET:
		return v->regs.ret;
	case FROM_FIELD:
		return parent ? load_uint(parent + by->offset[abi], by->size[abi]) : 0;
	default:
		return below(v, 40);
	}
}

static void poke_quantity(struct invention *v, const struct quantity *by, char *parent,
			  uint64_t value)
{
	if (by->from == FROM_ARG) {
		v->regs.args[by->arg] = value;
		v->pinned |= 1 << by->arg;
	} else if (by->from == FROM_FIELD && parent) {
		store(parent + by->offset[v->regs.abi], by->size[v->regs.abi], value);
	} else if (by->from == FROM_RET && v->regs.ret >= 0) {
		v->regs.ret = value;
	}
}

/* How many ends a tree of switches has. */
static size_t count_cases(const struct type *type)
{
	size_t count = 0;

	if (type->kind == KIND_PARAMS)
		for (const struct param *param = type->params; param->type; param++)
			count += count_cases(param->type) - 1;
	if (type->kind != KIND_SWITCH)
		return count + 1;
	for (const struct choice *choice = type->cases; choice->type; choice++)
		count += count_cases(choice->type);
	return count + count_cases(type->target);
}

/* Set the selectors so that each end of a switch is as likely as any other. */
static const struct type *steer(struct invention *v, const struct type *type, char *parent)
{
	while (type->kind == KIND_SWITCH) {
		uint64_t mask = type->mask ?: UINT64_MAX;
		uint64_t now = peek_quantity(v, &type->length, parent);
		bool pinned = type->length.from == FROM_ARG && v->pinned & 1 << type->length.arg;
		const struct choice *choice = type->cases;
		ssize_t pick = below(v, count_cases(type));

		while (choice->type && (pick -= count_cases(choice->type)) >= 0)
			choice++;
		if (choice->type && !pinned) {
			now = (now & ~mask) | choice->value;
			poke_quantity(v, &type->length, parent, now);
		}
		for (choice = type->cases; choice->type && choice->value != (now & mask);)
			choice++;
		type = choice->type ?: type->target;
	}
	return type;
}

static uint64_t invent_value(struct invention *v, const struct type *type, char *parent);
static void invent_data(struct invention *v, const struct type *type, char *at, size_t size,
			char *parent);

static void invent_fields(struct invention *v, const struct type *type, char *at, size_t size)
{
	enum abi abi = v->regs.abi;

	/* First the plain numbers, which the other members may depend on and change. */
	for (int pass = 0; pass < 2; pass++) {
		for (const struct field *field = type->fields; field->type; field++) {
			bool plain =
				type_is_value(field->type) && field->type->kind != KIND_POINTER;

			if (plain == !pass && field->offset[abi] + field->size[abi] <= size)
				invent_data(v, field->type, at + field->offset[abi],
					    field->size[abi], at);
		}
	}
}

static char *allocate(struct invention *v, size_t size, uint64_t *addr)
{
	size_t start = v->used;

	if (size > ARENA_SIZE - start)
		return NULL;
	v->used = roundup(start + size, 8);
	*addr = ARENA_BASE + start;
	return v->arena + start;
}

static void invent_iovec(struct invention *v, char *at, size_t size)
{
	size_t word = abi_word(v->regs.abi);

	for (; size >= word * 2; at += word * 2, size -= word * 2) {
		size_t len = below(v, 48);
		uint64_t addr = BAD_ADDRESS;
		char *data = is_wild(v) ? NULL : allocate(v, len, &addr);

		if (data)
			invent_bytes(v, data, len);
		store(at, word, addr);
		store(at + word, word, len);
	}
}

static void invent_data(struct invention *v, const struct type *type, char *at, size_t size,
			char *parent)
{
	size_t each;

	type = steer(v, type, parent);
	if (type_is_value(type)) {
		store(at, size, invent_value(v, type, parent));
	} else if (type->kind == KIND_STRUCT && type->fields && type->fields->type) {
		invent_fields(v, type, at, size);
	} else if (type->kind == KIND_ARRAY) {
		each = type_size(type->target, v->regs.abi);
		if (type->length.from == FROM_TERMINATOR)
			size -= MIN(size, each);
		for (; size >= each; at += each, size -= each)
			invent_data(v, type->target, at, each, parent);
	} else if (type->kind == KIND_IOVEC) {
		invent_iovec(v, at, size);
	} else if (type->kind != KIND_NONE) {
		invent_bytes(v, at, type->kind == KIND_STRING && size ? below(v, size) : size);
	}
}

static size_t invent_size(struct invention *v, const struct type *type, char *parent)
{
	enum abi abi = v->regs.abi;
	size_t each = type->kind == KIND_ARRAY ? type_size(type->target, abi) :
		      type->kind == KIND_IOVEC ? abi_word(abi) * 2 :
						 1;
	size_t count = below(v, 8) ? below(v, 4) : 30 + below(v, 6);

	if (type->length.from == FROM_CONST || (!type->length.from && type->size[abi]))
		return type_size(type, abi) ?: type->length.value * each;
	if (type->kind == KIND_STRUCT)
		count = below(v, 2) ? type->size[abi] : below(v, type->size[abi] / 8 + 3) * 8;
	else if (each == 1)
		count = below(v, 2) ? below(v, 48) : below(v, 12) * 4;
	if (!is_wild(v))
		poke_quantity(v, &type->length, parent,
			      type->length.unit == UNIT_BYTES ? count * each : count);
	return count * each;
}

static uint64_t invent_pointer(struct invention *v, const struct type *type, char *parent)
{
	const struct type *target = steer(v, type->target, parent);
	size_t size = invent_size(v, target, parent);
	uint64_t addr = BAD_ADDRESS;
	char *at;

	if (is_wild(v) && below(v, 2))
		return below(v, 2) ? BAD_ADDRESS : ARENA_BASE + ARENA_SIZE - 8 * below(v, 4);
	if (below(v, 100) < v->bad_pointers) {
		v->regs.ret = -EFAULT;
		return BAD_ADDRESS;
	}
	if (!below(v, 12))
		return 0;
	/* With room for members past a short length, and a string's NUL. */
	at = allocate(v, MAX(size, target->size[v->regs.abi]) + 1, &addr);
	if (at)
		invent_data(v, target, at, size, parent);

	return addr;
}

static uint64_t invent_value(struct invention *v, const struct type *type, char *parent)
{
	if (type->kind == KIND_POINTER)
		return invent_pointer(v, type, parent);
	if (is_wild(v))
		return wild_number(v);
	if (type->flags & TYPE_FD)
		return type->flags & TYPE_DIRFD && below(v, 2) ? AT_FDCWD : (int)below(v, 6) - 1;
	return type->kind == KIND_INT ? plain_number(v) : invent_constant(v, type);
}

static void invent_params(struct invention *v, const struct param *params, unsigned int next)
{
	enum abi abi = v->regs.abi;

	for (const struct param *param = params; param->type; param++) {
		unsigned int first = param_register(param, abi, next);
		const struct type *type = steer(v, param->type, NULL);
		uint64_t value;

		next = first + type_registers(param->type, abi);
		if (type->kind == KIND_PARAMS)
			invent_params(v, type->params, first);
		if (!type_is_value(type))
			continue;
		value = invent_value(v, type, NULL);
		if (v->pinned & 1 << first)
			continue;
		v->regs.args[first] = value;
		if (type_registers(type, abi) == 2)
			v->regs.args[first + 1] = value >> 32;
	}
}

/* Move the arguments to where socketcall, ipc and the old mmap and select expect them. */
static void multiplex(struct invention *v, const struct sys_call *call)
{
	static const struct sys_operation operation;
	struct sys_regs *regs = &v->regs;
	uint64_t addr = BAD_ADDRESS;
	char *words = is_wild(v) ? NULL : allocate(v, SYS_ARGS * 4, &addr);

	if (call->packed_count) {
		for (int i = 0; words && i < SYS_ARGS; i++)
			store(words + i * 4, 4, regs->args[i]);
		regs->args[call->packed_at] = addr;
	}
	if (call->index >= SYS_URING_BASE) {
		regs->operation = &operation;
	} else if (call->index >= SYS_IPC_BASE) {
		regs->nr = sys_call_by_name(ABI_COMPAT, "ipc")->index;
		regs->args[0] = (call->index - SYS_IPC_BASE) | (regs->args[0] & 1 << 16);
	} else if (call->index >= SYS_SOCKETCALL_BASE) {
		regs->nr = sys_call_by_name(ABI_COMPAT, "socketcall")->index;
		regs->args[0] = call->index - SYS_SOCKETCALL_BASE;
	}
}

static int64_t invent_result(struct invention *v)
{
	static const int errors[] = { ENOENT, EFAULT, EINVAL, EINTR, EOVERFLOW,
				      512,    514,    516,    524,   600 };

	if (!below(v, 4))
		return -errors[below(v, ARRAY_SIZE(errors))];
	return below(v, 3) ? below(v, 8) : 0;
}

/* Fills in `regs` as the kernel would see them, and the arena. */
static void invent_call(struct invention *v, enum abi abi, const struct sys_call *call)
{
	memset(v->arena, 0, MAX(v->used, 8));
	v->regs = (struct sys_regs){ .abi = abi, .nr = call->index, .ret = invent_result(v) };
	v->used = v->pinned = 0;

	for (int i = 0; i < SYS_ARGS; i++)
		v->regs.args[i] = plain_number(v);
	invent_params(v, call->signature->params, 0);
	multiplex(v, call);
	for (int i = 0; abi == ABI_COMPAT && i <= SYS_ARG_SP; i++)
		v->regs.args[i] = (uint32_t)v->regs.args[i];
}

static size_t count_call_cases(const struct sys_call *call)
{
	return count_cases(
		&(struct type){ .kind = KIND_PARAMS, .params = call->signature->params });
}
