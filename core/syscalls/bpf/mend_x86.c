#include "core/syscalls/bpf/mend.h"

#include "core/base/clock.h"
#include "core/base/mem.h"
#include "core/base/procfs.h"
#include "core/base/text.h"
#include "core/syscalls/decode/layouts.h"
#include "core/syscalls/ptrace/x86_64.h"

#include <fcntl.h>
#include <linux/major.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define NO_TIMEOUT UINT64_MAX
#define CALL_INSTRUCTION_SIZE 2
/* The kernel moves no more than this in one call. */
#define TRANSFER_MAX 0x7ffff000

struct task_memory {
	struct mem mem;
	pid_t tid;
};

/* What is read here the kernel has just read too, so it is in memory. */
static ssize_t read_memory(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct iovec local = { buf, size }, remote = { (void *)addr, size };
	ssize_t got = process_vm_readv(container_of(mem, struct task_memory, mem)->tid, &local, 1,
				       &remote, 1, 0);

	return got > 0 ? got : -EFAULT;
}

/* 0 if it cannot be read. */
static uint64_t read_number(const struct sys_regs *call, uint64_t addr, size_t size)
{
	uint64_t value = 0;

	return mem_read(call->mem, addr, &value, size) ? 0 : value;
}

static unsigned long long *argument(struct user_regs_struct *regs, enum abi abi, unsigned int index)
{
	return (void *)((char *)regs + arch_argument_offset(abi, index));
}

/* The type of the call's descriptor, as in st_mode. Of devices only terminals count. */
static mode_t stream_type(const struct sys_regs *call)
{
	_cleanup_(freep) char *link = xasprintf("/proc/%d/fd/%d", call->tid, (int)call->args[0]);
	struct statx file;

	if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &file))
		return 0;
	if (S_ISCHR(file.stx_mode) && file.stx_rdev_major != TTY_MAJOR &&
	    file.stx_rdev_major != TTYAUX_MAJOR && file.stx_rdev_major != UNIX98_PTY_SLAVE_MAJOR)
		return 0;
	return file.stx_mode & S_IFMT;
}

static bool read_socket_option(const struct sys_regs *call, int name, void *value, socklen_t size)
{
	_cleanup_(closep) int process = -1, socket = -1;

	if (stream_type(call) != S_IFSOCK)
		return false;
	process = syscall(SYS_pidfd_open, procfs_process_of(call->tid), 0);
	socket = syscall(SYS_pidfd_getfd, process, (int)call->args[0], 0);
	return !getsockopt(socket, SOL_SOCKET, name, value, &size);
}

/* Waits */

static uint64_t to_ns(uint64_t seconds, uint64_t ns)
{
	return seconds < UINT32_MAX ? seconds * NS_PER_SEC + ns : NO_TIMEOUT;
}

/* The call's timeout in ns, and its result when that is over. */
static uint64_t find_timeout(const struct sys_regs *call, int64_t *result)
{
	static const struct {
		const char *name;
		unsigned int arg;
		enum {
			MILLISECONDS,
			TIMESPEC,
			TIMESPEC_64
		} form;
		int result;
	} waits[] = {
		{ "epoll_wait", 3, MILLISECONDS, 0 },
		{ "epoll_pwait", 3, MILLISECONDS, 0 },
		{ "epoll_pwait2", 3, TIMESPEC_64, 0 },
		{ "io_getevents", 4, TIMESPEC, 0 },
		{ "rt_sigtimedwait", 2, TIMESPEC, -EAGAIN },
		{ "rt_sigtimedwait_time64", 2, TIMESPEC_64, -EAGAIN },
		{ "semtimedop", 3, TIMESPEC, -EAGAIN },
		{ "semtimedop_time64", 3, TIMESPEC_64, -EAGAIN },
	};
	bool writes = sys_call_is(call->call, CALL_WRITES);
	struct timeval limit;

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		size_t size = waits[i].form == TIMESPEC ? abi_word(call->abi) : sizeof(uint64_t);
		uint64_t value = call->args[waits[i].arg];

		if (strcmp(call->call->name, waits[i].name))
			continue;
		*result = waits[i].result;
		if (waits[i].form == MILLISECONDS)
			return (int)value < 0 ? NO_TIMEOUT : (int)value * NS_PER_MS;
		if (!value)
			return NO_TIMEOUT;
		return to_ns(read_number(call, value, size),
			     read_number(call, value + size, sizeof(uint32_t)));
	}
	*result = -EAGAIN;
	if ((writes || sys_call_is(call->call, CALL_READS) ||
	     starts_with(call->call->name, "accept")) &&
	    read_socket_option(call, writes ? SO_SNDTIMEO : SO_RCVTIMEO, &limit, sizeof(limit)))
		return to_ns(limit.tv_sec, limit.tv_usec * NS_PER_US) ?: NO_TIMEOUT;
	return NO_TIMEOUT;
}

