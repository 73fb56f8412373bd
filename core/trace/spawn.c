#include "core/trace/spawn.h"

#include "core/base/log.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

_Noreturn static void run_program(char *const *argv)
{
	int err;

	execvp(argv[0], argv);
	err = errno;
	log_note("cannot run %s: %m. Check its %s.", argv[0],
		 err == ENOENT ? "name and PATH" : "permissions and format");
	_exit(err == ENOENT ? 127 : 126);
}

int spawn_hold(struct spawn *spawn, char *const *argv, void (*before_exec)(void *), void *context)
{
	int gate[2];
	pid_t pid;
	char go;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return log_errno("cannot start %s", argv[0]);
	pid = fork();
	if (!pid) {
		close(gate[1]);
		if (TEMP_FAILURE_RETRY(read(gate[0], &go, 1)) != 1)
			_exit(1);
		if (before_exec)
			before_exec(context);
		run_program(argv);
	}
	close(gate[0]);
	if (pid < 0) {
		close(gate[1]);
		return log_errno("cannot start %s", argv[0]);
	}
	/* Inherited as ignored, SIGCHLD would have the kernel discard the program's status. */
	signal(SIGCHLD, SIG_DFL);
	*spawn = (struct spawn){ .pid = pid, .gate = gate[1] };
	return 0;
}

void spawn_release(struct spawn *spawn)
{
	if (!spawn->pid || spawn->gate < 0)
		return;
	send(spawn->gate, "", 1, MSG_NOSIGNAL);
	close(TAKE_FD(spawn->gate));
}

int spawn_wait(struct spawn *spawn)
{
	pid_t pid = TAKE(spawn->pid, 0);
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return log_errno("cannot wait for process %d", pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void spawn_deinit(struct spawn *spawn)
{
	if (spawn->pid && spawn->gate >= 0) {
		close(TAKE_FD(spawn->gate));
		spawn_wait(spawn);
	}
}
