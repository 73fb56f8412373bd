/* The step through HotSpot's code, in parts that the verifier checks once each. */
#pragma once

#include "bpf/runtime/runtime.bpf.h"
#include "core/arch/arch.h"

#include ARCH_BPF(hotspot.h)

HOTSPOT_INLINE __u64 hotspot_peek(struct hotspot_vm *vm, __u64 addr, __u32 size)
{
	vm->word = 0;
	bpf_probe_read_user(&vm->word, size, (void *)addr);
	return vm->word;
}

HOTSPOT_INLINE __u64 hotspot_stack(struct hotspot_vm *vm, __u64 addr)
{
	return hotspot_pointer(vm, addr);
}

__noinline int hotspot_enter(struct hotspot_vm *vm, struct runtime_place *place, int with_lines)
{
	if (!vm || !place)
		return 0;
	vm->layout = place->layout.hotspot;
	vm->bias = place->bias;
	vm->with_lines = with_lines;
	hotspot_begin(vm);
	return 0;
}

/* Returns whether the address is the VM's. */
__noinline int hotspot_search(struct hotspot_vm *vm, __u64 pc, __u64 is_return)
{
	if (!vm || !hotspot_is_code(vm, pc))
		return false;
	hotspot_locate(vm, pc, is_return);
	return true;
}

#define HOTSPOT_PART(name, statement)                                            \
	__noinline int name(struct hotspot_vm *vm, struct unwind_cursor *cursor, \
			    struct unwind_rule *rule)                            \
	{                                                                        \
		if (vm && cursor && rule)                                        \
			statement(vm, cursor, rule);                             \
		return 0;                                                        \
	}

HOTSPOT_PART(hotspot_kind, return hotspot_classify)
HOTSPOT_PART(hotspot_between, return hotspot_step_between)
HOTSPOT_PART(hotspot_interpreted, hotspot_step_interpreted)
HOTSPOT_PART(hotspot_compiled, hotspot_step_compiled)
HOTSPOT_PART(hotspot_stub, hotspot_step_stub)

/* Set `rule`, and the VM's `mark` and `position`. False if the code is not the VM's. */
static __always_inline bool hotspot_step(struct hotspot_vm *vm, struct unwind_cursor *cursor,
					 struct unwind_rule *rule)
{
	int kind;

	if (!hotspot_search(vm, cursor->pc, cursor->is_return))
		return false;
	kind = hotspot_kind(vm, cursor, rule);
	if (kind == HOTSPOT_COMPILED)
		hotspot_compiled(vm, cursor, rule);
	else if (kind == HOTSPOT_STUB)
		hotspot_stub(vm, cursor, rule);
	else if (kind == HOTSPOT_INTERPRETED &&
		 (cursor->is_return || !hotspot_between(vm, cursor, rule)))
		hotspot_interpreted(vm, cursor, rule);
	return true;
}
