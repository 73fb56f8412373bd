#include "cmd/syscalls/ptrace/attach.h"

#include "core/base/log.h"
#include "core/os/privilege.h"
#include "core/os/procfs.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum yama_scope {
	YAMA_OFF,
	YAMA_DESCENDANTS,
	YAMA_ADMIN,
	YAMA_NOBODY,
};

static const char *yama_forbids(bool descendant)
{
	enum yama_scope scope =
		read_number_at(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", YAMA_OFF);

	if (scope == YAMA_NOBODY)
		return "Yama forbids ptrace until the next boot (kernel.yama.ptrace_scope is 3). "
		       "Run as root with --engine=bpf.";
	if (scope == YAMA_OFF || privilege_has(CAP_SYS_PTRACE))
		return NULL;
	if (scope == YAMA_ADMIN)
		return "Yama keeps ptrace for root (kernel.yama.ptrace_scope is 2). Use sudo.";
	return descendant ?
		       NULL :
		       "Yama lets a user trace only descendants (kernel.yama.ptrace_scope is "
		       "1). Use sudo, start the program under ktrace, or set that sysctl to 0.";
}

/* Are the real, effective and saved ids of a "Uid" or "Gid" line all `id`? If not, which is not? */
static bool ids_are(const char *line, unsigned long id, unsigned long *other)
{
	for (int i = 0; i < 3; i++) {
		*other = strtoul(line, (char **)&line, 10);
		if (*other != id)
			return false;
	}
	return true;
}

/* The kernel gives root the files of a process that is not dumpable. */
static bool is_undumpable(pid_t tid)
{
	_cleanup_(freep) char *path = xasprintf("/proc/%d/status", tid);
	struct stat file;

	return !stat(path, &file) && file.st_uid != getuid();
}

static char *explain_refusal(pid_t tid)
{
	_cleanup_(strbuf_deinit) struct strbuf status = {};
	char comm[COMM_SIZE] = "?";
	unsigned long owner;
	pid_t tracer;

	if (!procfs_status(tid, &status))
		return xstrdup("it is hidden from this user. Use sudo.");
	tracer = procfs_number(&status, "TracerPid");
	if (tracer) {
		procfs_comm(tracer, comm);
		return xasprintf("it is already traced by process %d (%s). Detach that, or run as "
				 "root with --engine=bpf.",
				 tracer, comm);
	}
	if (procfs_number(&status, "Tgid") == getpid())
		return xstrdup("it is ktrace itself. Name another process.");
	if (*procfs_field(&status, "State") == 'Z')
		return xstrdup(procfs_number(&status, "Threads") > 1 ?
				       "its main thread has exited. Add -f to trace the others." :
				       "it has exited, and waits for its parent. Name a live one.");
	if (!*procfs_field(&status, "VmSize"))
		return xstrdup(
			"it is a kernel thread, which makes no system calls. Try 'ktrace bt'.");
	if (!privilege_has(CAP_SYS_PTRACE)) {
		if (!ids_are(procfs_field(&status, "Uid"), getuid(), &owner))
			return xasprintf("its owner is user %lu, and you are user %u. Run as its "
					 "owner or as root (sudo).",
					 owner, getuid());
		if (!ids_are(procfs_field(&status, "Gid"), getgid(), &owner))
			return xasprintf("it runs with group %lu, and you with group %u. Use sudo.",
					 owner, getgid());
		if (is_undumpable(tid))
			return xstrdup("it is not dumpable, as after a change of user. Use sudo.");
	}
	return xstrdup(yama_forbids(procfs_number(&status, "PPid") == getpid()) ?:
			       "a seccomp filter, a security module or its capabilities forbid "
			       "ptrace. Run as root; in a container, add CAP_SYS_PTRACE.");
}

static int refuse(pid_t tid, int err)
{
	_cleanup_(freep) char *reason = NULL;

	if (err == -ESRCH)
		return log_error(
			err, "cannot attach to %d: there is no such process. Check the id.", tid);
	reason = explain_refusal(tid);
	return log_error(err, "cannot attach to %d: %s", tid, reason);
}

static int seize(pid_t tid, unsigned int options)
{
	siginfo_t unused;
	int err;

	if (!ptrace(PTRACE_SEIZE, tid, NULL, (unsigned long)options))
		return 0;
	err = -errno;
	/* It is ours already if it was named twice, or made by a thread that we had seized. */
	if (options & PTRACE_O_TRACECLONE &&
	    !waitid(P_PID, tid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL)) {
		_cleanup_(strbuf_deinit) struct strbuf status = {};

		if (procfs_status(tid, &status) && procfs_number(&status, "TracerPid") == getpid())
			return 0;
	}
	return err;
}

int attach_task(pid_t tid, unsigned int options)
{
	int err = seize(tid, options);

	return err ? refuse(tid, err) : 0;
}

int attach_threads(pid_t pid, unsigned int options, pidvec *tids)
{
	_cleanup_(vec_deinitp) pidvec tried = {};
	int err = seize(pid, options);
	size_t known;

	if (err && procfs_is_alive(pid))
		return refuse(pid, err);
	if (!err)
		vec_push(tids, pid);
	vec_push(&tried, pid);
	/* A thread that is not yet seized may start another, so go on until none is new. */
	for (size_t before = SIZE_MAX; before != tids->count;) {
		_cleanup_(vec_deinitp) pidvec listed = {};

		before = tids->count;
		known = tried.count;
		vec_sort(&tried, compare_pids);
		procfs_list_threads(pid, &listed);
		vec_for_each(tid, &listed) {
			int refused;

			if (bsearch(tid, tried.items, known, sizeof(*tid), compare_pids))
				continue;
			vec_push(&tried, *tid);
			refused = seize(*tid, options);
			if (!refused)
				vec_push(tids, *tid);
			else if (procfs_is_alive(*tid))
				refuse(*tid, refused);
		}
	}
	if (tids->count)
		return 0;
	return tried.count > 1 ? err : refuse(pid, err);
}

const char *attach_lacks_launch(void)
{
	pid_t child = fork();
	int err;

	if (child < 0)
		return "no new process can be made. Raise the limit on processes.";
	if (!child) {
		pause();
		_exit(0);
	}
	err = seize(child, 0);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	if (!err)
		return NULL;
	return yama_forbids(true) ?:
		       "another tracer, a seccomp filter or a security module forbids ptrace here. "
		       "In a container, add CAP_SYS_PTRACE.";
}

const char *attach_lacks_others(void)
{
	return attach_lacks_launch() ?: yama_forbids(false);
}
