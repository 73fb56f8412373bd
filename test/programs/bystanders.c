/*
 * bystanders KIND [once]: the main thread makes calls as fast as it can, while another thread waits
 * again and again in a call of that kind. It prints its pid, and says at once if a wait does
 * anything but time out. It ends when standard input is closed, or with "once" after a timeout.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define TIMEOUT_MS 1000

static _Atomic int ending, timeouts;

static void check(int good, const char *what)
{
	if (!good) {
		printf("disturbed: %s (%m)\n", what);
		_exit(1);
	}
}

static void on_signal(int signal)
{
}

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static long wait_for_ring(void)
{
	struct __kernel_timespec timeout = { TIMEOUT_MS / 1000 };
	struct io_uring_getevents_arg argument = { .ts = (unsigned long)&timeout };
	long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){});

	return syscall(SYS_io_uring_enter, ring, 0, 1,
		       IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &argument, sizeof(argument));
}

static void *time_out(void *kind)
{
	int epoll = epoll_create1(0), ends[2];
	struct epoll_event event;
	sigset_t none;

	sigemptyset(&none);
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ TIMEOUT_MS / 1000 },
		   sizeof(struct timeval));
	while (!ending) {
		double start = now_ms();

		if (!strcmp(kind, "epoll_wait"))
			check(!epoll_wait(epoll, &event, 1, TIMEOUT_MS), kind);
		else if (!strcmp(kind, "io_uring_enter"))
			check(wait_for_ring() < 0 && errno == ETIME, kind);
		else if (!strcmp(kind, "sigtimedwait"))
			check(sigtimedwait(&none, NULL, &(struct timespec){ TIMEOUT_MS / 1000 }) <
					      0 &&
				      errno == EAGAIN,
			      kind);
		else
			check(recv(ends[0], &event, 1, 0) < 0 && errno == EAGAIN, kind);
		check(now_ms() - start > TIMEOUT_MS - 10, "an early timeout");
		timeouts++;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	setlinebuf(stdout);
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, SIG_IGN);
	pthread_create(&thread, NULL, time_out, argv[1]);
	printf("%d\n", getpid());
	while (!poll(&(struct pollfd){ 0, POLLIN }, 1, 0) && !(argc > 2 && timeouts))
		;
	ending = 1;
	pthread_join(thread, NULL);
	puts("undisturbed");
	return 0;
}
