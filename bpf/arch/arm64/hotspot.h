/*
 * There are no rules for the code that HotSpot generates on arm64. No VM gets a layout, so none of
 * these is reached, and its code is walked by frame records like any other JIT's.
 */
#pragma once

#include "bpf/runtime/hotspot_vm.h"
#include "bpf/unwind/rule.h"

#define HOTSPOT_HAS_RULES false

HOTSPOT_INLINE __u64 hotspot_stack(struct hotspot_vm *vm, __u64 addr);

HOTSPOT_INLINE __u64 hotspot_copy_word(struct hotspot_vm *vm, __u64 *frame, __u64 addr, __u64 value)
{
	return 0;
}

HOTSPOT_INLINE enum hotspot_kind hotspot_classify(struct hotspot_vm *vm,
						  const struct unwind_cursor *cursor,
						  struct unwind_rule *rule)
{
	*rule = (struct unwind_rule){ .kind = RULE_UNSUPPORTED };
	return HOTSPOT_NONE;
}

#define hotspot_step_between hotspot_classify
#define hotspot_step_interpreted hotspot_classify
#define hotspot_step_compiled hotspot_classify
#define hotspot_step_stub hotspot_classify
