#include "cmd/syscalls/bpf/assemble.h"

#include <assert.h>

uint32_t asm_label(struct assembler *a)
{
	vec_push(&a->labels, 0);
	return a->labels.count - 1;
}

void asm_place(struct assembler *a, uint32_t label)
{
	a->labels.items[label] = a->ops->count;
}

uint8_t asm_register(struct assembler *a)
{
	/* Only the table decides how many are needed, and a test compiles all of it. */
	assert(REG_FREE + a->registers < PLAN_REGISTERS);
	return REG_FREE + a->registers++;
}

struct asm_scope asm_scope(const struct assembler *a)
{
	return (struct asm_scope){ a->ops->count, a->registers, a->captures };
}

bool asm_end_scope(struct assembler *a, struct asm_scope scope)
{
	a->registers = scope.registers;
	if (a->captures == scope.captures)
		a->ops->count = scope.ops;
	return a->captures != scope.captures;
}

static void emit(struct assembler *a, struct plan_op op)
{
	a->captures += op.code >= OP_COPY;
	vec_push(a->ops, op);
}

void asm_op(struct assembler *a, enum plan_code code, uint8_t x, uint8_t b, uint64_t constant)
{
	emit(a, (struct plan_op){ code, x, b, .constant = constant });
}

void asm_jump(struct assembler *a, enum plan_code code, uint8_t x, uint8_t b, uint64_t constant,
	      uint32_t label)
{
	emit(a, (struct plan_op){ code, x, b, .target = label, .constant = constant });
}

void asm_sized(struct assembler *a, enum plan_code code, uint8_t x, uint8_t b, uint64_t constant,
	       uint8_t size)
{
	emit(a, (struct plan_op){ code, x, b, size, .constant = constant });
}

void asm_goto(struct assembler *a, uint32_t label)
{
	asm_jump(a, OP_JUMP_EQUAL, REG_ZERO, REG_ZERO, 0, label);
}

uint8_t asm_copy_of(struct assembler *a, uint8_t b, uint64_t constant)
{
	uint8_t copy = asm_register(a);

	asm_op(a, OP_SET, copy, b, constant);
	return copy;
}

static int compare_cases(const void *left, const void *right)
{
	const struct asm_case *a = left, *b = right;

	return COMPARE(a->value, b->value) ?: COMPARE(a->label, b->label);
}

static void search(struct assembler *a, uint8_t x, const struct asm_case *cases, size_t count,
		   uint32_t otherwise)
{
	while (count > 3) {
		uint32_t lower = asm_label(a);
		size_t half = count / 2;

		asm_jump(a, OP_JUMP_BELOW, x, REG_ZERO, cases[half].value, lower);
		search(a, x, cases + half, count - half, otherwise);
		asm_place(a, lower);
		count = half;
	}
	for (size_t i = 0; i < count; i++)
		asm_jump(a, OP_JUMP_EQUAL, x, REG_ZERO, cases[i].value, cases[i].label);
	asm_goto(a, otherwise);
}

void asm_dispatch(struct assembler *a, uint8_t x, struct asm_case *cases, size_t count,
		  uint32_t otherwise)
{
	size_t distinct = 0;

	if (count)
		qsort(cases, count, sizeof(*cases), compare_cases);
	for (size_t i = 0; i < count; i++)
		if (!distinct || cases[i].value != cases[distinct - 1].value)
			cases[distinct++] = cases[i];
	search(a, x, cases, distinct, otherwise);
}

uint32_t asm_finish(struct assembler *a, struct asm_scope scope)
{
	bool useful = asm_end_scope(a, scope);

	for (size_t i = scope.ops; i < a->ops->count; i++) {
		struct plan_op *op = &a->ops->items[i];

		if (op->code >= OP_JUMP_EQUAL && op->code <= OP_STRING)
			op->target = a->labels.items[op->target];
	}
	a->labels.count = 0;
	if (!useful)
		return 0;
	asm_op(a, OP_END, 0, 0, 0);
	return scope.ops;
}
