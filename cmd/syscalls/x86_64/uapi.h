/* The structures of ptrace() on x86-64, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_ptrace_peeksiginfo_args {
	uint64_t off;
	uint32_t flags;
	int32_t nr;
};

struct uapi_ptrace_syscall_info {
	uint8_t op, pad[3];
	uint32_t arch;
	uint64_t instruction_pointer, stack_pointer;
	union {
		struct {
			uint64_t nr, args[6];
		} entry;
		struct {
			int64_t rval;
			uint8_t is_error;
		} exit;
		struct {
			uint64_t nr, args[6];
			uint32_t ret_data;
		} seccomp;
	};
};

struct uapi_seccomp_metadata {
	uint64_t filter_off, flags;
};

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
