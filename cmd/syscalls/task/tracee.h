/* A stopped task's registers. Each function fails only if the task has been killed meanwhile. */
#pragma once

#include "cmd/syscalls/decode/decode.h"

#include <stdbool.h>
#include <sys/types.h>

/* The AUDIT_ARCH_ value by which ptrace and seccomp name an ABI, and back. */
uint32_t arch_of_abi(enum abi abi);
enum abi arch_abi(uint32_t arch);

/* At entry. A number of -1 makes the kernel skip the call. */
void arch_set_number(pid_t tid, int64_t nr);
/* At exit. */
void arch_set_result(pid_t tid, int64_t result);
/* Returns the register's former value, all 64 bits of it. */
uint64_t arch_swap_argument(pid_t tid, enum abi abi, unsigned int index, uint64_t value);

/* In the stop of PTRACE_INTERRUPT: the call that will go on as restart_syscall, or NULL. */
const struct sys_call *arch_interrupted_call(pid_t tid);
/* Has its call failed with EINTR, and would a result of ERESTARTNOHAND have it made again? */
bool arch_read_restartable(pid_t tid, struct sys_regs *call);

static inline bool arch_can_restart(pid_t tid)
{
	return arch_read_restartable(tid, &(struct sys_regs){});
}
