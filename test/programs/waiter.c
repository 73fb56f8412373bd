/*
 * waiter MODE: threads that wait in known ways. What it measures of itself, it prints as JSON.
 *
 *	slow			one wait of each kind, and some work
 *	gated			the same, once it has been sent SIGUSR1
 *	work MS [DISK]		after SIGUSR1, threads work side by side for so long, and then rest
 *	brief COUNT MS		threads that live for so long, one after another
 *	storm COUNT		after SIGUSR1, so many threads in a hurry, which then are gone
 *	hang, headless		a deadlock beside an idle pool, with or without a main thread
 *	crowd COUNT		so many threads that sleep
 *	evicted			after SIGUSR1, runs code that is no longer in memory
 *
 * A mode that waits for the test says "ready" first.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define MS 1000000LL
#define BLOCK 4096

typedef long long nanoseconds;

static nanoseconds read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static nanoseconds now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/*
 * The thread's clock is read seldom, since each reading can end its turn on a shared CPU. Turns
 * that begin at a tick and are shorter than the sampler's period can all fall between its samples.
 */
static void burn(nanoseconds time)
{
	nanoseconds end = read_clock(CLOCK_THREAD_CPUTIME_ID) + time;

	for (; time > 0; time = end - read_clock(CLOCK_THREAD_CPUTIME_ID))
		for (time += now(); now() < time;)
			for (volatile int i = 0; i < 10000; i++)
				;
}

static void say_ready(void)
{
	printf("{\"type\":\"ready\",\"pid\":%d}\n", getpid());
}

static sigset_t only(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	return set;
}

FRAME void await_start(void)
{
	sigset_t start = only(SIGUSR1);

	say_ready();
	sigwaitinfo(&start, NULL);
}

static pthread_t spawn(void *(*function)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 << 10);
	assert(!pthread_create(&thread, &attributes, function, argument));
	return thread;
}

static const char *task_file(pid_t pid, pid_t tid, const char *name)
{
	static _Thread_local char text[4096];
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/task/%d/%s", pid, tid, name);
	fd = open(text, O_RDONLY);
	assert(fd >= 0);
	text[read(fd, text, sizeof(text) - 1)] = '\0';
	close(fd);
	return text;
}

/* A thread's state changes before it leaves its CPU, and its `syscall` only afterwards. */
static void await_sleep(pid_t pid, pid_t tid, const char *state)
{
	while (!strstr(task_file(pid, tid, "stat"), state) ||
	       *task_file(pid, tid, "syscall") == 'r')
		usleep(1000);
}

struct usage {
	nanoseconds ran, delayed;
	long long voluntary, involuntary;
};

static struct usage usage_of(pid_t tid)
{
	struct usage usage;
	char *text;

	usage.ran = strtoll(task_file(getpid(), tid, "schedstat"), &text, 10);
	usage.delayed = strtoll(text, NULL, 10);
	text = strstr(task_file(getpid(), tid, "status"), "voluntary");
	usage.voluntary = strtoll(strchr(text, ':') + 1, &text, 10);
	usage.involuntary = strtoll(strchr(text, ':') + 1, NULL, 10);
	return usage;
}

static int listen_on_loopback(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	*address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	assert(!bind(fd, (void *)address, sizeof(*address)) && !listen(fd, 1));
	getsockname(fd, (void *)address, &(socklen_t){ sizeof(*address) });
	return fd;
}

static int reply[2], connection[2];
static pid_t peer;

FRAME void wait_for_timer(void)
{
	for (int i = 0; i < 6; i++)
		usleep(30000);
}

FRAME void wait_for_peer(void)
{
	assert(read(reply[0], &(char){ 0 }, 1) == 1);
}

FRAME void wait_for_packet(void)
{
	assert(read(connection[0], &(char){ 0 }, 1) == 1);
}

static int delay_exit(void *unused)
{
	await_sleep(getppid(), getppid(), ") D ");
	return usleep(100000);
}

FRAME void wait_for_vfork(void)
{
	static char stack[64 << 10];

	clone(delay_exit, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL);
}

FRAME void compute(void)
{
	burn(150 * MS);
}

FRAME void send_reply(void)
{
	assert(write(reply[1], "x", 1) == 1);
}

FRAME void send_packet(void)
{
	assert(write(connection[1], "x", 1) == 1);
}

static void measure(const char *name, void (*function)(void))
{
	nanoseconds began = now(), ran = read_clock(CLOCK_THREAD_CPUTIME_ID);

	function();
	ran = read_clock(CLOCK_THREAD_CPUTIME_ID) - ran;
	printf("{\"type\":\"call\",\"name\":\"%s\",\"elapsed\":%lld,\"ran\":%lld,\"pid\":%d,\"peer\":%d}\n",
	       name, now() - began, ran, getpid(), peer);
}

