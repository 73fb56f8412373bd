/*
 * A stop shows less here than on x86. The result replaces the first argument, whose saved copy is
 * in no register set. And before the stop for a signal or for PTRACE_INTERRUPT, the kernel has
 * forgotten the call's number, and has already moved back to the svc if it means to restart it.
 */
#include "cmd/syscalls/task/tracee.h"

#include "cmd/syscalls/decode/codes.h"
#include "cmd/syscalls/task/resident.h"
#include "core/arch/arm64/a64.h"
#include "symbols/unwind/unwinder.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define NUMBER_REGISTER 8
#define NO_CALL (-1)

static bool read_set(pid_t tid, int set, void *data, size_t size)
{
	struct iovec vector = { data, size };

	/* A 32-bit task's registers are fewer. */
	return !ptrace(PTRACE_GETREGSET, tid, set, &vector) && vector.iov_len == size;
}

static void write_set(pid_t tid, int set, void *data, size_t size)
{
	ptrace(PTRACE_SETREGSET, tid, set, &(struct iovec){ data, size });
}

static bool read_regs(pid_t tid, struct kregs *regs)
{
	return read_set(tid, NT_PRSTATUS, regs, sizeof(*regs));
}

/* In a syscall stop x7 says which kind it is. The kernel puts the real one back by itself. */
static void write_regs(pid_t tid, struct kregs *regs)
{
	write_set(tid, NT_PRSTATUS, regs, sizeof(*regs));
}

static int read_number(pid_t tid)
{
	int number = NO_CALL;

	read_set(tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number));
	return number;
}

static bool is_svc(pid_t tid, uint64_t addr)
{
	uint32_t insn;

	return resident_read(tid, addr, &insn, sizeof(insn)) == sizeof(insn) &&
	       a64_flow(insn) == A64_SYSCALL;
}

uint64_t arch_swap_argument(pid_t tid, enum abi abi, unsigned int index, uint64_t value)
{
	struct kregs regs;

	if (!read_regs(tid, &regs))
		return 0;
	value = TAKE(regs.regs[index], value);
	write_regs(tid, &regs);
	return value;
}

void arch_set_result(pid_t tid, int64_t result)
{
	struct kregs regs;

	/* Only the first register, which in a 32-bit task is half as wide. */
	write_set(tid, NT_PRSTATUS, &result,
		  read_regs(tid, &regs) ? sizeof(result) : sizeof(int32_t));
}

void arch_set_number(pid_t tid, int64_t nr)
{
	write_set(tid, NT_ARM_SYSTEM_CALL, &(int){ nr }, sizeof(int));
	/* A call that is skipped would return its first argument. */
	if (nr == NO_CALL)
		arch_set_result(tid, -ENOSYS);
}

/* By the frame record that the kernel pushed for it, unless that was on an alternate stack. */
bool arch_seems_back_from_handler(pid_t tid)
{
	struct kregs regs;
	uint64_t record[2];

	return read_regs(tid, &regs) &&
	       resident_read(tid, regs.sp - sizeof(record), record, sizeof(record)) ==
		       sizeof(record) &&
	       record[0] == regs.regs[A64_FP] && record[1] == regs.regs[A64_LR];
}

/* `args[0]` is not to be had. Of the codes that restart a call, the one that matters is given. */
bool arch_read_call(struct sys_regs *call, bool at_exit)
{
	struct kregs regs;

	if (!read_regs(call->tid, &regs))
		return false;
	call->nr = read_number(call->tid);
	call->ret = regs.regs[0];
	for (size_t i = 1; i < SYS_ARGS; i++)
		call->args[i] = regs.regs[i];
	if (call->nr != (uint64_t)NO_CALL || at_exit)
		return true;
	call->nr = (int)regs.regs[NUMBER_REGISTER];
	if (call->ret == -EINTR)
		return is_svc(call->tid, regs.ip - A64_SIZE);
	call->ret = -ERESTART_RESTARTBLOCK;
	return is_svc(call->tid, regs.ip);
}

/* The kernel gives the saved copy only for a stop whose siginfo says that it is in a call. */
static bool read_first_argument(pid_t tid, unsigned long *argument)
{
	const siginfo_t in_call = { .si_signo = SIGTRAP,
				    .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8 };
	struct __ptrace_syscall_info info = {};
	siginfo_t actual;

	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &actual) ||
	    ptrace(PTRACE_SETSIGINFO, tid, NULL, &in_call))
		return false;
	ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info);
	ptrace(PTRACE_SETSIGINFO, tid, NULL, &actual);
	*argument = info.seccomp.args[0];
	return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

void arch_restart_call(pid_t tid)
{
	struct signals signals;
	struct kregs regs;

	if (read_number(tid) != NO_CALL) {
		arch_set_result(tid, -ERESTARTNOHAND);
		return;
	}
	/* It is too late to ask the kernel, which would then also let a handler fail the call. */
	signals = signals_of(tid);
	if (signals.pending & ~signals.ignored || !read_regs(tid, &regs) ||
	    !read_first_argument(tid, &regs.regs[0]))
		return;
	regs.ip -= A64_SIZE;
	write_regs(tid, &regs);
}

void arch_cancel_restart(pid_t tid)
{
	struct kregs regs;

	if (!read_regs(tid, &regs) || !is_svc(tid, regs.ip))
		return;
	regs.regs[0] = -EINTR;
	regs.ip += A64_SIZE;
	write_regs(tid, &regs);
}

bool arch_read_thread(pid_t tid, struct user_thread *thread)
{
	return read_regs(tid, &thread->regs) &&
	       read_set(tid, NT_ARM_TLS, &thread->pointer, sizeof(thread->pointer));
}

/* Only a native call is told. */
bool arch_sleeping_abi(pid_t tid, uint64_t ip, enum abi *abi)
{
	*abi = ABI_NATIVE;
	return is_svc(tid, ip - A64_SIZE);
}
