/* Where x86-64 and i386 keep a call's number, arguments and result. */
#pragma once

#include "bpf/syscalls_task.bpf.h"

#define TS_COMPAT 0x2
#define USER32_CS 0x23

/* Of this call, not of the program: 64-bit code may use int $0x80. */
static __always_inline bool call_is_i386(struct task_struct *task)
{
	return more(task)->thread_info.status & TS_COMPAT;
}

static __always_inline bool code_is_i386(const struct pt_regs *regs)
{
	return (__u16)regs->cs == USER32_CS;
}

/* At an exit this is -1 after a return from a signal, and execve's after any exec. */
static __always_inline int call_number(const struct pt_regs *regs)
{
	return regs->orig_rax;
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
