/* x86's part of table/families/ptrace.c. */
#pragma once

#include "cmd/syscalls/decode/schema.h"
#include "cmd/syscalls/x86_64/uapi.h"

#include <sys/user.h>

/* NT_PRSTATUS and NT_FPREGSET, and the size of the larger. */
extern const struct type ptrace_registers[ABI_COUNT], ptrace_fp_registers[ABI_COUNT];
#define REGISTER_SET_MAX sizeof(struct uapi_user_fpregs_struct)

/* The address of PTRACE_PEEKUSER. */
void show_user_offset(struct decoder *d, uint64_t offset);

#define ARCH_REQUEST_NAMES                                                                  \
	N(PTRACE_GETREGS), N(PTRACE_SETREGS), N(PTRACE_GETFPREGS), N(PTRACE_SETFPREGS),     \
		N(PTRACE_GETFPXREGS), N(PTRACE_SETFPXREGS), N(PTRACE_OLDSETOPTIONS),        \
		N(PTRACE_GET_THREAD_AREA), N(PTRACE_SET_THREAD_AREA), N(PTRACE_ARCH_PRCTL), \
		N(PTRACE_SINGLEBLOCK)

#define REGISTERS(request, pointer, table, abi)                                      \
	(request, PARAMS((pid, t_tid), (addr, t_none), (data, pointer(table[abi]))), \
	 .abis = 1 << (abi))
#define REGISTER_REQUESTS(abi)                                              \
	REGISTERS(PTRACE_GETREGS, OUT, ptrace_registers, abi),              \
		REGISTERS(PTRACE_SETREGS, IN, ptrace_registers, abi),       \
		REGISTERS(PTRACE_GETFPREGS, OUT, ptrace_fp_registers, abi), \
		REGISTERS(PTRACE_SETFPREGS, IN, ptrace_fp_registers, abi)
#define ARCH_REQUEST_CASES                                            \
	REGISTER_REQUESTS(ABI_NATIVE), REGISTER_REQUESTS(ABI_COMPAT), \
		(PTRACE_SINGLEBLOCK, t_resume), (PTRACE_OLDSETOPTIONS, t_options),
