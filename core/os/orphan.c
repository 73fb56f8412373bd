#include "core/os/orphan.h"

#include "core/base/macro.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define PASSED_FD 3

static _Noreturn void live(int lifeline, const char *name, void (*run)(int fd), int fd)
{
	sigset_t none;

	fd = fcntl(fd, F_DUPFD, PASSED_FD);
	/* As standard output and error too, where it keeps stray words out of other files. */
	for (int standard = 0; standard < PASSED_FD; standard++)
		dup2(lifeline, standard);
	dup2(fd, PASSED_FD);
	closefrom(PASSED_FD + 1);
	prctl(PR_SET_NAME, name);
	/* pkill sends us the signal that asks ktrace for its last calls. */
	signal(SIGUSR1, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	run(PASSED_FD);
	_exit(0);
}

int orphan_start(struct orphan *orphan, const char *name, void (*run)(int fd), int fd)
{
	pid_t between, pid;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	between = fork();
	if (!between) {
		setsid();
		pid = fork();
		if (!pid)
			live(ends[0], name, run, fd);
		/* This tells us the pid, and lets the orphan ask for SIGIO when we let go. */
		_exit(pid > 0 && fcntl(ends[0], F_SETOWN, pid));
	}
	if (between > 0)
		TEMP_FAILURE_RETRY(waitpid(between, NULL, 0));
	pid = fcntl(ends[0], F_GETOWN);
	close(ends[0]);
	if (pid <= 0) {
		close(ends[1]);
		return -EAGAIN;
	}
	*orphan = (struct orphan){ pid, ends[1] };
	return 0;
}
