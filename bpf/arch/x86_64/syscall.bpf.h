/* Where x86-64 and i386 keep a call's number, arguments and result. */
#pragma once

#include "bpf/arch/x86_64/task.bpf.h"

#define USER32_CS 0x23

/* Of this call, not of the program: 64-bit code may use int $0x80. */
static __always_inline bool call_is_compat(struct task_struct *task)
{
	return ((struct task_struct___arch *)task)->thread_info.status & TS_COMPAT;
}

static __always_inline bool other_call_is_compat(struct task_struct *task)
{
	return task_in_compat_call(task);
}

/* `regs` may be any task's. Returns whether it runs 32-bit code. */
static __always_inline bool read_user_ip(__u64 *ip, const struct pt_regs *regs)
{
	__u16 segment;

	bpf_probe_read_kernel(&segment, sizeof(segment), &regs->cs);
	bpf_probe_read_kernel(ip, sizeof(*ip), &regs->rip);
	return segment == USER32_CS;
}

/* At an exit this is -1 after a return from a signal, and execve's after any exec. */
static __always_inline int call_number(const struct pt_regs *regs)
{
	return regs->orig_rax;
}

/* Of a task that is ending. */
static __always_inline int last_call_number(const struct pt_regs *regs)
{
	return call_number(regs);
}

static __always_inline long call_result(const struct pt_regs *regs)
{
	return regs->rax;
}

/* ENOSYS stands in the result's place until there is one. */
static __always_inline bool call_has_returned(const struct pt_regs *regs)
{
	return call_result(regs) != -ENOSYS;
}

/* What chooses the call inside socketcall or ipc. */
static __always_inline __u16 call_selector(const struct pt_regs *regs)
{
	return regs->rbx;
}

static __always_inline void call_arguments(__u64 *args, const struct pt_regs *regs, bool i386)
{
	if (i386) {
		args[0] = (__u32)regs->rbx;
		args[1] = (__u32)regs->rcx;
		args[2] = (__u32)regs->rdx;
		args[3] = (__u32)regs->rsi;
		args[4] = (__u32)regs->rdi;
		args[5] = (__u32)regs->rbp;
		args[6] = (__u32)regs->rsp;
		/* Merging the two branches' loads would give the verifier a variable offset. */
		barrier();
	} else {
		args[0] = regs->rdi;
		args[1] = regs->rsi;
		args[2] = regs->rdx;
		args[3] = regs->r10;
		args[4] = regs->r8;
		args[5] = regs->r9;
		args[6] = regs->rsp;
	}
}

static __always_inline __u64 user_ip(const struct pt_regs *regs)
{
	return regs->rip;
}

static __always_inline bool address_is_users(__u64 address)
{
	return address < 1ULL << 56;
}
