#include "cmd/syscalls/task/tracee.h"

#include "core/base/mem.h"
#include "core/base/names.h"
#include "core/os/procfs.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>

#define IGNORED_BY_DEFAULT \
	(signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH))

static uint64_t status_set(struct strbuf *status, const char *name)
{
	return strtoull(procfs_field(status, name), NULL, 16);
}

struct signals signals_of(pid_t tid)
{
	_cleanup_(strbuf_deinit) struct strbuf status = {};

	if (!procfs_finds_tasks() || !procfs_status(tid, &status))
		return (struct signals){};
	return (struct signals){
		.pending = (status_set(&status, "SigPnd") | status_set(&status, "ShdPnd")) &
			   ~status_set(&status, "SigBlk"),
		.ignored = status_set(&status, "SigIgn") |
			   (IGNORED_BY_DEFAULT & ~status_set(&status, "SigCgt")),
	};
}

static ssize_t read_nothing(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	return -ENODATA;
}

static bool has_failed_with(pid_t tid, int error, struct sys_regs *call)
{
	static struct mem no_memory = { read_nothing };
	struct __ptrace_syscall_info info;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info) <= 0 ||
	    info.op == PTRACE_SYSCALL_INFO_ENTRY || info.op == PTRACE_SYSCALL_INFO_SECCOMP)
		return false;
	*call = (struct sys_regs){ abi_of_audit_arch(info.arch), .tid = tid, .mem = &no_memory };
	return arch_read_call(call, info.op == PTRACE_SYSCALL_INFO_EXIT) &&
	       sys_regs_error(call) == error;
}

const struct sys_call *tracee_interrupted_call(pid_t tid)
{
	struct sys_regs call;

	if (!has_failed_with(tid, ERESTART_RESTARTBLOCK, &call))
		return NULL;
	return sys_call_by_number(call.abi, call.nr);
}

bool tracee_read_restartable(pid_t tid, struct sys_regs *call)
{
	if (!has_failed_with(tid, EINTR, call))
		return false;
	sys_regs_resolve(call);
	return call->call && !sys_call_is(call->call, CALL_NO_RESTART);
}

bool tracee_sleeps_in_call(pid_t tid)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	return procfs_finds_tasks() && !procfs_read(tid, "syscall", &text) &&
	       isdigit(*strbuf_str(&text));
}
