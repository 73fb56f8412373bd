/* The structures that only x86 has, or lays out so, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_user_regs_struct {
	uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi, orig_rax,
		rip, cs, eflags, rsp, ss, fs_base, gs_base, ds, es, fs, gs;
};

struct uapi_user_fpregs_struct {
	uint16_t cwd, swd, ftw, fop;
	uint64_t rip, rdp;
	uint32_t mxcsr, mxcr_mask, st_space[32], xmm_space[64], padding[24];
};

struct uapi_user {
	struct uapi_user_regs_struct regs;
	int32_t u_fpvalid;
	struct uapi_user_fpregs_struct i387;
	uint64_t u_tsize, u_dsize, u_ssize, start_code, start_stack;
	int64_t signal;
	int32_t reserved;
	union {
		uint64_t u_ar0, __u_ar0_word;
	};
	union {
		uint64_t u_fpstate, __u_fpstate_word;
	};
	uint64_t magic;
	char u_comm[32];
	uint64_t u_debugreg[8];
};

struct uapi_user_desc {
	uint32_t entry_number, base_addr, limit, seg_32bit : 1, contents : 2, read_exec_only : 1,
		limit_in_pages : 1, seg_not_present : 1, useable : 1, lm : 1;
};

struct uapi_kvm_regs {
	uint64_t rax, rbx, rcx, rdx, rsi, rdi, rsp, rbp, r8, r9, r10, r11, r12, r13, r14, r15, rip,
		rflags;
};

struct uapi_kvm_segment {
	uint64_t base;
	uint32_t limit;
	uint16_t selector;
	uint8_t type, present, dpl, db, s, l, g, avl, unusable, padding;
};

struct uapi_kvm_dtable {
	uint64_t base;
	uint16_t limit, padding[3];
};

struct uapi_kvm_sregs {
	struct uapi_kvm_segment cs, ds, es, fs, gs, ss, tr, ldt;
	struct uapi_kvm_dtable gdt, idt;
	uint64_t cr0, cr2, cr3, cr4, cr8, efer, apic_base, interrupt_bitmap[4];
};

struct uapi_kvm_cpuid_entry2 {
	uint32_t function, index, flags, eax, ebx, ecx, edx, padding[3];
};

struct uapi_kvm_cpuid2 {
	uint32_t nent, padding;
};

struct uapi_kvm_msr_entry {
	uint32_t index, reserved;
	uint64_t data;
};

struct uapi_kvm_msrs {
	uint32_t nmsrs, pad;
};
