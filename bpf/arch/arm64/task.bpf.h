/* What the arm64 kernel keeps of a task's state, on any kernel from 5.10. */
#pragma once

#include "bpf/lib/kernel.bpf.h"
#include "core/arch/arch.h"

#define KERNEL_STACK_BYTES (arch_page_size() > 16 << 10 ? arch_page_size() : 16 << 10)
#define TIF_32BIT_MASK (1UL << 22)
/* The least by which a signal's frame lowers the stack pointer. */
#define SIGNAL_FRAME_MIN (task_in_compat_call(current_task()) ? 512 : 4096)
#define COMPAT_SP 13
#define ADDRESS_BITS_MIN 39
#define FRAME_WORDS_MAX 640

/* The part that no kernel has moved. A probe may read its context only as far as `pstate`. */
struct pt_regs {
	__u64 regs[31], sp, pc, pstate;
	__u64 orig_x0;
	__s32 syscallno;
};

struct CORE_TYPE pt_regs___whole {
	__u64 orig_x0;
};

struct CORE_TYPE task_struct___arch {
	struct {
		struct {
			unsigned long sp;
		} CORE_TYPE cpu_context;
		struct {
			unsigned long tp_value;
		} CORE_TYPE uw;
	} CORE_TYPE thread;
};

struct CORE_TYPE mm_struct___arch {
	struct {
		struct {
			__s64 counter;
		} CORE_TYPE id;
	} CORE_TYPE context;
	int mm_lock_seq;
};

struct CORE_TYPE mm_struct___seqcount {
	struct {
		unsigned int sequence;
	} CORE_TYPE mm_lock_seq;
};

/* Is it in a 32-bit system call? Only a 32-bit program can be. */
#define task_in_compat_call(task) (BPF_CORE_READ(task, thread_info.flags) & TIF_32BIT_MASK)
/* Its kernel stack pointer when it last left a CPU. */
#define task_saved_sp(task) \
	BPF_CORE_READ((struct task_struct___arch *)(task), thread.cpu_context.sp)
/* As of then, too: a program sets its own without the kernel. */
#define task_thread_pointer(task) \
	BPF_CORE_READ((struct task_struct___arch *)(task), thread.uw.tp_value)
/* A number that no other address space has had: its ASID, and how often those have run out. */
#define mm_unique_id(mm) BPF_CORE_READ((struct mm_struct___arch *)(mm), context.id.counter)

/*
 * A number that changes at least whenever a page that was in use is unmapped. Writers of the
 * mappings are counted from 6.4; before that nothing is, and it must be new each time.
 */
static __always_inline __u64 mm_generation(const struct mm_struct *mm)
{
	const struct mm_struct___seqcount *newer = (void *)mm;
	const struct mm_struct___arch *older = (void *)mm;

	if (bpf_core_field_exists(newer->mm_lock_seq.sequence))
		return BPF_CORE_READ(newer, mm_lock_seq.sequence);
	if (bpf_core_field_exists(older->mm_lock_seq))
		return BPF_CORE_READ(older, mm_lock_seq);
	return bpf_ktime_get_ns();
}

/* Of a sample in the kernel. It may be signed, in bits that all the kernel's code has in common. */
static __always_inline __u64 sampled_link_register(const struct pt_regs *regs)
{
	const __u64 low = (1ULL << ADDRESS_BITS_MIN) - 1;

	return (regs->regs[30] & low) | (regs->pc & ~low);
}

/* `regs` are those of a probe on a kernel function's first instruction. */
static __always_inline void read_return_address(__u64 *addr, const struct pt_regs *regs)
{
	*addr = regs->regs[30];
}

/* Likewise for a user function. */
static __always_inline __u64 user_return_address(const struct pt_regs *regs)
{
	return regs->regs[30];
}

/*
 * Does a user function that began at `entry_sp`, and is now down to `sp`, keep that address? It may
 * lie anywhere in the frame, or in that of a signal, and be signed.
 */
static __always_inline bool user_frame_returns_to(__u64 entry_sp, __u64 sp, __u64 addr)
{
	for (int i = 1; i <= FRAME_WORDS_MAX && entry_sp - i * sizeof(__u64) >= sp; i++)
		if (!((user_word(entry_sp - i * sizeof(__u64)) ^ addr) << (64 - ADDRESS_BITS_MIN)))
			return true;
	return false;
}

static __always_inline void read_call_number(__u64 *number, const struct pt_regs *regs)
{
	__s32 narrow = -1;

	bpf_probe_read_kernel(&narrow, sizeof(narrow), &regs->syscallno);
	*number = narrow;
}

/* Where the current task keeps its user registers, for as long as it lives. */
static __always_inline __u64 user_regs_address(void)
{
	struct task_struct *task = current_task();

	/* Since commit dd6e10fbd9fb, 5.15. */
	if (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs))
		return address_of((void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	return (__u64)BPF_CORE_READ(task, stack) + KERNEL_STACK_BYTES -
	       bpf_core_type_size(struct pt_regs___whole);
}

static __always_inline __u64 saved_register(const __u64 *place)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), place);
	return value;
}

/* `regs` are of a thread of the current process. */
static __always_inline __u64 user_sp(__u64 regs)
{
	const struct pt_regs *saved = (void *)regs;

	return task_in_compat_call(current_task()) ?
		       (__u32)saved_register(&saved->regs[COMPAT_SP]) :
		       saved_register(&saved->sp);
}

/*
 * What lies just below `sp` while the handler of a signal that came there runs. There is no red
 * zone: the kernel is going to put a frame record there, or for 32-bit code nothing that we know.
 */
static __always_inline __u64 word_below_in_handler(__u64 regs, __u64 sp, bool has_begun)
{
	if (task_in_compat_call(current_task()))
		return 0;
	return has_begun ? user_word(sp - 8) : saved_register(&((struct pt_regs *)regs)->regs[30]);
}

static __always_inline bool current_is_in_exit_group(void)
{
	__u64 number = 0;

	read_call_number(&number, (void *)user_regs_address());
	return number == (task_in_compat_call(current_task()) ? 248 : 94);
}
