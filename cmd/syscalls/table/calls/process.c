/* Making processes, running programs, and waiting for their ends. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/kcmp.h>
#include <linux/sched.h>
#include <linux/wait.h>

#define CLONE_FLAGS                                                                                \
	N(CLONE_VM), N(CLONE_FS), N(CLONE_FILES), N(CLONE_SIGHAND), N(CLONE_PIDFD),                \
		N(CLONE_PTRACE), N(CLONE_VFORK), N(CLONE_PARENT), N(CLONE_THREAD), N(CLONE_NEWNS), \
		N(CLONE_SYSVSEM), N(CLONE_SETTLS), N(CLONE_PARENT_SETTID),                         \
		N(CLONE_CHILD_CLEARTID), N(CLONE_UNTRACED), N(CLONE_CHILD_SETTID),                 \
		N(CLONE_NEWCGROUP), N(CLONE_NEWUTS), N(CLONE_NEWIPC), N(CLONE_NEWUSER),            \
		N(CLONE_NEWPID), N(CLONE_NEWNET), N(CLONE_IO)

static const struct names clone_flags = NAMES("CLONE_???", CLONE_FLAGS);
static const struct names clone3_flags =
	NAMES("CLONE_???", CLONE_FLAGS, N(CLONE_NEWTIME), N(CLONE_CLEAR_SIGHAND),
	      N(CLONE_INTO_CGROUP), V(CLONE_AUTOREAP, 0x400000000), V(CLONE_NNP, 0x800000000),
	      V(CLONE_PIDFD_AUTOKILL, 0x1000000000), V(CLONE_EMPTY_MNTNS, 0x2000000000));
static const struct names unshare_flags =
	NAMES("CLONE_???", N(CLONE_NEWTIME), N(CLONE_VM), N(CLONE_FS), N(CLONE_FILES),
	      N(CLONE_SIGHAND), N(CLONE_THREAD), N(CLONE_NEWNS), N(CLONE_SYSVSEM),
	      N(CLONE_NEWCGROUP), N(CLONE_NEWUTS), N(CLONE_NEWIPC), N(CLONE_NEWUSER),
	      N(CLONE_NEWPID), N(CLONE_NEWNET), V(UNSHARE_EMPTY_MNTNS, 0x100000));

const struct type t_clone_namespaces = FLAGS(
	NAMES("CLONE_NEW???", N(CLONE_NEWTIME), N(CLONE_NEWNS), N(CLONE_NEWCGROUP), N(CLONE_NEWUTS),
	      N(CLONE_NEWIPC), N(CLONE_NEWUSER), N(CLONE_NEWPID), N(CLONE_NEWNET)));

static void show_clone_flags(struct decoder *d, uint64_t flags)
{
	put_open(d, GROUP_FLAGS);
	if (flags & ~CSIGNAL || !flags)
		put_flags(d, &clone_flags, flags & ~CSIGNAL);
	if (flags & CSIGNAL)
		put_signal(d, flags & CSIGNAL);
	put_close(d);
}

#define IF_CLONE(bits, ...) \
	TYPE(CASES(ARG(0), __VA_ARGS__, (0, t_none)), .mask = (bits), .flags = TYPE_LATE_COMMA)
#define AT_EXIT_ADDRESS LONG(FORMAT_ADDRESS, .direction = DIR_OUT)

/* Kernels with CONFIG_CLONE_BACKWARDS swap the last two registers. */
#define CLONE(name, tls_type, tls_at, child_tid_at)                                    \
	SYSCALL(name, CLASS_PROCESS | CALL_FORKS, r_tid,                               \
		(child_stack, t_addr, AT(1), .labelled = true),                        \
		(flags, CUSTOM_LONG(show_clone_flags), AT(0), .labelled = true),       \
		(parent_tid,                                                           \
		 IF_CLONE(CLONE_PARENT_SETTID | CLONE_PIDFD, OUT(t_tid),               \
			  (CLONE_PIDFD, OUT(t_fd))),                                   \
		 AT(2), .labelled = true),                                             \
		(tls, IF_CLONE(CLONE_SETTLS, tls_type), AT(tls_at), .labelled = true), \
		(child_tidptr,                                                         \
		 IF_CLONE(CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID, AT_EXIT_ADDRESS), \
		 AT(child_tid_at), .labelled = true))

CLONE(clone, AT_EXIT_ADDRESS, 4, 3);
CLONE(clone_backwards, t_backwards_tls, 3, 4);
SYSCALL(fork, CLASS_PROCESS | CALL_FORKS, r_pid);
SYSCALL(vfork, CLASS_PROCESS | CALL_FORKS, r_pid);

