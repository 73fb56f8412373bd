#include "symbols/runtime/runtime.h"

static struct runtime *hotspot_open(struct object *object, Elf *elf)
{
	return NULL;
}

const struct runtime_ops hotspot_runtime = {
	.kind = RUNTIME_HOTSPOT,
	.open = hotspot_open,
};
