/* arm64's part of table/families/ptrace.c. */
#pragma once

#include "cmd/syscalls/arm64/uapi.h"
#include "cmd/syscalls/decode/schema.h"

/* NT_PRSTATUS and NT_FPREGSET, and the size of the larger. */
extern const struct type ptrace_registers[ABI_COUNT], ptrace_fp_registers[ABI_COUNT];
#define REGISTER_SET_MAX sizeof(struct uapi_user_pt_regs)

/* The address of PTRACE_PEEKUSER, which has no user area to read here. */
#define show_user_offset put_addr

#define ARCH_REQUEST_NAMES N(PTRACE_PEEKMTETAGS), N(PTRACE_POKEMTETAGS)
#define ARCH_REQUEST_CASES