#define SET_TID_MAX 32
#define IF_CLONE3(bits, type) \
	TYPE(CASES(SIBLING(struct uapi_clone_args, flags), type, (0, t_none)), .mask = (bits))
#define UNLESS_ZERO(member, type, otherwise) \
	SWITCH(SIBLING(struct uapi_clone_args, member), type, (0, otherwise))

static void show_exit_signal(struct decoder *d, uint64_t signal)
{
	if (sys_signal_name(signal))
		put_signal(d, signal);
	else
		put_uint(d, signal);
}

static void show_set_tid(struct decoder *d, uint64_t addr)
{
	const struct uapi_clone_args *args = d->parent;

	if (args->set_tid_size - 1 < SET_TID_MAX)
		put_array_at(d, &t_int, addr, args->set_tid_size);
	else
		put_addr(d, addr);
}

static const struct type t_set_tid =
	IN(ARRAY(t_int, SIBLING(struct uapi_clone_args, set_tid_size), .max = SET_TID_MAX * 4),
	   .show = show_set_tid);

static const struct type t_clone_args = TYPE(
	FIELDS(struct uapi_clone_args, (flags, FLAGS(clone3_flags), .when = IF_ENTERING),
	       (pidfd, IF_CLONE3(CLONE_PIDFD, t_addr), .when = IF_ENTERING),
	       (child_tid, IF_CLONE3(CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID, t_addr),
		.when = IF_ENTERING),
	       (parent_tid, IF_CLONE3(CLONE_PARENT_SETTID, t_addr), .when = IF_ENTERING),
	       (exit_signal, CUSTOM(64, show_exit_signal), .when = IF_ENTERING),
	       (stack, t_addr, .when = IF_ENTERING), (stack_size, t_hex64, .when = IF_ENTERING),
	       (tls, IF_CLONE3(CLONE_SETTLS, t_tls), .when = IF_ENTERING),
	       (set_tid, UNLESS_ZERO(set_tid, t_set_tid, UNLESS_ZERO(set_tid_size, t_addr, t_none)),
		.when = IF_ENTERING),
	       (set_tid_size, UNLESS_ZERO(set_tid, t_u64, UNLESS_ZERO(set_tid_size, t_u64, t_none)),
		.when = IF_ENTERING),
	       (cgroup, UNLESS_ZERO(cgroup, t_u64, IF_CLONE3(CLONE_INTO_CGROUP, t_u64)),
		.when = IF_ENTERING),
	       (pidfd, IF_CLONE3(CLONE_PIDFD, IN(t_fd)), .when = IF_EXITING),
	       (parent_tid, IF_CLONE3(CLONE_PARENT_SETTID, IN(t_tid)), .when = IF_EXITING)),
	GROWABLE(ARG(1), CLONE_ARGS_SIZE_VER0));

static bool has_unknown_members(struct decoder *d, uint64_t addr)
{
	size_t known = sizeof(struct uapi_clone_args), size;
	char args[4096];

	size = MIN(d->regs->args[1], sizeof(args));
	return size > known &&
	       (decode_read(d, addr, args, size) || !all_zero(args + known, size - known));
}

/* There is a second half only if the kernel may have written something. */
static void show_clone_args(struct decoder *d, uint64_t addr)
{
	uint64_t flags;

	if (!d->exiting)
		d->half_shown = put_target(d, &t_clone_args, addr) &&
				!decode_read(d, addr, &flags, sizeof(flags)) &&
				(flags & (CLONE_PIDFD | CLONE_PARENT_SETTID) ||
				 has_unknown_members(d, addr));
	else if (!d->error)
		put_target(put_arrow(d), &t_clone_args, addr);
}

SYSCALL(clone3, CLASS_PROCESS | CALL_FORKS, r_tid,
	(cl_args, INOUT(t_clone_args, .show = show_clone_args)), (size, t_ulong));
SYSCALL(unshare, 0, r_int, (flags, FLAGS_LONG(unshare_flags)));
SYSCALL(setns, CLASS_DESC, r_int, (fd, t_fd), (nstype, t_clone_namespaces));

static const struct type t_strings = ARRAY(t_string, TERMINATED);

/* Without -v the variables are only counted. */
static void show_environment(struct decoder *d, uint64_t addr)
{
	unsigned int word = decode_word(d);
	uint64_t count = 0, pointer = 0;
	int err;

	if (decode_full(d)) {
		put_target(d, &t_strings, addr);
		return;
	}
	put_unread(d, addr, 0);
	if (!addr || decode_terse(d))
		return;
	while (!(err = decode_read(d, addr + count * word, &pointer, word)) && pointer)
		count++;
	if (err && !count) {
		put_comment(d, err == -ENODATA ? "not captured" : NULL);
		return;
	}
	put_open(d, GROUP_COMMENT);
	put_uint(d, count);
	put_raw(d, err == -ENODATA ? "+ vars" : count == 1 ? " var" : " vars");
	if (err == -EFAULT)
		put_raw(d, ", unterminated");
	put_close(d);
}

