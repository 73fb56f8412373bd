/* Take the stack at each hit of a probe, and count it. */
#pragma once

#include "bpf/stack/kernel_names.bpf.h"
#include "bpf/stacks/probe.bpf.h"
#include "bpf/stacks/take.bpf.h"
#ifdef WITH_USER_STACKS
#include "bpf/stacks/leaks.bpf.h"
#include "bpf/stacks/semaphore.bpf.h"
#include "bpf/stacks/waits.bpf.h"
#endif

static __always_inline bool probe_wants_current(void)
{
	return (!config.by_cpu || bpf_get_smp_processor_id() == config.cpu) &&
	       target_wants_current();
}

static __noinline int probe_hit(void *ctx, enum probe_hook hook)
{
	struct stack_slot *slot;
	bool counts = true;
	int number;

	if (!probe_wants_current())
		return 0;
#ifdef WITH_USER_STACKS
	if (hook == HOOK_TIMER && waits_are_sampled())
		return waits_sample(ctx);
#endif
	number = stack_slot_claim(hook == HOOK_UPROBE || hook == HOOK_FENTRY);
	slot = stack_slot_at(number);
	if (!slot)
		return 0;

	take_stack(ctx, slot, hook, 0);
#ifndef WITH_USER_STACKS
	/* A sample of user code has no kernel stack. */
	counts = hook != HOOK_TIMER || slot->stack.kernel_depth || slot->stack.event.flags;
#endif
	if (counts)
		stack_count(ctx, slot, number);
	stack_slot_release(slot);
	return counts;
}
