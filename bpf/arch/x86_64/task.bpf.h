/* The registers that a task saved on its way into the kernel, on any kernel from 5.10. */
#pragma once

#include "bpf/lib/kernel.bpf.h"

#define KERNEL_STACK_BYTES (16 << 10)

struct CORE_TYPE task_struct___stack {
	void *stack;
};

/* The verifier allows no arithmetic on some pointers, but does on a copy. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

/* Where the current task keeps them, for as long as it lives. */
static __always_inline __u64 user_regs_address(void)
{
	struct task_struct___stack *task = (void *)current_task();

	/* Since commit dd6e10fbd9fb, 5.15. */
	if (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs))
		return address_of((void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	return (__u64)BPF_CORE_READ(task, stack) + KERNEL_STACK_BYTES - sizeof(struct pt_regs);
}

static __always_inline __u64 user_sp(__u64 regs)
{
	__u64 sp = 0;

	bpf_probe_read_kernel(&sp, sizeof(sp), (void *)regs + offsetof(struct pt_regs, rsp));
	return sp;
}
