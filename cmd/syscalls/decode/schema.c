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

unsigned int param_register(const struct param *param, enum abi abi, unsigned int next)
{
	return param->at[abi] ? param->at[abi] - 1U : next;
}

unsigned int type_registers(const struct type *type, enum abi abi)
{
	return type_is_value(type) && type->size[abi] > abi_word(abi) ? 2 : 1;
}