#define PROGRAM                \
	(argv, IN(t_strings)), \
		(envp, IN(t_strings, .flags = TYPE_IF_VERBOSE, .show = show_environment))

SYSCALL(execve, CLASS_PROCESS | CALL_EXECS | CLASS_FILE, r_int, (path, t_path), PROGRAM);
static const struct names exec_flags =
	NAMES("AT_???", N(AT_SYMLINK_NOFOLLOW), N(AT_REMOVEDIR), N(AT_SYMLINK_FOLLOW),
	      N(AT_NO_AUTOMOUNT), N(AT_EMPTY_PATH), N(AT_RECURSIVE), V(AT_EXECVE_CHECK, 0x10000));

SYSCALL(execveat, CLASS_PROCESS | CALL_EXECS | CLASS_FILE | CLASS_DESC, r_int, (dirfd, t_dirfd),
	(path, AT_PATH(4)), PROGRAM, (flags, FLAGS(exec_flags)));
SYSCALL(exit, CLASS_PROCESS | CALL_EXITS, r_int, (status, t_int));
SYSCALL(exit_group, CLASS_PROCESS | CALL_EXITS, r_int, (status, t_int));

static const struct names ptrace_events =
	NAMES("PTRACE_EVENT_???", V(PTRACE_EVENT_FORK, 1), V(PTRACE_EVENT_VFORK, 2),
	      V(PTRACE_EVENT_CLONE, 3), V(PTRACE_EVENT_EXEC, 4), V(PTRACE_EVENT_VFORK_DONE, 5),
	      V(PTRACE_EVENT_EXIT, 6), V(PTRACE_EVENT_SECCOMP, 7), V(PTRACE_EVENT_STOP, 128));

#define CORE_DUMPED 0x80
#define SYSCALL_STOP 0x80

/* Whatever -X says, the condition reads as C. */
static void put_status_signal(struct decoder *d, int signal)
{
	if (sys_signal_name(signal))
		put_word(d, sys_signal_name(signal));
	else
		put_int(d, signal);
}

/* Returns the bits that it has not explained. */
static uint32_t put_wait_condition(struct decoder *d, uint32_t status)
{
	unsigned int low = status & 0x7f, high = status >> 8 & 0xff;

	if ((status & 0xff) == 0x7f) {
		put_raw(d, "{WIFSTOPPED(s) && WSTOPSIG(s) == ");
		put_status_signal(d, high & ~SYSCALL_STOP);
		put_raw(d, high & SYSCALL_STOP ? " | 0x80}" : "}");
		return status & ~0xffff;
	}
	if (!low) {
		put_raw(d, "{WIFEXITED(s) && WEXITSTATUS(s) == ");
		put_uint(d, high);
		put_raw(d, "}");
		return status & ~0xff00;
	}
	if (low != 0x7f) {
		put_raw(d, "{WIFSIGNALED(s) && WTERMSIG(s) == ");
		put_status_signal(d, low);
		put_raw(d, status & CORE_DUMPED ? " && WCOREDUMP(s)}" : "}");
		return status & ~0xff;
	}
	put_raw(d, "{WIFCONTINUED(s)}");
	return 0;
}

static void put_wait_members(struct decoder *d, uint32_t status)
{
	unsigned int low = status & 0x7f, high = status >> 8 & 0xff;

	put_open(d, GROUP_STRUCT);
	put_uint(member(d, "value"), status);
	if ((status & 0xff) == 0x7f)
		put_signal(member(d, "stopped"), high & ~SYSCALL_STOP);
	else if (!low)
		put_uint(member(d, "code"), high);
	else if (low != 0x7f)
		put_signal(member(d, "signal"), low);
	put_close(d);
}

static void show_wait_status(struct decoder *d, uint64_t status)
{
	uint32_t left;

	if (d->json) {
		put_wait_members(d, status);
		return;
	}
	if ((status & 0xff) == 0xff && status != 0xffff) {
		put_hex(d, status);
		return;
	}
	put_open(d, GROUP_TEXT);
	left = put_wait_condition(d, status);
	if (left >> 16) {
		put_raw(d, "|");
		put_enum(d, &ptrace_events, left >> 16);
		put_raw(d, "<<16");
	}
	if (left & 0xffff) {
		put_raw(d, "|");
		put_hex(d, left & 0xffff);
	}
	put_close(d);
}

