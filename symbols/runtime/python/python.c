#include "symbols/runtime/runtime.h"

static struct runtime *python_open(struct object *object, Elf *elf)
{
	return NULL;
}

const struct runtime_ops python_runtime = {
	.kind = RUNTIME_PYTHON,
	.open = python_open,
};
