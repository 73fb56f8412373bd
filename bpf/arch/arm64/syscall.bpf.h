/* Where arm64 keeps a call's number, arguments and result. */
#pragma once

#include "bpf/arch/arm64/task.bpf.h"

#define PSTATE_AARCH32 0x10

/* At the exit of an exec, this is already true of the new program. */
static __always_inline bool call_is_compat(struct task_struct *task)
{
	return task->thread_info.flags & TIF_32BIT_MASK;
}

static __always_inline bool other_call_is_compat(struct task_struct *task)
{
	return task_in_compat_call(task);
}

/* `regs` may be any task's. Returns whether it runs 32-bit code. */
static __always_inline bool read_user_ip(__u64 *ip, const struct pt_regs *regs)
{
	__u8 mode;

	bpf_probe_read_kernel(&mode, sizeof(mode), &regs->pstate);
	bpf_probe_read_kernel(ip, sizeof(*ip), &regs->pc);
	return mode & PSTATE_AARCH32;
}

/* At an exit this is -1 after a return from a signal, and the call's own after an exec. */
static __always_inline int call_number(const struct pt_regs *regs)
{
	return regs->syscallno;
}

/* The kernel forgets the number as it turns to a signal, but the program's own copy remains. */
static __always_inline int last_call_number(const struct pt_regs *regs)
{
	int number = regs->syscallno, copy = regs->regs[8];

	return number == -1 ? copy : number;
}

static __always_inline long call_result(const struct pt_regs *regs)
{
	return regs->regs[0];
}

/* The result takes the first argument's place, so one that equals it is not noticed. */
static __always_inline bool call_has_returned(const struct pt_regs *regs)
{
	return regs->syscallno == -1 || regs->regs[0] != regs->orig_x0;
}

/* No call stands for others. */
static __always_inline __u16 call_selector(const struct pt_regs *regs)
{
	return 0;
}

static __always_inline void call_arguments(__u64 *args, const struct pt_regs *regs, bool compat)
{
	args[0] = regs->orig_x0;
	args[1] = regs->regs[1];
	args[2] = regs->regs[2];
	args[3] = regs->regs[3];
	args[4] = regs->regs[4];
	args[5] = regs->regs[5];
	args[6] = regs->sp;
}

static __always_inline __u64 user_ip(const struct pt_regs *regs)
{
	return regs->pc;
}

/* Whatever its tag. */
static __always_inline bool address_is_users(__u64 address)
{
	return !(address >> 55 & 1);
}