/* wait4 returns 0, and writes nothing, if no child has changed. */
#define IF_REAPED(type) OUT(SWITCH(RET(), type, (0, t_none)))

static const struct type t_wait_status = IF_REAPED(CUSTOM(32, show_wait_status));
static const struct type t_wait_options =
	FLAGS(NAMES("W???", N(WNOHANG), N(WEXITED), N(WSTOPPED), N(WCONTINUED), N(WNOWAIT),
		    N(__WCLONE), N(__WALL), N(__WNOTHREAD)));
static const struct names id_kinds = NAMES("P_???", N(P_ALL), N(P_PID), N(P_PGID), N(P_PIDFD));

SYSCALL(waitpid, CLASS_PROCESS, r_pid, (pid, t_pid_or_group), (wstatus, t_wait_status),
	(options, t_wait_options));
SYSCALL(wait4, CLASS_PROCESS, r_pid, (pid, t_pid_or_group), (wstatus, t_wait_status),
	(options, t_wait_options), (rusage, IF_REAPED(t_rusage)));
SYSCALL(waitid, CLASS_PROCESS, r_int, (idtype, ENUM(id_kinds)),
	(id, SWITCH(ARG32(0), t_int, (P_PID, t_pid), (P_PGID, t_pgid), (P_PIDFD, t_fd))),
	(infop, OUT(t_siginfo)), (options, t_wait_options), (rusage, OUT(t_rusage)));

static const struct names pidfd_flags =
	NAMES("PIDFD_???", V(PIDFD_NONBLOCK, O_NONBLOCK), V(PIDFD_THREAD, O_EXCL));

SYSCALL(pidfd_open, CLASS_DESC, r_fd, (pid, t_pid), (flags, FLAGS(pidfd_flags)));
static void show_taken_fd(struct decoder *d, uint64_t fd)
{
	if (d->json)
		put_int(d, (int)fd);
	else
		put_foreign_fd(d, fd, d->error ? -1 : d->regs->ret);
}

SYSCALL(pidfd_getfd, CLASS_DESC, r_fd, (pidfd, t_fd),
	(targetfd, CUSTOM(32, show_taken_fd, .direction = DIR_OUT)), (flags, t_hex));

static const struct names kcmp_kinds =
	NAMES("KCMP_???", N(KCMP_FILE), N(KCMP_VM), N(KCMP_FILES), N(KCMP_FS), N(KCMP_SIGHAND),
	      N(KCMP_IO), N(KCMP_SYSVSEM), N(KCMP_EPOLL_TFD));

/* Only the caller's own descriptors can be described. `variant` is the task's register. */
static void show_compared_fd(struct decoder *d, uint64_t fd)
{
	if (!d->json && d->options->fd_details &&
	    decode_is_caller(d, d->regs->args[d->type->variant]))
		put_fd(d, fd);
	else
		put_int(d, (int)fd);
}

static const struct type t_compared =
	CUSTOM(32, show_pid, .flags = TYPE_PID | TYPE_FOREIGN, .variant = PID_PROCESS);
static const struct type t_first_fd =
	CUSTOM(32, show_compared_fd, .variant = 0, .flags = TYPE_FOREIGN);
static const struct type t_second_fd =
	CUSTOM(32, show_compared_fd, .variant = 1, .flags = TYPE_FOREIGN);

SYSCALL(kcmp, 0, r_int, (pid1, t_compared), (pid2, t_compared), (type, ENUM(kcmp_kinds)),
	(indices,
	 SWITCH(ARG32(2), PARAMS((idx1, t_hex_long), (idx2, t_hex_long)),
		(KCMP_FILE, PARAMS((idx1, t_first_fd), (idx2, t_second_fd))),
		(KCMP_EPOLL_TFD, PARAMS((idx1, t_first_fd),
					(idx2, IN(STRUCT(struct uapi_kcmp_epoll_slot, (efd, t_int),
							 (tfd, t_int), (toff, t_uint)))))),
		(KCMP_VM, t_none), (KCMP_FILES, t_none), (KCMP_FS, t_none), (KCMP_SIGHAND, t_none),
		(KCMP_IO, t_none), (KCMP_SYSVSEM, t_none))));

struct namespace_request {
	uint32_t size, spare;
	uint64_t ns_id;
	uint32_t ns_type, spare2;
	uint64_t user_ns_id;
};

SYSCALL(listns, 0, r_int,
	(req, IN(STRUCT(struct namespace_request, (size, t_uint), (ns_id, t_hex64),
			(ns_type, t_clone_namespaces), (user_ns_id, t_hex64)))),
	(ns_ids, OUT(ARRAY(t_hex64, RET()))), (nr_ns_ids, t_ulong), (flags, t_hex));