FRAME void slow(void)
{
	struct sockaddr_in address;
	int listener = listen_on_loopback(&address);

	connection[1] = socket(AF_INET, SOCK_STREAM, 0);
	assert(!pipe(reply) && !connect(connection[1], (void *)&address, sizeof(address)));
	connection[0] = accept(listener, NULL, NULL);
	measure("wait_for_timer", wait_for_timer);
	peer = fork();
	if (!peer) {
		pthread_setname_np(pthread_self(), "peer");
		await_sleep(getppid(), getppid(), ") S ");
		usleep(200000);
		send_reply();
		await_sleep(getppid(), getppid(), ") S ");
		usleep(100000);
		send_packet();
		_exit(0);
	}
	measure("wait_for_peer", wait_for_peer);
	measure("wait_for_packet", wait_for_packet);
	measure("wait_for_vfork", wait_for_vfork);
	measure("compute", compute);
}

static sem_t gate, turns[2];
static atomic_int resting;
static nanoseconds deadline;
static int disk;

FRAME void spin(void)
{
	while (now() < deadline)
		;
}

FRAME void nap(void)
{
	while (now() < deadline)
		usleep(10000);
}

FRAME void burst(void)
{
	while (now() < deadline) {
		burn(MS / 10);
		usleep(500);
	}
}

static void take_turns(int own)
{
	do {
		sem_post(&turns[!own]);
		sem_wait(&turns[own]);
	} while (now() < deadline);
	sem_post(&turns[!own]);
}

FRAME void ping(void)
{
	take_turns(0);
}

FRAME void pong(void)
{
	sem_wait(&turns[1]);
	take_turns(1);
}

FRAME void read_disk(void)
{
	_Alignas(BLOCK) char block[BLOCK];

	while (now() < deadline)
		assert(pread(disk, block, BLOCK, 0) == BLOCK);
}

static struct job {
	const char *name;
	void (*function)(void);
	pid_t tid;
	struct usage before;
} jobs[] = { { "spin", spin },		{ "spin", spin }, { "nap", nap },
	     { "burst", burst },	{ "ping", ping }, { "pong", pong },
	     { "read_disk", read_disk } };

FRAME void *worker(void *argument)
{
	struct job *job = argument;

	job->tid = gettid();
	pthread_setname_np(pthread_self(), job->name);
	resting++;
	sem_wait(&gate);
	job->function();
	resting++;
	pause();
	return NULL;
}

static void await_rest(int count)
{
	while (resting < count)
		usleep(10000);
	resting = 0;
	for (int i = 0; i < count; i++)
		await_sleep(getpid(), jobs[i].tid, ") S ");
}

/* The kernel's figures are read only of threads at rest, so they are exact. */
static void work(nanoseconds time, const char *path)
{
	int count = sizeof(jobs) / sizeof(*jobs) - !path;
	cpu_set_t cpus = {};

	disk = path ? open(path, O_RDONLY | O_DIRECT) : -1;
	CPU_SET(sched_getcpu(), &cpus);
	for (int i = 0; i < count; i++) {
		pthread_t thread = spawn(worker, &jobs[i]);

		if (jobs[i].function == spin)
			pthread_setaffinity_np(thread, sizeof(cpus), &cpus);
	}
	await_rest(count);
	for (int i = 0; i < count; i++)
		jobs[i].before = usage_of(jobs[i].tid);
	await_start();
	deadline = now() + time;
	for (int i = 0; i < count; i++)
		sem_post(&gate);
	await_rest(count);
	for (struct job *job = jobs; job < jobs + count; job++) {
		struct usage after = usage_of(job->tid);

		printf("{\"type\":\"thread\",\"name\":\"%s\",\"tid\":%d,\"ran\":%lld,\"delayed\":%lld,\"voluntary\":%lld,\"involuntary\":%lld}\n",
		       job->name, job->tid, after.ran - job->before.ran,
		       after.delayed - job->before.delayed, after.voluntary - job->before.voluntary,
		       after.involuntary - job->before.involuntary);
	}
	say_ready();
	pause();
}

struct life {
	nanoseconds wanted, inside;
	pid_t tid;
};

FRAME void *live_briefly(void *argument)
{
	struct life *life = argument;
	nanoseconds began = now();

	life->tid = gettid();
	burn(life->wanted / 2);
	usleep(life->wanted / 2000);
	life->inside = now() - began;
	return NULL;
}

