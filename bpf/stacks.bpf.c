/* Take the stack at each hit of a probe, and count it. */
#include "bpf/probe.bpf.h"
#include "bpf/stackmap.bpf.h"
#include "bpf/target.bpf.h"

const volatile struct stack_config config;

/* Returns how many frames were written at `frames[at]`, or a negative errno. */
static __always_inline long take_frames(void *ctx, struct stack_slot *slot, __u64 at, __u64 flags)
{
	long size;

	if (at > STACK_DEPTH_MAX)
		return -EINVAL;
	size = bpf_get_stack(ctx, &slot->frames[at], STACK_DEPTH_MAX * sizeof(__u64), flags);
	return size < 0 ? size : (__u64)size / sizeof(__u64);
}

static __always_inline void take_kernel_half(void *ctx, enum probe_hook hook,
					     struct stack_slot *slot)
{
	struct stack_event *stack = &slot->stack;
	long depth = take_frames(ctx, slot, 0, 0);

	if (depth < 0)
		stack->event.flags |= STACK_KERNEL_FAILED;
	else
		stack->kernel_depth = depth;
	if (hook == HOOK_KPROBE)
		bpf_probe_read_kernel(&stack->caller, sizeof(stack->caller),
				      (void *)PT_REGS_SP((struct pt_regs *)ctx));
}

static __always_inline void take_user_half(void *ctx, struct stack_slot *slot)
{
	long depth = take_frames(ctx, slot, slot->stack.kernel_depth, BPF_F_USER_STACK);

	if (depth > 0)
		slot->stack.user_depth = depth;
}

static __noinline int probe_hit(void *ctx, enum probe_hook hook)
{
	struct task_struct *task = current_task();
	struct stack_slot *slot;
	int number;

	if ((config.by_cpu && bpf_get_smp_processor_id() != config.cpu) || !target_wants_current())
		return 0;
	number = stack_slot_claim();
	slot = array_at(&stack_slots, number);
	if (!slot)
		return 0;

	slot->stack = (struct stack_event){ .event.kind = hook };
	if (config.per_process) {
		slot->stack.pid = current_pid();
		BPF_CORE_READ_STR_INTO(&slot->stack.comm, task, group_leader, comm);
	}
	if (config.kernel && hook != HOOK_UPROBE)
		take_kernel_half(ctx, hook, slot);
	if (config.user)
		take_user_half(ctx, slot);
	stack_count(ctx, slot, number);
	stack_slot_release(slot);
	return 0;
}
