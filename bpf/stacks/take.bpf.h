/* Filling a slot with the current task's stack, as much of it as was asked for. */
#pragma once

#include "bpf/lib/target.bpf.h"
#include "bpf/stack/stackmap.bpf.h"
#include "core/arch/arch.h"
#ifdef WITH_USER_STACKS
#include "bpf/unwind/unwind.bpf.h"
#endif

#include ARCH_BPF(task.bpf.h)

const volatile struct stack_config config SEC(".rodata.stacks");

static __always_inline void take_name(struct stack_event *stack, struct task_struct *task,
				      bool of_thread)
{
	stack->pid = task_pid(task);
	if (of_thread)
		stack->tid = task_tid(task);
	else
		task = BPF_CORE_READ(task, group_leader);
	BPF_CORE_READ_STR_INTO(&stack->comm, task, comm);
}

/* A stack of `task` that has no frames yet. */
static __always_inline void take_head(struct stack_event *stack, struct task_struct *task,
				      enum probe_hook hook, __u16 flags)
{
	*stack = (struct stack_event){ .event.kind = hook, .event.flags = flags };
	if (config.per_process)
		take_name(stack, task, config.per_thread);
}

/* `size` is what a helper returned that was asked for the frames. */
static __always_inline void take_depth(struct stack_event *stack, long size)
{
	if (size < 0)
		stack->event.flags |= STACK_KERNEL_FAILED;
	else
		stack->kernel_depth = (__u64)size / sizeof(stack->frames[0]);
}

static __always_inline void take_kernel_half(void *ctx, struct stack_slot *slot)
{
	take_depth(&slot->stack, bpf_get_stack(ctx, slot->frames, sizeof(slot->frames), 0));
}

static __always_inline void take_stack(void *ctx, struct stack_slot *slot, enum probe_hook hook,
				       __u16 flags)
{
	take_head(&slot->stack, current_task(), hook, flags);
	if (config.kernel && hook != HOOK_UPROBE)
		take_kernel_half(ctx, slot);
	if (config.kernel && hook == HOOK_KPROBE)
		read_return_address(&slot->stack.caller, ctx);
	if (hook == HOOK_TIMER && slot->stack.kernel_depth)
		slot->stack.caller = sampled_link_register(ctx);
#ifdef WITH_USER_STACKS
	if (config.user)
		slot->stack.user = unwind_user_stack(ctx, hook == HOOK_UPROBE && config.at_entry);
#endif
}

/* Hold what is in the slot, and give that up. Returns the stack's id. */
static __always_inline __u64 take_hold(void *ctx, struct stack_slot *slot, int number)
{
	__u64 id;

	stack_count(ctx, slot, number);
	id = slot->stack.id;
	stack_slot_release(slot);
	return id;
}

/* Returns the id for later charges. Without a free slot, it is one that no stack has. */
static __always_inline __u64 hold_stack(void *ctx, enum probe_hook hook)
{
	int number = stack_slot_claim(hook == HOOK_UPROBE);
	struct stack_slot *slot = stack_slot_at(number);

	if (!slot)
		return 0;
	take_stack(ctx, slot, hook, STACK_HELD);
	return take_hold(ctx, slot, number);
}
