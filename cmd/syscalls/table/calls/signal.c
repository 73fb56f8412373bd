/* Signals: their handlers, masks and stacks, and sending them. */
#include "cmd/syscalls/table/calls/calls.h"

#include <linux/fcntl.h>
#include <linux/signal.h>

void put_signal(struct decoder *d, int signal)
{
	put_name_decimal(d, sys_signal_name(signal), signal);
}

static void show_signal(struct decoder *d, uint64_t signal)
{
	put_signal(d, signal);
}

const struct type t_signal = CUSTOM(32, show_signal);

/* The text shows a set that is two thirds full by what it lacks. */
static void put_sigset(struct decoder *d, uint64_t set, unsigned int bits)
{
	if (!d->json && __builtin_popcountll(set) >= (int)bits * 2 / 3) {
		set = ~set & UINT64_MAX >> (SIGNAL_MAX - bits);
		put_raw(element(d), "~");
	}
	put_open(d, GROUP_SET);
	for (; set; set &= set - 1) {
		int signal = __builtin_ctzll(set) + 1;

		put_name_decimal(d, sys_signal_name(signal) + (d->json ? 0 : strlen("SIG")),
				 signal);
	}
	put_close(d);
}

static void show_sigset(struct decoder *d, const void *data, size_t size)
{
	uint64_t set = 0;

	memcpy(&set, data, size);
	put_sigset(d, set, size * 8);
}

static void show_old_mask(struct decoder *d, uint64_t set)
{
	put_sigset(d, set, 32);
}

const struct type t_sigset = BYTES(CONST(8), .show_data = show_sigset);
static const struct type t_sigset_part =
	BYTES(ARG(1), .min_size = 1, .max = 8, .show_data = show_sigset);
static const struct type t_sigset32 = BYTES(CONST(4), .show_data = show_sigset);
const struct type t_sigset_argument =
	ABI_STRUCT(sigset_argument, (sigmask, IN(SIGSET(ABI_SIBLING(sigset_argument, sigsetsize)))),
		   (sigsetsize, t_ulong));
static const struct type t_old_mask = CUSTOM(32, show_old_mask);

static const char *handler_name(struct decoder *d, uint64_t handler)
{
	if (handler == BY_ABI(d, UINT64_MAX, UINT32_MAX))
		return "SIG_ERR";
	return handler == 0 ? "SIG_DFL" : handler == 1 ? "SIG_IGN" : NULL;
}

static void show_handler(struct decoder *d, uint64_t handler)
{
	const char *name = handler_name(d, handler);

	if (name)
		put_name(d, name, handler);
	else
		put_addr(d, handler);
}

static const struct type t_handler = CUSTOM_LONG(show_handler);
static const struct type t_action_flags = FLAGS(
	NAMES("SA_???", N(SA_RESTORER), N(SA_ONSTACK), N(SA_RESTART), V(SA_INTERRUPT, 0x20000000),
	      N(SA_NODEFER), N(SA_RESETHAND), N(SA_SIGINFO), N(SA_NOCLDSTOP), N(SA_NOCLDWAIT)));

#define RESTORER(flags) TYPE(CASES(flags, t_addr, (0, t_none)), .mask = SA_RESTORER)

static const struct type t_sigaction = ABI_STRUCT(
	sigaction, (handler, t_handler, .label = "sa_handler"), (sa_mask, t_sigset),
	(sa_flags, t_action_flags), (sa_restorer, RESTORER(ABI_SIBLING(sigaction, sa_flags))));
static const struct type t_old_sigaction =
	STRUCT(struct old_sigaction_32, (handler, t_handler, .label = "sa_handler"),
	       (sa_mask, t_sigset32), (sa_flags, t_action_flags),
	       (sa_restorer, RESTORER(SIBLING(struct old_sigaction_32, sa_flags))));

static void note_handler(struct decoder *d)
{
	put_note_word(d, "handler", handler_name(d, (uint32_t)d->regs->ret));
}

static const struct result r_handler = { &t_hex_long, note_handler };

SYSCALL(rt_sigaction, CLASS_SIGNAL, r_int, (signum, t_signal), (act, IN(t_sigaction)),
	(oldact, OUT(t_sigaction)), (sigsetsize, t_ulong));
SYSCALL(sigaction, CLASS_SIGNAL, r_int, (signum, t_signal), (act, IN(t_old_sigaction)),
	(oldact, OUT(t_old_sigaction)));
SYSCALL(signal, CLASS_SIGNAL, r_handler, (signum, t_signal), (handler, t_handler));

static const struct type t_how =
	ENUM(NAMES("SIG_???", N(SIG_BLOCK), N(SIG_UNBLOCK), N(SIG_SETMASK)));

static void note_mask(struct decoder *d)
{
	put_open(d, GROUP_NOTE);
	put_sigset(note_part(d, d->arguments.result->key), (uint32_t)d->regs->ret, 32);
	put_close(d);
}

static const struct result r_mask = { &t_hex_long, note_mask, "mask" };
static const struct result r_old_mask = { &t_hex_long, note_mask, "old mask" };

SYSCALL(rt_sigprocmask, CLASS_SIGNAL, r_int, (how, t_how), (set, IN(SIGSET(ARG(3)))),
	(oldset, OUT(SIGSET(ARG(3)))), (sigsetsize, t_ulong));
SYSCALL(sigprocmask, CLASS_SIGNAL, r_int, (how, t_how), (set, IN(t_sigset32)),
	(oldset, OUT(t_sigset32)));