/*
 * With ERESTARTNOHAND the kernel makes the call again, unless a handler runs: then EINTR was right.
 * The timeout starts afresh each time, so a stream of signals must not keep it from ending.
 */
static void wait_again(const struct mend *mend)
{
	int64_t result;

	if (mend->waited < find_timeout(&mend->call, &result))
		result = -ERESTARTNOHAND;
	arch_set_result(mend->tid, result);
}

/* Transfers */

static bool is_socket_call(const struct sys_regs *call)
{
	return sys_call_is(call->call, CLASS_NETWORK);
}

static uint32_t message_flags(const struct sys_regs *call)
{
	if (!is_socket_call(call))
		return 0;
	return call->args[sys_call_is(call->call, CALL_MSGHDR) ? 2 : 3];
}

/* Would it have gone on to the last byte? */
static bool is_exhaustive(const struct sys_regs *call)
{
	const uint32_t plain = MSG_NOSIGNAL | MSG_MORE | MSG_WAITALL | MSG_CMSG_CLOEXEC;
	mode_t type;
	int kind;

	if (!sys_call_is(call->call, CALL_READS | CALL_WRITES) ||
	    sys_call_is(call->call, CALL_MMSGHDR) || message_flags(call) & ~plain)
		return false;
	if (sys_call_is(call->call, CALL_READS) ?
		    !(message_flags(call) & MSG_WAITALL) :
		    !is_socket_call(call) && !starts_with(call->call->name, "write"))
		return false;
	type = stream_type(call);
	if (type == S_IFSOCK)
		return read_socket_option(call, SO_TYPE, &kind, sizeof(kind)) &&
		       kind == SOCK_STREAM;
	return type == S_IFIFO || type == S_IFCHR;
}

/* The buffer, or the end of one, that follows the first `done` bytes. Empty if none does. */
static struct range_64 next_buffer(const struct sys_regs *call, uint64_t done)
{
	uint64_t vector = call->args[1], count = call->args[2];
	size_t word = abi_word(call->abi);

	if (!sys_call_is(call->call, CALL_IOVEC | CALL_MSGHDR))
		return (struct range_64){ vector + done, count - MIN(count, done) };
	if (sys_call_is(call->call, CALL_MSGHDR)) {
		count = read_number(call, vector + LAYOUT_OFFSET(call->abi, msghdr, msg_iovlen),
				    word);
		vector =
			read_number(call, vector + LAYOUT_OFFSET(call->abi, msghdr, msg_iov), word);
	}
	for (count = MIN(count, UIO_MAXIOV); count--; vector += 2 * word) {
		uint64_t size = read_number(call, vector + word, word);

		if (done < size)
			return (struct range_64){ read_number(call, vector, word) + done,
						  size - done };
		done -= size;
	}
	return (struct range_64){};
}

static uint64_t read_status(pid_t tid, const char *name)
{
	_cleanup_(strbuf_deinit) struct strbuf status = {};

	return procfs_status(tid, &status) ? strtoull(procfs_field(&status, name), NULL, 16) : 0;
}

