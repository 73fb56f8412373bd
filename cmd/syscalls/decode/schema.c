#include "cmd/syscalls/decode/schema.h"

size_t type_size(const struct type *type, enum abi abi)
{
	size_t count = type->length.from == FROM_CONST ? type->length.value : 0;

	switch (type->kind) {
	case KIND_STRING:
	case KIND_BYTES:
		return count;
	case KIND_ARRAY:
		if (type->length.unit == UNIT_BYTES)
			return count;
		return count * type_size(type->target, abi);
	default:
		return type->size[abi];
	}
}

static unsigned int type_register_set(const struct type *type, enum abi abi, unsigned int first,
				      bool (*wanted)(const struct type *))
{
	unsigned int set;

	if (type->kind == KIND_PARAMS)
		return params_register_set(type->params, abi, first, wanted);
	if (type->kind != KIND_SWITCH)
		return !wanted ? ((1U << type_registers(type, abi)) - 1) << first :
				 (unsigned int)wanted(type) << first;
	set = type_register_set(type->target, abi, first, wanted);
	for (const struct choice *choice = type->cases; choice->type; choice++)
		set |= type_register_set(choice->type, abi, first, wanted);
	return set;
}

unsigned int params_register_set(const struct param *params, enum abi abi, unsigned int next,
				 bool (*wanted)(const struct type *))
{
	unsigned int set = 0;

	for (const struct param *param = params; param->type; param++) {
		unsigned int first = param_register(param, abi, next);

		set |= type_register_set(param->type, abi, first, wanted);
		next = first + type_registers(param->type, abi);
	}
	return set & ((1U << SYS_ARGS) - 1);
}
