#include "cmd/syscalls/decode/codes.h"

#include "core/base/macro.h"

#include <string.h>

const char *sys_errno_name(uint64_t error)
{
	/* From ERESTARTSYS on. Some do leak out to programs. */
	static const char *const internal[] = {
		"ERESTARTSYS",
		"ERESTARTNOINTR",
		"ERESTARTNOHAND",
		"ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK",
		"EPROBE_DEFER",
		"EOPENSTALE",
		"ENOPARAM",
		NULL,
		"EBADHANDLE",
		"ENOTSYNC",
		"EBADCOOKIE",
		"ENOTSUPP",
		"ETOOSMALL",
		"ESERVERFAULT",
		"EBADTYPE",
		"EJUKEBOX",
		"EIOCBQUEUED",
		"ERECALLCONFLICT",
		"ENOGRACE",
	};

	if (error - ERESTARTSYS < ARRAY_SIZE(internal))
		return internal[error - ERESTARTSYS];
	return error && error < ERESTARTSYS ? strerrorname_np(error) : NULL;
}

const char *restart_text(int error)
{
	switch (error) {
	case ERESTARTSYS:
		return "To be restarted if SA_RESTART is set";
	case ERESTARTNOINTR:
		return "To be restarted";
	case ERESTARTNOHAND:
		return "To be restarted if no handler";
	case ERESTART_RESTARTBLOCK:
		return "Interrupted by signal";
	default:
		return NULL;
	}
}

const char *sys_signal_name(uint64_t signal)
{
	static const char names[][10] = {
		"SIGHUP",   "SIGINT",	 "SIGQUIT",  "SIGILL",	  "SIGTRAP",  "SIGABRT",
		"SIGBUS",   "SIGFPE",	 "SIGKILL",  "SIGUSR1",	  "SIGSEGV",  "SIGUSR2",
		"SIGPIPE",  "SIGALRM",	 "SIGTERM",  "SIGSTKFLT", "SIGCHLD",  "SIGCONT",
		"SIGSTOP",  "SIGTSTP",	 "SIGTTIN",  "SIGTTOU",	  "SIGURG",   "SIGXCPU",
		"SIGXFSZ",  "SIGVTALRM", "SIGPROF",  "SIGWINCH",  "SIGIO",    "SIGPWR",
		"SIGSYS",   "SIGRTMIN",	 "SIGRT_1",  "SIGRT_2",	  "SIGRT_3",  "SIGRT_4",
		"SIGRT_5",  "SIGRT_6",	 "SIGRT_7",  "SIGRT_8",	  "SIGRT_9",  "SIGRT_10",
		"SIGRT_11", "SIGRT_12",	 "SIGRT_13", "SIGRT_14",  "SIGRT_15", "SIGRT_16",
		"SIGRT_17", "SIGRT_18",	 "SIGRT_19", "SIGRT_20",  "SIGRT_21", "SIGRT_22",
		"SIGRT_23", "SIGRT_24",	 "SIGRT_25", "SIGRT_26",  "SIGRT_27", "SIGRT_28",
		"SIGRT_29", "SIGRT_30",	 "SIGRT_31", "SIGRT_32",
	};

	return signal - 1 < ARRAY_SIZE(names) ? names[signal - 1] : NULL;
}