static void brief(long count, nanoseconds time)
{
	while (count--) {
		struct life life = { time };
		nanoseconds began = now();

		pthread_join(spawn(live_briefly, &life), NULL);
		printf("{\"type\":\"life\",\"tid\":%d,\"inside\":%lld,\"outside\":%lld}\n",
		       life.tid, life.inside, now() - began);
	}
}

FRAME void *hurry(void *unused)
{
	for (int i = 0; i < 10; i++)
		usleep(1);
	return NULL;
}

static void storm(long count)
{
	pthread_t threads[50];

	await_start();
	for (; count > 0; count -= 50) {
		for (int i = 0; i < 50; i++)
			threads[i] = spawn(hurry, NULL);
		for (int i = 0; i < 50; i++)
			pthread_join(threads[i], NULL);
	}
	say_ready();
	pause();
}

static pthread_mutex_t locks[3] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
				    PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both;

FRAME void lock_both(int first)
{
	pthread_mutex_lock(&locks[first]);
	pthread_barrier_wait(&both);
	resting++;
	pthread_mutex_lock(&locks[!first]); /* the deadlock */
}

/* Under the name that it has in PostgreSQL. */
FRAME void LockAcquire(void)
{
	epoll_wait(epoll_create1(0), &(struct epoll_event){}, 1, -1);
}

FRAME void *stuck(void *argument)
{
	const char *name = argument;
	struct sockaddr_in address;
	sigset_t never = only(SIGUSR1);

	pthread_setname_np(pthread_self(), name);
	if (!strcmp(name, "left") || !strcmp(name, "right"))
		lock_both(*name == 'l');
	resting++;
	for (;;) {
		if (!strcmp(name, "condition"))
			pthread_cond_wait(&(pthread_cond_t)PTHREAD_COND_INITIALIZER, &locks[2]);
		else if (!strcmp(name, "timed"))
			pthread_cond_timedwait(&(pthread_cond_t)PTHREAD_COND_INITIALIZER, &locks[2],
					       &(struct timespec){ time(NULL) + 9999 });
		else if (!strcmp(name, "poll"))
			poll(NULL, 0, -1);
		else if (!strcmp(name, "ppoll"))
			ppoll(NULL, 0, NULL, NULL);
		else if (!strcmp(name, "select"))
			select(0, NULL, NULL, NULL, NULL);
		else if (!strcmp(name, "epoll") && getenv("EPOLL_FOR_LOCK"))
			LockAcquire();
		else if (!strcmp(name, "epoll"))
			epoll_wait(epoll_create1(0), &(struct epoll_event){}, 1, -1);
		else if (!strcmp(name, "accept"))
			accept(listen_on_loopback(&address), NULL, NULL);
		else if (!strcmp(name, "sigwait"))
			sigwait(&never, &(int){ 0 });
		else
			pause();
	}
}

static void hang(void)
{
	static char *const names[] = { "left",	"right",  "condition", "timed",	 "poll",
				       "ppoll", "select", "epoll",     "accept", "sigwait" };
	const int count = sizeof(names) / sizeof(*names);

	pthread_barrier_init(&both, NULL, 2);
	for (int i = 0; i < count; i++)
		spawn(stuck, names[i]);
	while (resting < count)
		usleep(1000);
	say_ready();
}

static void crowd(long count)
{
	for (long i = 0; i < count; i++)
		spawn(stuck, "crowd");
	while (resting < count)
		usleep(10000);
	say_ready();
}

__attribute__((noipa, aligned(BLOCK), section("own_page"))) void evicted(void)
{
}

FRAME int main(int argc, char **argv)
{
	const char *mode = argv[1];
	long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	sigset_t start = only(SIGUSR1);

	sigprocmask(SIG_BLOCK, &start, NULL);
	setlinebuf(stdout);
	sem_init(&gate, 0, 0);
	sem_init(&turns[0], 0, 0);
	sem_init(&turns[1], 0, 0);
	if (!strcmp(mode, "gated"))
		await_start();
	if (!strcmp(mode, "slow") || !strcmp(mode, "gated")) {
		slow();
	} else if (!strcmp(mode, "work")) {
		work(number * MS, argv[3]);
	} else if (!strcmp(mode, "brief")) {
		brief(number, strtol(argv[3], NULL, 10) * MS);
	} else if (!strcmp(mode, "storm")) {
		storm(number);
	} else if (!strcmp(mode, "crowd")) {
		crowd(number);
		pause();
	} else if (!strcmp(mode, "evicted")) {
		await_start();
		madvise(evicted, BLOCK, MADV_PAGEOUT);
		evicted();
	} else {
		hang();
		if (!strcmp(mode, "headless"))
			pthread_exit(NULL);
		pause();
	}
	return 0;
}
