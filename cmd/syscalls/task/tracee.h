/* A stopped task's registers. Each function fails only if the task has been killed meanwhile. */
#pragma once

#include "cmd/syscalls/decode/decode.h"

#include <sys/types.h>

struct user_thread;

struct signals {
	uint64_t pending; /* and not blocked */
	uint64_t ignored;
};

struct signals signals_of(pid_t tid);

/* In the stop of PTRACE_INTERRUPT: the call that will go on as restart_syscall, or NULL. */
const struct sys_call *tracee_interrupted_call(pid_t tid);
/* Has its call failed with EINTR, and may arch_restart_call() have it made again? */
bool tracee_read_restartable(pid_t tid, struct sys_regs *call);

static inline bool tracee_can_restart(pid_t tid)
{
	return tracee_read_restartable(tid, &(struct sys_regs){});
}

/* For a task that is not stopped. */
bool tracee_sleeps_in_call(pid_t tid);

/* ARCH/tracee.c has the rest. */

/* Fill in `nr`, `args` and `ret` of the task's last call, given its `tid` and `abi`. */
bool arch_read_call(struct sys_regs *call, bool at_exit);
/* For a stop that may have come at any moment. It may be wrong either way. */
bool arch_seems_back_from_handler(pid_t tid);
/* At entry. A number of -1 makes the kernel skip the call. */
void arch_set_number(pid_t tid, int64_t nr);
/* At exit. */
void arch_set_result(pid_t tid, int64_t result);
/* In any stop after a call has failed: have it made again, unless a signal's handler runs first. */
void arch_restart_call(pid_t tid);
/* In the stop for a signal that has come since, and is not ignored: let the call fail after all. */
void arch_cancel_restart(pid_t tid);
/* Returns the register's former value, all 64 bits of it. */
uint64_t arch_swap_argument(pid_t tid, enum abi abi, unsigned int index, uint64_t value);
/* For a task that is not stopped, but sleeps in a call that will return to `ip`. */
bool arch_sleeping_abi(pid_t tid, uint64_t ip, enum abi *abi);
/* In the kernel's own layout, for a 32-bit task too. */
bool arch_read_thread(pid_t tid, struct user_thread *thread);
