/* siginfo and sigevent: unions, whose members depend on the signal and its cause. */
#include "cmd/syscalls/table/calls/calls.h"

#include <linux/signal.h>

#define INFO(member) ABI_UINT(d, siginfo, data, member)
#define SIGNED_INFO(member) ABI_INT(d, siginfo, data, member)

static const struct names general_codes =
	NAMES(NULL, N(SI_USER), N(SI_KERNEL), N(SI_QUEUE), N(SI_TIMER), N(SI_MESGQ), N(SI_ASYNCIO),
	      N(SI_SIGIO), N(SI_TKILL), N(SI_DETHREAD), N(SI_ASYNCNL));

static const struct names *const signal_codes[] = {
	[SIGILL] =
		&NAMES(NULL, N(ILL_ILLOPC), N(ILL_ILLOPN), N(ILL_ILLADR), N(ILL_ILLTRP),
		       N(ILL_PRVOPC), N(ILL_PRVREG), N(ILL_COPROC), N(ILL_BADSTK), N(ILL_BADIADDR)),
	[SIGTRAP] = &NAMES(NULL, N(TRAP_BRKPT), N(TRAP_TRACE), N(TRAP_BRANCH), N(TRAP_HWBKPT),
			   N(TRAP_UNK), N(TRAP_PERF)),
	[SIGBUS] = &NAMES(NULL, N(BUS_ADRALN), N(BUS_ADRERR), N(BUS_OBJERR), N(BUS_MCEERR_AR),
			  N(BUS_MCEERR_AO)),
	[SIGFPE] = &NAMES(NULL, N(FPE_INTDIV), N(FPE_INTOVF), N(FPE_FLTDIV), N(FPE_FLTOVF),
			  N(FPE_FLTUND), N(FPE_FLTRES), N(FPE_FLTINV), N(FPE_FLTSUB), N(FPE_FLTUNK),
			  N(FPE_CONDTRAP)),
	[SIGSEGV] = &NAMES(NULL, N(SEGV_MAPERR), N(SEGV_ACCERR), N(SEGV_BNDERR), N(SEGV_PKUERR),
			   N(SEGV_ACCADI), N(SEGV_ADIDERR), N(SEGV_ADIPERR), N(SEGV_MTEAERR),
			   N(SEGV_MTESERR), V(SEGV_CPERR, 10)),
	[SIGCHLD] = &NAMES(NULL, N(CLD_EXITED), N(CLD_KILLED), N(CLD_DUMPED), N(CLD_TRAPPED),
			   N(CLD_STOPPED), N(CLD_CONTINUED)),
	[SIGIO] = &NAMES(NULL, N(POLL_IN), N(POLL_OUT), N(POLL_MSG), N(POLL_ERR), N(POLL_PRI),
			 N(POLL_HUP)),
	[SIGSYS] = &NAMES(NULL, N(SYS_SECCOMP), N(SYS_USER_DISPATCH)),
};

static void put_code(struct decoder *d, unsigned int signal, int code)
{
	const char *name = names_find(&general_codes, code);

	if (!name && signal <= SIGSYS && signal_codes[signal])
		name = names_find(signal_codes[signal], code);
	put_name(member(d, "si_code"), name, (uint32_t)code);
}

static void put_sender(struct decoder *d, const void *data)
{
	put_pid(member(d, "si_pid"), PID_PROCESS, INFO(pid));
	put_value(member(d, "si_uid"), &t_uid, INFO(uid));
}

static void put_sigval(struct decoder *d, const void *data)
{
	put_int(member(d, "si_int"), (int)INFO(value));
	put_addr(member(d, "si_ptr"), INFO(value));
}

static void put_poll(struct decoder *d, const void *data)
{
	put_int(member(d, "si_band"), SIGNED_INFO(band));
	put_fd(member(d, "si_fd"), INFO(fd));
}

static void put_from_user(struct decoder *d, const void *data, int code)
{
	if (code == SI_TIMER) {
		put_hex(member(d, "si_timerid"), INFO(timerid));
		put_int(member(d, "si_overrun"), SIGNED_INFO(overrun));
		put_sigval(d, data);
	} else if (code == SI_SIGIO) {
		put_poll(d, data);
	} else {
		put_sender(d, data);
		if (code != SI_USER && code != SI_TKILL && INFO(value))
			put_sigval(d, data);
	}
}

