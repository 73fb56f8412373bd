// deaths MODE [COUNT] [FLAG...]: die in a known place, after known calls. Build with -O2 -pthread.
// With "worker" a second thread does it, with "orphan" once the first has ended, and with "crowd"
// among threads that make calls of their own. A "patient" worker waits until the first sleeps. With
// "mass", 5,000 children make the calls, and are killed at once.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define NO_TAIL_CALL __asm__ volatile("")

static char **words;
static int *volatile nowhere;

static int has(const char *word)
{
	for (char **at = words + 1; *at; at++)
		if (!strcmp(*at, word))
			return 1;
	return 0;
}

static FRAME int recurse(int depth) // NOLINT(misc-no-recursion)
{
	volatile char pad[200] = { 1 };

	return depth < 0 ? 0 : recurse(depth + 1) + pad[0];
}

static void break_pipe(void)
{
	int ends[2];

	if (!pipe(ends) && !close(ends[0]) && write(ends[1], "x", 1))
		abort();
}

static FRAME void succumb(void)
{
	if (has("crash"))
		*nowhere = 1;
	if (has("overflow"))
		recurse(0);
	if (has("abort"))
		abort();
	if (has("pipe"))
		break_pipe();
	if (has("killed") && !fork())
		_exit(usleep(200000) || kill(getppid(), SIGKILL));
	if (has("mass"))
		close(3);
	if (has("killed") || has("mass"))
		pause();
	if (has("pending"))
		sigsuspend(&(sigset_t){});
	exit(3);
}

static void await_sleeping_leader(void)
{
	char stat[256] = "";
	int fd = open("/proc/self/stat", O_RDONLY);

	while (pread(fd, stat, sizeof(stat) - 1, 0) > 0 && !strstr(stat, ") S "))
		;
}

/* Call number N has N as its mode. Its path has up to 4,000 bytes, and is as long as N says. */
static FRAME void *serve(void *leader)
{
	static char path[4096];
	long count = words[2] ? strtol(words[2], NULL, 10) : 0;

	if (has("orphan"))
		pthread_join(*(pthread_t *)leader, NULL);
	if (has("patient"))
		await_sleeping_leader();
	for (long i = 1; i <= count; i++) {
		size_t size = i % 7 ? i % 50 : i * 613 % 4000;

		memset(stpcpy(path, "/nonexistent/"), 'x', size);
		path[strlen("/nonexistent/") + size] = '\0';
		(void)openat(-1, path, O_CREAT, (mode_t)(i % 4096));
	}
	succumb();
	NO_TAIL_CALL;
	return NULL;
}

static void *chatter(void *unused)
{
	while (getppid())
		;
	return unused;
}

static void leave_pending(int signal)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	kill(getpid(), signal);
}

/* Returns in each child, which is to close descriptor 3 when it is ready. */
static void breed_and_kill(void)
{
	int ends[2];
	char byte;

	if (setpgid(0, 0) || pipe(ends) || (ends[0] = dup(ends[0])) < 0 || dup2(ends[1], 3) < 0)
		abort();
	close(ends[1]);
	for (int i = 0; i < 5000; i++)
		if (!fork())
			return;
	close(3);
	_exit(read(ends[0], &byte, 1) || kill(0, SIGKILL));
}

int main(int argc, char **argv)
{
	static pthread_t leader, thread;

	words = argv;
	leader = pthread_self();
	if (has("mass"))
		breed_and_kill();
	if (has("pending"))
		leave_pending(SIGTERM);
	for (int i = 0; has("crowd") && i < 3; i++)
		pthread_create(&thread, NULL, chatter, NULL);
	if (!has("worker") && !has("orphan"))
		return !serve(NULL);
	pthread_create(&thread, NULL, serve, &leader);
	if (has("orphan"))
		pthread_exit(NULL);
	return pthread_join(thread, NULL);
}
