/* What the x86-64 kernel keeps of a task's state, on any kernel from 5.10. */
#pragma once

#include "bpf/lib/kernel.bpf.h"

#define KERNEL_STACK_BYTES (16 << 10)
#define TS_COMPAT 0x2
/* The least by which a signal's frame lowers the stack pointer. */
#define SIGNAL_FRAME_MIN 1024

struct CORE_TYPE task_struct___arch {
	struct {
		__u32 status;
	} CORE_TYPE thread_info;
	struct {
		unsigned long sp, fsbase;
	} CORE_TYPE thread;
};

struct CORE_TYPE mm_struct___arch {
	struct {
		__u64 ctx_id;
		struct {
			__s64 counter;
		} CORE_TYPE tlb_gen;
	} CORE_TYPE context;
};

/* Is it in a 32-bit system call? 64-bit code can make one too, by int $0x80. */
#define task_in_compat_call(task) \
	(BPF_CORE_READ((struct task_struct___arch *)(task), thread_info.status) & TS_COMPAT)
/* Its kernel stack pointer when it last left a CPU. */
#define task_saved_sp(task) BPF_CORE_READ((struct task_struct___arch *)(task), thread.sp)
#define task_thread_pointer(task) BPF_CORE_READ((struct task_struct___arch *)(task), thread.fsbase)
/* A number that no other address space has had. */
#define mm_unique_id(mm) BPF_CORE_READ((struct mm_struct___arch *)(mm), context.ctx_id)
/* A number that changes at least whenever a page that was in use is unmapped. */
#define mm_generation(mm) BPF_CORE_READ((struct mm_struct___arch *)(mm), context.tlb_gen.counter)

/* `regs` are those of a probe on a kernel function's first instruction. */
static __always_inline void read_return_address(__u64 *addr, const struct pt_regs *regs)
{
	bpf_probe_read_kernel(addr, sizeof(*addr), (void *)regs->rsp);
}

static __always_inline __u64 sampled_link_register(const struct pt_regs *regs)
{
	return 0;
}

/* `regs` are those of a probe on a user function's first instruction. */
static __always_inline __u64 user_return_address(const struct pt_regs *regs)
{
	return user_word(regs->rsp);
}

/* Does a user function that began at `entry_sp`, and is now down to `sp`, keep that address? */
static __always_inline bool user_frame_returns_to(__u64 entry_sp, __u64 sp, __u64 addr)
{
	return user_word(entry_sp) == addr;
}

static __always_inline void read_call_number(__u64 *number, const struct pt_regs *regs)
{
	bpf_probe_read_kernel(number, sizeof(*number), &regs->orig_rax);
}

/* Where the current task keeps its user registers, for as long as it lives. */
static __always_inline __u64 user_regs_address(void)
{
	struct task_struct *task = current_task();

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

/* What lies just below `sp` while the handler of a signal that came there runs: the red zone. */
static __always_inline __u64 word_below_in_handler(__u64 regs, __u64 sp, bool has_begun)
{
	return user_word(sp - 8);
}

static __always_inline bool current_is_in_exit_group(void)
{
	__u64 number = 0;

	read_call_number(&number, (void *)user_regs_address());
	return number == (task_in_compat_call(current_task()) ? 252 : 231);
}
