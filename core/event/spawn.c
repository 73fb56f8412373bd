#include "core/event/spawn.h"

#include "core/base/alloc.h"
#include "core/base/log.h"
#include "core/os/privilege.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

char *spawn_find(const char *name)
{
	_cleanup_(freep) char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
	int err = ENOENT;
	struct stat file;

	if (strchr(name, '/'))
		return stat(name, &file) ? NULL : xstrdup(name);
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		_cleanup_(freep) char *path = xasprintf("%s/%s", *folder ? folder : ".", name);

		if (stat(path, &file) || !S_ISREG(file.st_mode))
			continue;
		if (!eaccess(path, X_OK))
			return TAKE_PTR(path);
		err = EACCES;
	}
	errno = err;
	return NULL;
}

/* Say why, by errno, and return the status that a shell gives for that. */
static int refuse(const char *name)
{
	bool missing = errno == ENOENT;

	log_note("cannot run %s: %m. Check its %s.", name,
		 missing ? "name and PATH" : "permissions and format");
	return missing ? 127 : 126;
}

/* For a file that is there, though exec says that it is not. Returns the status. */
static int refuse_interpreter(const char *path)
{
	_cleanup_(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[256] = "", *name = line + 2;

	if (read(fd, line, sizeof(line) - 1) < 2 || memcmp(line, "#!", 2)) {
		log_note(
			"cannot run %s: its ELF interpreter, the dynamic loader, is missing. It may "
			"be built for another C library or processor: 'readelf -l' names it.",
			path);
		return 127;
	}
	name += strspn(name, " \t");
	name[strcspn(name, " \t\n")] = '\0';
	if (strchr(name, '\r'))
		log_note("cannot run %s: its #! line ends in a carriage return, which is taken for "
			 "part of the interpreter's name. Save it with Unix line ends.",
			 path);
	else
		log_note(
			"cannot run %s: its interpreter %s %s. Install that, or change the #! line.",
			path, name, access(name, F_OK) ? "is missing" : "lacks its own");
	return 127;
}

int spawn_check(char *const *argv)
{
	_cleanup_(freep) char *path = argv ? spawn_find(argv[0]) : NULL;

	return argv && !path ? refuse(argv[0]) : 0;
}

_Noreturn static void run_program(char *const *argv, void (*before_exec)(void *), void *context)
{
	const char *name = argv[0], *path = spawn_find(name);

	if (path) {
		privilege_leave();
		if (before_exec)
			before_exec(context);
		execvp(path, argv);
		if (errno == ENOENT)
			_exit(refuse_interpreter(path));
	}
	_exit(refuse(name));
}

int spawn_hold(struct spawn *spawn, char *const *argv, bool in_place, void (*before_exec)(void *),
	       void *context)
{
	pid_t self = getpid(), child;
	int gate[2];
	char go;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return log_errno("cannot start %s", argv[0]);
	/* Yama lets only ancestors attach, unless told otherwise. */
	if (in_place)
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	child = fork();
	if (in_place ? child > 0 : !child) {
		close(gate[1]);
		if (in_place)
			TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
		if (TEMP_FAILURE_RETRY(read(gate[0], &go, 1)) != 1)
			_exit(1);
		if (in_place)
			prctl(PR_SET_PTRACER, 0);
		run_program(argv, before_exec, context);
	}
	close(gate[0]);
	/* After a second fork we are no child of the program's. */
	if (in_place && !child && (child = fork()) > 0)
		_exit(0);
	if (child < 0) {
		close(gate[1]);
		return log_errno("cannot start %s", argv[0]);
	}
	/* Inherited as ignored, SIGCHLD would have the kernel discard the program's status. */
	signal(SIGCHLD, SIG_DFL);
	*spawn = (struct spawn){ .pid = in_place ? self : child, .gate = gate[1] };
	return 0;
}

void spawn_release(struct spawn *spawn)
{
	if (!spawn->pid || spawn->gate < 0)
		return;
	send(spawn->gate, "", 1, MSG_NOSIGNAL);
	close(TAKE_FD(spawn->gate));
}

int spawn_shell_status(int status)
{
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool spawn_reap(struct spawn *spawn)
{
	int status;

	if (!spawn->reaped && waitpid(spawn->pid, &status, WNOHANG) > 0) {
		spawn->reaped = true;
		spawn->status = spawn_shell_status(status);
	}
	return spawn->reaped;
}

void spawn_reap_siblings(const struct spawn *spawn)
{
	siginfo_t ended = {};

	/* Those of our helpers that are signalled by their ids have groups of their own. */
	while (spawn->pid && !waitid(P_PGID, 0, &ended, WEXITED | WNOHANG | WNOWAIT) &&
	       ended.si_pid && (spawn->reaped || ended.si_pid != spawn->pid))
		waitpid(ended.si_pid, NULL, WNOHANG);
}

int spawn_wait(struct spawn *spawn)
{
	int status;

	if (spawn->reaped)
		return spawn->status;
	if (TEMP_FAILURE_RETRY(waitpid(spawn->pid, &status, 0)) < 0)
		return log_errno("cannot wait for process %d", spawn->pid);
	return spawn_shell_status(status);
}

void spawn_deinit(struct spawn *spawn)
{
	if (spawn->pid && spawn->gate >= 0) {
		close(TAKE_FD(spawn->gate));
		TEMP_FAILURE_RETRY(waitpid(TAKE(spawn->pid, 0), NULL, 0));
	}
}
