#include "cmd/syscalls/hints.h"

#include "cmd/syscalls/options/inject.h"
#include "core/base/log.h"
#include "core/os/procfs.h"
#include "symbols/jit.h"

/* Functions that the C library builds on a call of another name. */
static const struct stand_in {
	const char *asked;
	const char *made[4];
	bool if_absent; /* only on a processor that has no such call */
} stand_ins[] = {
	{ "open", { "openat" } },
	{ "stat", { "newfstatat", "statx" } },
	{ "lstat", { "newfstatat", "statx" } },
	{ "fstat", { "newfstatat", "statx" } },
	{ "fork", { "clone", "clone3", "vfork" } },
	{ "waitpid", { "wait4", "waitid" } },
	{ "select", { "pselect6" } },
	{ "nanosleep", { "clock_nanosleep" } },
	{ "getdents", { "getdents64" } },
	{ "readdir", { "getdents64" } },
	{ "pipe", { "pipe2" } },
	{ "signal", { "rt_sigaction" } },
	{ "sigaction", { "rt_sigaction" } },
	{ "sigprocmask", { "rt_sigprocmask" } },
	{ "getrlimit", { "prlimit64" } },
	{ "setrlimit", { "prlimit64" } },
	{ "send", { "sendto" } },
	{ "recv", { "recvfrom" } },
	{ "eventfd", { "eventfd2" } },
	{ "signalfd", { "signalfd4" } },
	{ "utime", { "utimensat" } },
	{ "utimes", { "utimensat" } },
	{ "exit", { "exit_group" } },
	{ "access", { "faccessat" }, true },
	{ "chmod", { "fchmodat" }, true },
	{ "chown", { "fchownat" }, true },
	{ "creat", { "openat" }, true },
	{ "dup2", { "dup3" }, true },
	{ "epoll_create", { "epoll_create1" }, true },
	{ "epoll_wait", { "epoll_pwait" }, true },
	{ "lchown", { "fchownat" }, true },
	{ "link", { "linkat" }, true },
	{ "mkdir", { "mkdirat" }, true },
	{ "mknod", { "mknodat" }, true },
	{ "pause", { "ppoll" }, true },
	{ "poll", { "ppoll" }, true },
	{ "readlink", { "readlinkat" }, true },
	{ "rename", { "renameat" }, true },
	{ "rmdir", { "unlinkat" }, true },
	{ "symlink", { "symlinkat" }, true },
	{ "unlink", { "unlinkat" }, true },
	{ "vfork", { "clone" }, true },
};

void hints_at_start(const struct sys_settings *settings)
{
	_cleanup_(strbuf_deinit) struct strbuf status = {};

	inject_warn_untraced(&settings->injections, &settings->filter.calls);
	if (settings->follow || settings->common.target.cgroup ||
	    settings->format.quiet & SYS_QUIET_HINTS)
		return;
	vec_for_each(pid, &settings->common.target.pids) {
		long threads = procfs_status(*pid, &status) ? procfs_number(&status, "Threads") : 0;

		if (threads > 1 && procfs_number(&status, "Tgid") == *pid)
			log_note("hint: process %d has %ld threads, and only the first is traced. "
				 "Add -f for all of them.",
				 *pid, threads);
	}
}

static void hint_at_stand_in(const struct stand_in *stand_in, const struct call_set *asked,
			     const struct call_set *seen)
{
	_cleanup_(strbuf_deinit) struct strbuf list = {};
	const struct sys_call *own = sys_call_by_name(ABI_NATIVE, stand_in->asked);

	if (stand_in->if_absent && own && own->index < SYS_NR_LIMIT)
		return;
	if (!call_set_has_name(asked, stand_in->asked) || call_set_has_name(seen, stand_in->asked))
		return;
	for (const char *const *made = stand_in->made; *made; made++) {
		if (call_set_has_name(asked, *made))
			return;
		strbuf_printf(&list, ",%s", *made);
	}
	log_note("hint: no %s call was seen; for %s() the C library makes other calls. "
		 "Try -e trace=%s%s.",
		 stand_in->asked, stand_in->asked, stand_in->asked, strbuf_str(&list));
}

/* Was the set written as a few names, and not as classes or as "all but"? */
static bool is_short_list(const struct call_set *set)
{
	unsigned int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->bits[0]); i++)
		count += __builtin_popcountll(set->bits[0][i]);
	return count <= 12;
}

void hints_at_end(const struct sys_settings *settings, const struct call_set *seen,
		  bool left_out_children)
{
	const struct call_set *asked = &settings->filter.calls;

	inject_warn_unfired(&settings->injections, &settings->filter.calls, settings->follow);
	if (settings->format.quiet & SYS_QUIET_HINTS)
		return;
	jit_hint();
	if (left_out_children)
		target_hint_at_children();
	else if (settings->failures && !settings->follow && !settings->common.target.cgroup &&
		 call_set_has_class(seen, CALL_FORKS))
		log_note(
			"hint: the program made threads or children, whose failures are not listed. "
			"Add -f for them.");
	if (!is_short_list(asked))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(stand_ins); i++)
		hint_at_stand_in(&stand_ins[i], asked, seen);
}

void hint_at_operations(const struct sys_settings *settings)
{
	if (settings->summary.wanted && !settings->summary.wall_clock &&
	    !(settings->format.quiet & SYS_QUIET_HINTS))
		log_note(
			"hint: io_uring operations are counted, but have no CPU time of their own. "
			"Add -w for their latency.");
}
