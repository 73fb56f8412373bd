#include "cmd/syscalls/task/tracee.h"

#include "cmd/syscalls/decode/codes.h"
#include "core/base/macro.h"
#include "core/base/mem.h"

#include <errno.h>
#include <linux/audit.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#define REGISTER(name) offsetof(struct user_regs_struct, name)

static const size_t arguments[ABI_COUNT][6] = {
	[ABI_X86_64] = { REGISTER(rdi), REGISTER(rsi), REGISTER(rdx), REGISTER(r10), REGISTER(r8),
			 REGISTER(r9) },
	[ABI_I386] = { REGISTER(rbx), REGISTER(rcx), REGISTER(rdx), REGISTER(rsi), REGISTER(rdi),
		       REGISTER(rbp) },
};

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
	uint64_t former = ptrace(PTRACE_PEEKUSER, tid, arguments[abi][index], NULL);

	ptrace(PTRACE_POKEUSER, tid, arguments[abi][index], value);
	return former;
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

static ssize_t read_nothing(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	return -ENODATA;
}

bool arch_read_restartable(pid_t tid, struct sys_regs *call)
{
	static struct mem no_memory = { read_nothing };
	struct user_regs_struct regs;
	enum abi abi;

	if (!read_registers(tid, &regs, &abi) ||
	    (abi == ABI_I386 ? (int32_t)regs.rax : (int64_t)regs.rax) != -EINTR)
		return false;
	*call = (struct sys_regs){ .tid = tid, .abi = abi, .nr = regs.orig_rax, .mem = &no_memory };
	for (size_t i = 0; i < ARRAY_SIZE(arguments[abi]); i++)
		memcpy(&call->args[i], (char *)&regs + arguments[abi][i], sizeof(call->args[i]));
	sys_regs_resolve(call);
	return call->call && !sys_call_is(call->call, CALL_NO_RESTART);
}
