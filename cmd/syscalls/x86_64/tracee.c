#include "cmd/syscalls/task/tracee.h"

#include "cmd/syscalls/decode/codes.h"
#include "cmd/syscalls/task/resident.h"
#include "symbols/unwind/unwinder.h"

#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#define REGISTER(name) offsetof(struct user_regs_struct, name)

static const size_t arguments[ABI_COUNT][6] = {
	[ABI_NATIVE] = { REGISTER(rdi), REGISTER(rsi), REGISTER(rdx), REGISTER(r10), REGISTER(r8),
			 REGISTER(r9) },
	[ABI_COMPAT] = { REGISTER(rbx), REGISTER(rcx), REGISTER(rdx), REGISTER(rsi), REGISTER(rdi),
			 REGISTER(rbp) },
};

void arch_set_number(pid_t tid, int64_t nr)
{
	ptrace(PTRACE_POKEUSER, tid, REGISTER(orig_rax), nr);
}

void arch_set_result(pid_t tid, int64_t result)
{
	ptrace(PTRACE_POKEUSER, tid, REGISTER(rax), result);
}

void arch_restart_call(pid_t tid)
{
	arch_set_result(tid, -ERESTARTNOHAND);
}

/* The kernel decides after the stop, and sees to this itself. */
void arch_cancel_restart(pid_t tid)
{
}

uint64_t arch_swap_argument(pid_t tid, enum abi abi, unsigned int index, uint64_t value)
{
	uint64_t former = ptrace(PTRACE_PEEKUSER, tid, arguments[abi][index], NULL);

	ptrace(PTRACE_POKEUSER, tid, arguments[abi][index], value);
	return former;
}

/* It has the number -1 then. */
bool arch_seems_back_from_handler(pid_t tid)
{
	return false;
}

bool arch_read_call(struct sys_regs *call, bool at_exit)
{
	struct user_regs_struct regs;

	if (ptrace(PTRACE_GETREGS, call->tid, NULL, &regs))
		return false;
	call->nr = regs.orig_rax;
	call->ret = regs.rax;
	for (size_t i = 0; i < SYS_ARGS; i++)
		memcpy(&call->args[i], (char *)&regs + arguments[call->abi][i], sizeof(uint64_t));
	return true;
}

/* PTRACE_GETREGSET would give a 32-bit task's in the layout of i386. */
bool arch_read_thread(pid_t tid, struct user_thread *thread)
{
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &all))
		return false;
	memcpy(&thread->regs, &all, sizeof(thread->regs));
	thread->pointer = all.fs_base;
	return true;
}

/* A call returns to just after its instruction, and every i386 call to an int $0x80. */
bool arch_sleeping_abi(pid_t tid, uint64_t ip, enum abi *abi)
{
	char code[2];

	if (resident_read(tid, ip - sizeof(code), code, sizeof(code)) != sizeof(code))
		return false;
	*abi = memcmp(code, "\xcd\x80", sizeof(code)) ? ABI_NATIVE : ABI_COMPAT;
	return true;
}
