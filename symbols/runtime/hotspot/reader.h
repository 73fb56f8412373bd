/* A JVM's memory, as the host reads it. */
#pragma once

#include "bpf/runtime/hotspot_vm.h"
#include "core/base/pages.h"

struct hotspot_reader {
	struct hotspot_vm vm;
	struct mem *mem;
};

HOTSPOT_INLINE __u64 hotspot_peek(struct hotspot_vm *vm, __u64 addr, __u32 size)
{
	return peek_bytes(container_of(vm, struct hotspot_reader, vm)->mem, addr, size);
}