SYSCALL(sgetmask, CLASS_SIGNAL, r_mask);
SYSCALL(ssetmask, CLASS_SIGNAL, r_old_mask, (newmask, t_old_mask));
SYSCALL(rt_sigpending, CLASS_SIGNAL, r_int,
	(set, OUT(TYPE(CASES(ARG(1), SIGSET(ARG(1)), (0, t_sigset_part)), .mask = ~7ULL))),
	(sigsetsize, t_ulong));
SYSCALL(sigpending, CLASS_SIGNAL, r_int, (set, OUT(t_sigset32)));
SYSCALL(rt_sigsuspend, CLASS_SIGNAL, r_int, (mask, IN(SIGSET(ARG(1)))), (sigsetsize, t_ulong));
SYSCALL(sigsuspend, CLASS_SIGNAL, r_int, (mask, t_old_mask, AT(2)));
SYSCALL(pause, CLASS_SIGNAL, r_int);

static void note_signal(struct decoder *d)
{
	put_note_word(d, "signal", sys_signal_name(d->regs->ret));
}

const struct result r_signal = { &t_ulong, note_signal };

/* Without a siginfo to wait for, the whole line is known at entry. */
#define SIGTIMEDWAIT(name, timespec)                                                          \
	SYSCALL(name, CLASS_SIGNAL, r_signal, (set, IN(SIGSET(ARG(3)))),                      \
		(info, SWITCH(ARG(1), OUT(t_siginfo), (0, t_addr))), (timeout, IN(timespec)), \
		(sigsetsize, t_ulong))

SIGTIMEDWAIT(rt_sigtimedwait, t_timespec);
SIGTIMEDWAIT(rt_sigtimedwait_time64, t_timespec64);

static const struct names stack_flags =
	NAMES("SS_???", N(SS_ONSTACK), N(SS_DISABLE), N(SS_AUTODISARM));
static const struct type t_stack = ABI_STRUCT(sigaltstack, (ss_sp, t_addr),
					      (ss_flags, FLAGS(stack_flags)), (ss_size, t_ulong));

SYSCALL(sigaltstack, CLASS_SIGNAL, r_int, (ss, IN(t_stack)), (old_ss, OUT(t_stack)));

static void show_frame(struct decoder *d, uint64_t sp)
{
	size_t mask = LAYOUT_OFFSET(d->regs->abi, signal_frame, mask);
	struct signal_frame_64 frame;
	int err = decode_read(d, sp, &frame, ABI_SIZE(d, signal_frame));

	put_open(d, GROUP_STRUCT);
	if (err)
		put_unread(member(d, "mask"), sp + mask, err);
	else
		put_target(member(d, "mask"), &t_sigset, sp + mask);
	put_close(d);
}

static void show_old_frame(struct decoder *d, const void *data, size_t size)
{
	const struct old_signal_frame_32 *frame = data;

	put_open(d, GROUP_STRUCT);
	put_sigset(member(d, "mask"), (uint64_t)frame->extramask << 32 | frame->oldmask,
		   SIGNAL_MAX);
	put_close(d);
}

SYSCALL(rt_sigreturn, CLASS_SIGNAL, r_int,
	(frame, IN(ABI_STRUCT(signal_frame, (mask, t_sigset)), .show = show_frame),
	 AT(SYS_ARG_SP)));
SYSCALL(sigreturn, CLASS_SIGNAL, r_int,
	(frame, IN(OPAQUE(struct old_signal_frame_32, show_old_frame)), AT(SYS_ARG_SP)));

static void show_interrupted(struct decoder *d, uint64_t unused)
{
	put_raw(d, "<... resuming interrupted ");
	put_word(d, d->interrupted ? d->interrupted->name : "system call");
	put_raw(d, " ...>");
}

/* It has no arguments; the stack pointer stands in for one that takes no register. */
SYSCALL(restart_syscall, 0, r_int, (resumes, CUSTOM(32, show_interrupted), AT(SYS_ARG_SP)));

#define SENDS (CLASS_SIGNAL | CLASS_PROCESS)

static const struct names pidfd_signal_flags =
	NAMES(NULL, V(PIDFD_SIGNAL_THREAD, 1), V(PIDFD_SIGNAL_THREAD_GROUP, 2),
	      V(PIDFD_SIGNAL_PROCESS_GROUP, 4));

SYSCALL(kill, SENDS, r_int, (pid, t_pid_or_group), (sig, t_signal));
SYSCALL(tkill, SENDS, r_int, (tid, t_tid), (sig, t_signal));
SYSCALL(tgkill, SENDS, r_int, (tgid, t_pid), (tid, t_tid), (sig, t_signal));
SYSCALL(rt_sigqueueinfo, SENDS, r_int, (tgid, t_pid), (sig, t_signal), (info, IN(t_siginfo)));
SYSCALL(rt_tgsigqueueinfo, SENDS, r_int, (tgid, t_pid), (tid, t_tid), (sig, t_signal),
	(info, IN(t_siginfo)));
SYSCALL(pidfd_send_signal, SENDS | CLASS_DESC, r_int, (pidfd, t_fd), (sig, t_signal),
	(info, IN(t_siginfo)), (flags, FLAGS(pidfd_signal_flags)));

static const struct names signalfd_flags =
	NAMES("SFD_???", V(SFD_CLOEXEC, O_CLOEXEC), V(SFD_NONBLOCK, O_NONBLOCK));

SYSCALL(signalfd, CLASS_SIGNAL | CLASS_DESC, r_fd, (fd, t_fd), (mask, IN(SIGSET(ARG(2)))),
	(sizemask, t_ulong));
SYSCALL(signalfd4, CLASS_SIGNAL | CLASS_DESC, r_fd, (fd, t_fd), (mask, IN(SIGSET(ARG(2)))),
	(sizemask, t_ulong), (flags, FLAGS(signalfd_flags)));