/* Set the task to go back into the kernel for the next buffer. Returns false if there is none. */
static bool transfer_more(const struct mend *mend)
{
	const struct sys_regs *call = &mend->call;
	struct range_64 rest = next_buffer(call, mend->regs.rax);
	const char *name = !is_socket_call(call)		? "write" :
			   sys_call_is(call->call, CALL_WRITES) ? "sendto" :
								  "recvfrom";
	const uint64_t args[SYS_ARGS] = { call->args[0], rest.iov_base,
					  MIN(rest.iov_len, TRANSFER_MAX - mend->regs.rax),
					  message_flags(call) & ~MSG_CMSG_CLOEXEC };
	struct user_regs_struct regs = mend->regs;

	regs.rax = sys_call_by_name(call->abi, name)->index;
	/* A seccomp filter may kill for a call that the program never makes. */
	if (!args[2] ||
	    (regs.rax != call->nr && strcmp(name, "write") && read_status(mend->tid, "Seccomp")))
		return false;
	for (unsigned int i = 0; i < SYS_ARGS; i++)
		*argument(&regs, call->abi, i) = args[i];
	regs.orig_rax = -1;
	regs.rip -= CALL_INSTRUCTION_SIZE;
	return !ptrace(PTRACE_SETREGS, mend->tid, NULL, &regs);
}

/* A handler, or job control, would have ended the call as well. */
static bool signal_ends_call(pid_t tid, const siginfo_t *info)
{
	if (info->si_code >> 8 == PTRACE_EVENT_STOP)
		return info->si_signo != SIGTRAP;
	return read_status(tid, "SigCgt") >> (info->si_signo - 1) & 1;
}

/* Returns whether the transfer goes on. */
static bool follow_transfer(struct mend *mend, const siginfo_t *info,
			    const struct __ptrace_syscall_info *stop)
{
	int64_t moved = mend->call.abi == ABI_I386 ? (int32_t)stop->exit.rval : stop->exit.rval;

	if (stop->op == PTRACE_SYSCALL_INFO_NONE)
		return !signal_ends_call(mend->tid, info);
	if (stop->op == PTRACE_SYSCALL_INFO_ENTRY)
		return true;
	if (moved > 0)
		mend->regs.rax += moved;
	return (moved > 0 || moved == -ERESTARTSYS || moved == -EINTR) && transfer_more(mend);
}

/* At the first stop. Returns whether there is a transfer to follow. */
static bool begin(struct mend *mend, enum abi abi)
{
	struct sys_regs *call = &mend->call;

	if (ptrace(PTRACE_GETREGS, mend->tid, NULL, &mend->regs))
		return false;
	call->abi = abi;
	call->nr = mend->regs.orig_rax;
	call->tid = mend->tid;
	for (unsigned int i = 0; i < SYS_ARGS; i++)
		call->args[i] = *argument(&mend->regs, abi, i);
	sys_regs_resolve(call);
	call->ret = abi == ABI_I386 ? (int32_t)mend->regs.rax : (int64_t)mend->regs.rax;
	if (!call->call || !strcmp(call->call->name, "close"))
		return false;
	if (call->ret == -EINTR)
		wait_again(mend);
	return call->ret > 0 && is_exhaustive(call) && transfer_more(mend) &&
	       !ptrace(PTRACE_SETOPTIONS, mend->tid, NULL, PTRACE_O_TRACESYSGOOD);
}

bool mend_step(struct mend *mend)
{
	struct task_memory memory = { { read_memory }, mend->tid };
	struct __ptrace_syscall_info stop = {};
	siginfo_t info = {};
	bool has_signal;

	ptrace(PTRACE_GETSIGINFO, mend->tid, NULL, &info);
	ptrace(PTRACE_GET_SYSCALL_INFO, mend->tid, sizeof(stop), &stop);
	mend->call.mem = &memory.mem;
	if (!TAKE(mend->transfers, true) && !begin(mend, arch_abi(stop.arch)))
		return true;
	if (!follow_transfer(mend, &info, &stop)) {
		ptrace(PTRACE_SETREGS, mend->tid, NULL, &mend->regs);
		return true;
	}
	has_signal = stop.op == PTRACE_SYSCALL_INFO_NONE && info.si_code >> 8 != PTRACE_EVENT_STOP;
	ptrace(PTRACE_SYSCALL, mend->tid, NULL, has_signal ? (long)info.si_signo : 0);
	return false;
}