static void put_child(struct decoder *d, const void *data, int code)
{
	put_sender(d, data);
	put_value(member(d, "si_status"), code == CLD_EXITED ? &t_int : &t_signal, INFO(status));
	put_ticks(member(d, "si_utime"), INFO(utime));
	put_ticks(member(d, "si_stime"), INFO(stime));
}

static void put_fault(struct decoder *d, const void *data, int signal, int code)
{
	put_addr(member(d, "si_addr"), INFO(addr));
	if (signal == SIGBUS && (code == BUS_MCEERR_AR || code == BUS_MCEERR_AO)) {
		put_hex(member(d, "si_addr_lsb"), INFO(addr_lsb));
	} else if (signal == SIGSEGV && code == SEGV_BNDERR) {
		put_addr(member(d, "si_lower"), INFO(lower));
		put_addr(member(d, "si_upper"), INFO(upper));
	} else if (signal == SIGSEGV && code == SEGV_PKUERR) {
		put_uint(member(d, "si_pkey"), INFO(pkey));
	} else if (signal == SIGTRAP && code == TRAP_PERF) {
		put_hex(member(d, "si_perf_data"), INFO(perf_data));
		put_value(member(d, "si_perf_type"), &t_perf_type, INFO(perf_type));
		put_flags(member(d, "si_perf_flags"),
			  &NAMES("TRAP_PERF_FLAG_???", V(TRAP_PERF_FLAG_ASYNC, 1)),
			  INFO(perf_flags));
	}
}

static void put_refused_call(struct decoder *d, const void *data)
{
	put_addr(member(d, "si_call_addr"), INFO(call_addr));
	put_syscall_number(member(d, "si_syscall"), INFO(arch), INFO(syscall));
	put_value(member(d, "si_arch"), &t_audit_arch, INFO(arch));
}

static void put_from_kernel(struct decoder *d, const void *data, int signal, int code)
{
	switch (signal) {
	case SIGCHLD:
		put_child(d, data, code);
		break;
	case SIGILL:
	case SIGFPE:
	case SIGSEGV:
	case SIGBUS:
	case SIGTRAP:
		put_fault(d, data, signal, code);
		break;
	case SIGIO:
		if (code <= NSIGPOLL)
			put_poll(d, data);
		break;
	case SIGSYS:
		put_refused_call(d, data);
		break;
	default:
		if (INFO(pid) || INFO(uid))
			put_sender(d, data);
		if (INFO(value))
			put_sigval(d, data);
	}
}

static void show_siginfo(struct decoder *d, const void *data, size_t size)
{
	int signal = INFO(si_signo), code = INFO(si_code);

	put_open(d, GROUP_STRUCT);
	if (signal) {
		put_signal(member(d, "si_signo"), signal);
		put_code(d, signal, code);
		if (INFO(si_errno))
			put_errno(member(d, "si_errno"), INFO(si_errno));
		if (code <= 0)
			put_from_user(d, data, code);
		else
			put_from_kernel(d, data, signal, code);
	}
	put_close(d);
}

const struct type t_siginfo = ABI_OPAQUE(siginfo, show_siginfo);

static void show_sigval(struct decoder *d, uint64_t value)
{
	put_open(d, GROUP_STRUCT);
	put_int(member(d, "sival_int"), (int)value);
	put_addr(member(d, "sival_ptr"), value);
	put_close(d);
}

#define BY_NOTIFY(...) SWITCH(ABI_SIBLING(sigevent, sigev_notify), __VA_ARGS__)

const struct type t_sigevent = ABI_STRUCT(
	sigevent, (sigev_value, CUSTOM_LONG(show_sigval), .when = IF_NONZERO),
	(sigev_signo, BY_NOTIFY(t_uint, (SIGEV_SIGNAL, t_signal), (SIGEV_THREAD, t_signal),
				(SIGEV_THREAD_ID, t_signal))),
	(sigev_notify, ENUM(NAMES("SIGEV_???", N(SIGEV_SIGNAL), N(SIGEV_NONE), N(SIGEV_THREAD),
				  N(SIGEV_THREAD_ID)))),
	(thread_id, BY_NOTIFY(t_none, (SIGEV_THREAD_ID, t_tid)), .label = "sigev_notify_thread_id"),
	(function, BY_NOTIFY(t_none, (SIGEV_THREAD, t_addr)), .label = "sigev_notify_function"),
	(attribute, BY_NOTIFY(t_none, (SIGEV_THREAD, t_addr)), .label = "sigev_notify_attributes"));
