#include "core/syscalls/ptrace/x86_64.h"

#include "core/syscalls/decode/codes.h"

#include <errno.h>
#include <linux/audit.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#define REGISTER(name) offsetof(struct user_regs_struct, name)

uint32_t arch_of_abi(enum abi abi)
{
	return abi == ABI_I386 ? AUDIT_ARCH_I386 : AUDIT_ARCH_X86_64;
}

enum abi arch_abi(uint32_t arch)
{
	return arch == AUDIT_ARCH_I386 ? ABI_I386 : ABI_X86_64;
}

void arch_set_number(pid_t tid, int64_t nr)
{
	ptrace(PTRACE_POKEUSER, tid, REGISTER(orig_rax), nr);
}

void arch_set_result(pid_t tid, int64_t result)
{
	ptrace(PTRACE_POKEUSER, tid, REGISTER(rax), result);
}

uint64_t arch_swap_argument(pid_t tid, enum abi abi, unsigned int index, uint64_t value)
{
	static const size_t offsets[ABI_COUNT][6] = {
		[ABI_X86_64] = { REGISTER(rdi), REGISTER(rsi), REGISTER(rdx), REGISTER(r10),
				 REGISTER(r8), REGISTER(r9) },
		[ABI_I386] = { REGISTER(rbx), REGISTER(rcx), REGISTER(rdx), REGISTER(rsi),
			       REGISTER(rdi), REGISTER(rbp) },
	};
	uint64_t former = ptrace(PTRACE_PEEKUSER, tid, offsets[abi][index], NULL);

	ptrace(PTRACE_POKEUSER, tid, offsets[abi][index], value);
	return former;
}

static bool waits_for_ever(const struct user_regs_struct *regs)
{
	switch (regs->orig_rax) {
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int)regs->r10 < 0;
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
		return !regs->r10;
	case SYS_rt_sigtimedwait:
		return !regs->rdx;
	case SYS_semop:
		return true;
	default:
		return false;
	}
}

static bool read_registers(pid_t tid, struct user_regs_struct *regs, enum abi *abi)
{
	struct __ptrace_syscall_info info;

	if (ptrace(PTRACE_GETREGS, tid, NULL, regs) ||
	    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info) <= 0)
		return false;
	*abi = arch_abi(info.arch);
	return true;
}

const struct sys_call *arch_interrupted_call(pid_t tid)
{
	struct user_regs_struct regs;
	enum abi abi;

	if (!read_registers(tid, &regs, &abi) || (int32_t)regs.rax != -ERESTART_RESTARTBLOCK)
		return NULL;
	return sys_call_by_number(abi, regs.orig_rax);
}

void arch_hide_interruption(pid_t tid)
{
	struct user_regs_struct regs;
	enum abi abi;

	/* With this code the kernel restarts, unless a signal handler runs: then it is EINTR. */
	if (read_registers(tid, &regs, &abi) && abi == ABI_X86_64 && (int64_t)regs.rax == -EINTR &&
	    waits_for_ever(&regs))
		arch_set_result(tid, -ERESTARTNOHAND);
}

bool arch_can_restart(pid_t tid)
{
	struct user_regs_struct regs;
	const struct sys_call *call;
	enum abi abi;

	if (!read_registers(tid, &regs, &abi) ||
	    (abi == ABI_I386 ? (int32_t)regs.rax : (int64_t)regs.rax) != -EINTR)
		return false;
	call = sys_call_by_number(abi, regs.orig_rax);
	return call && !sys_call_is(call, CALL_NO_RESTART);
}
