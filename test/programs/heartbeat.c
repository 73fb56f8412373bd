// heartbeat DISK: SIGUSR1 starts and stops the beats, and each stop prints how many there were.
// A beat is one getppid(), one read from DISK, and one child that exits with 42.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static char block[4096] __attribute__((aligned(4096)));

int main(int argc, char **argv)
{
	const struct timespec rest = { .tv_nsec = 5000000 };
	int disk = open(argv[1], O_RDONLY | O_DIRECT);
	sigset_t toggle;

	sigemptyset(&toggle);
	sigaddset(&toggle, SIGUSR1);
	sigprocmask(SIG_BLOCK, &toggle, NULL);
	for (long beats = 0; sigwaitinfo(&toggle, NULL) > 0; fflush(stdout)) {
		for (; sigtimedwait(&toggle, NULL, &rest) < 0; beats++) {
			getppid();
			if (pread(disk, block, sizeof(block), 0) < 0)
				return 1;
			if (!fork())
				_exit(42);
			wait(NULL);
		}
		printf("%ld\n", beats);
	}
	return 1;
}
