/* The registers of arm64, as the ptrace call reads and writes them. */
#include "cmd/syscalls/arm64/ptrace.h"

#include "cmd/syscalls/table/families/families.h"

const struct type ptrace_registers[ABI_COUNT] = {
	STRUCT(struct uapi_user_pt_regs, (regs, t_reserved64), (sp, t_hex), (pc, t_hex),
	       (pstate, t_hex)),
};

/* As in strace, only their address is shown. */
const struct type ptrace_fp_registers[ABI_COUNT] = {};
