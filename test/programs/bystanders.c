/*
 * bystanders KIND: the main thread makes calls as fast as it can, while another thread is in a call
 * of that kind. It prints its pid. When standard input is closed, it lets that call complete and
 * says whether anything disturbed it. A call with a timeout is repeated, with a line for each.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define SIZE (1 << 20)
#define TIMEOUT_MS 30

static char sent[SIZE], received[SIZE];
static const char *kind;
static int ends[2];
static _Atomic int ending;

static int is(const char *name)
{
	return !strcmp(kind, name);
}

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

static void *time_out(void *unused)
{
	const struct timespec limit = { 0, TIMEOUT_MS * 1000000 };
	int epoll = epoll_create1(0);
	struct epoll_event event;
	sigset_t none;

	sigemptyset(&none);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 0, TIMEOUT_MS * 1000 },
		   sizeof(struct timeval));
	while (!ending) {
		double start = now_ms();

		if (is("epoll_wait"))
			check(!epoll_wait(epoll, &event, 1, TIMEOUT_MS), kind);
		else if (is("sigtimedwait"))
			check(sigtimedwait(&none, NULL, &limit) < 0 && errno == EAGAIN, kind);
		else
			check(recv(ends[0], received, 1, 0) < 0 && errno == EAGAIN, kind);
		check(now_ms() - start > TIMEOUT_MS - 10, "an early timeout");
		puts("timeout");
	}
	return NULL;
}

static void *transfer(void *unused)
{
	struct iovec parts[] = { { sent, 1000 },
				 { sent + 1000, SIZE / 2 - 1000 },
				 { sent + SIZE / 2, SIZE / 2 } };
	ssize_t moved;

	if (is("write"))
		moved = write(ends[1], sent, SIZE);
	else if (is("writev"))
		moved = writev(ends[1], parts, 3);
	else if (is("sendmsg"))
		moved = sendmsg(ends[1], &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 3 }, 0);
	else
		moved = recv(ends[0], received, SIZE, MSG_WAITALL);
	check(moved == SIZE, "a short transfer");
	return NULL;
}

static void complete_transfer(void)
{
	if (is("recv_all"))
		check(write(ends[1], sent + 100, SIZE - 100) == SIZE - 100, "the other end");
	for (ssize_t done = 0, got; !is("recv_all") && done < SIZE; done += got) {
		got = read(ends[0], received + done, SIZE - done);
		check(got > 0, "the other end");
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int transfers;

	kind = argv[1];
	transfers = is("write") || is("writev") || is("sendmsg") || is("recv_all");
	setlinebuf(stdout);
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, SIG_IGN);
	for (int i = 0; i < SIZE; i++)
		sent[i] = (char)(i % 251);
	check(!(is("write") || is("writev") ? pipe(ends) :
					      socketpair(AF_UNIX, SOCK_STREAM, 0, ends)),
	      "a channel");
	if (is("recv_all"))
		check(write(ends[1], sent, 100) == 100, "the other end");
	pthread_create(&thread, NULL, transfers ? transfer : time_out, NULL);
	printf("%d\n", getpid());
	while (!poll(&(struct pollfd){ 0, POLLIN }, 1, 0))
		;
	ending = 1;
	if (transfers)
		complete_transfer();
	pthread_join(thread, NULL);
	check(!transfers || !memcmp(sent, received, SIZE), "wrong bytes");
	puts("undisturbed");
	return 0;
}
