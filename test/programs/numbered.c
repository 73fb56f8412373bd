/*
 * numbered PROCESSES THREADS CALLS [masked|forking|large]: each thread calls lseek(1000 + its
 * number, N, 0) for N from 0 up, as fast as it can, and now and then makes calls that an
 * interruption would show in. Meanwhile two more threads stay blocked in such calls. It exits with
 * 1 if anything disturbed it. With CALLS 0 the threads go on until standard input is closed.
 *
 * `masked` blocks every signal. With `forking` the first thread keeps starting children that it
 * does not wait for. With `large` each lseek is followed by a pwrite of 60000 letters.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_FD 1000
#define THREADS_MAX 256
#define BLOCK (256 << 10)

static long calls;
static int forking, large;
static char letters[60000];
static int never[2], blocked[2];
static char block[BLOCK];
static pthread_barrier_t *start;

static void check(int good, const char *what)
{
	if (!good) {
		printf("disturbed: %s (%m)\n", what);
		_exit(1);
	}
}

static void on_signal(int signal)
{
	check(0, "a signal");
}

static void wait_in_epoll(int milliseconds)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);

	epoll_ctl(epoll, EPOLL_CTL_ADD, never[0], &event);
	check(epoll_wait(epoll, &event, 1, milliseconds) == 0, "epoll_wait");
	close(epoll);
}

static void *wait_for_ever(void *unused)
{
	wait_in_epoll(-1);
	return NULL;
}

static void *write_for_ever(void *unused)
{
	check(write(blocked[1], block, BLOCK) == BLOCK, "a short write");
	return NULL;
}

static void *count(void *number)
{
	int zero = open("/dev/zero", O_RDONLY);

	pthread_barrier_wait(start);
	for (long n = 0; !calls || n < calls; n++) {
		lseek(FIRST_FD + (int)(long)number, n, SEEK_SET);
		if (large)
			pwrite(FIRST_FD + (int)(long)number, letters, sizeof(letters), n);
		/* A newer fork() blocks SIGCHLD for a moment, which wakes the others by itself. */
		if (forking && !number && n % 128 == 127 && !syscall(SYS_fork))
			_exit(usleep(n % 3000));
		if (n % 256 == 255)
			check(read(zero, block, 3 << 12) == 3 << 12, "a short read");
		if (n % 4096 == 4095 && calls)
			wait_in_epoll(1);
		if (n % 256 == 0 && !calls && poll(&(struct pollfd){ 0, POLLIN }, 1, 0) > 0)
			break;
	}
	return NULL;
}

static void run_threads(long first, long threads)
{
	pthread_t started[THREADS_MAX], bystander;

	if (calls) {
		check(!pipe(never) && !pipe(blocked), "pipe");
		pthread_create(&bystander, NULL, wait_for_ever, NULL);
		pthread_create(&bystander, NULL, write_for_ever, NULL);
	}
	for (long i = 1; i < threads; i++)
		pthread_create(&started[i], NULL, count, (void *)(first + i));
	count((void *)first);
	for (long i = 1; i < threads; i++)
		pthread_join(started[i], NULL);
}

int main(int argc, char **argv)
{
	long processes = strtol(argv[1], NULL, 10), threads = strtol(argv[2], NULL, 10);
	pthread_barrierattr_t shared;
	sigset_t all;
	int status;

	setbuf(stdout, NULL);
	calls = strtol(argv[3], NULL, 10);
	for (int number = 1; number < NSIG; number++)
		if (number != SIGCHLD && number != SIGTSTP && number != SIGCONT)
			sigaction(number, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigfillset(&all);
	forking = argc > 4 && *argv[4] == 'f';
	large = argc > 4 && *argv[4] == 'l';
	for (size_t i = 0; i < sizeof(letters); i++)
		letters[i] = (char)('a' + i % 23);
	if (argc > 4 && *argv[4] == 'm')
		sigprocmask(SIG_BLOCK, &all, NULL);
	start = mmap(NULL, sizeof(*start), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(start, &shared, processes * threads);
	printf("%d\n", getpid());

	if (processes == 1)
		run_threads(0, threads);
	for (long i = 0; processes > 1 && i < processes; i++) {
		if (!fork()) {
			run_threads(i * threads, threads);
			return 0;
		}
	}
	while (waitpid(-1, &status, WUNTRACED) > 0)
		check(status == 0, "a child stopped or failed");
	printf("undisturbed\n");
	return 0;
}
