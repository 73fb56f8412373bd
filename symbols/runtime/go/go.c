#include "symbols/runtime/runtime.h"

static struct runtime *go_open(struct object *object, Elf *elf)
{
	return NULL;
}

const struct runtime_ops go_runtime = {
	.kind = RUNTIME_GO,
	.open = go_open,
};
