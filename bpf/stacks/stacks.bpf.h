/* Take the stack at each hit of a probe, and count it. */
#pragma once

#include "bpf/lib/target.bpf.h"
#include "bpf/stack/kernel_names.bpf.h"
#include "bpf/stack/stackmap.bpf.h"
#include "bpf/stacks/probe.bpf.h"
#ifdef WITH_USER_STACKS
#include "bpf/stacks/semaphore.bpf.h"
#include "bpf/unwind/unwind.bpf.h"
#endif

const volatile struct stack_config config SEC(".rodata.stacks");

static __always_inline void take_kernel_half(void *ctx, enum probe_hook hook,
					     struct stack_slot *slot)
{
	struct stack_event *stack = &slot->stack;
	long size = bpf_get_stack(ctx, slot->frames, sizeof(slot->frames), 0);

	if (size < 0)
		stack->event.flags |= STACK_KERNEL_FAILED;
	else
		stack->kernel_depth = (__u64)size / sizeof(slot->frames[0]);
	if (hook == HOOK_KPROBE)
		read_return_address(&stack->caller, ctx);
}

static __always_inline bool probe_wants_current(void)
{
	return (!config.by_cpu || bpf_get_smp_processor_id() == config.cpu) &&
	       target_wants_current();
}

static __noinline int probe_hit(void *ctx, enum probe_hook hook)
{
	struct task_struct *task = current_task();
	struct stack_slot *slot;
	bool counts = true;
	int number;

	if (!probe_wants_current())
		return 0;
	number = stack_slot_claim(hook == HOOK_UPROBE || hook == HOOK_FENTRY);
	slot = stack_slot_at(number);
	if (!slot)
		return 0;

	slot->stack = (struct stack_event){ .event.kind = hook };
	if (config.per_process) {
		slot->stack.pid = current_pid();
		BPF_CORE_READ_STR_INTO(&slot->stack.comm, task, group_leader, comm);
	}
	if (config.kernel && hook != HOOK_UPROBE)
		take_kernel_half(ctx, hook, slot);
#ifdef WITH_USER_STACKS
	slot->stack.user = unwind_user_stack(ctx, hook == HOOK_UPROBE && config.at_entry);
#else
	/* A sample of user code has no kernel stack. */
	counts = hook != HOOK_TIMER || slot->stack.kernel_depth || slot->stack.event.flags;
#endif
	if (counts)
		stack_count(ctx, slot, number);
	stack_slot_release(slot);
	return counts;
}
