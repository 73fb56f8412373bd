/* Situations that a syscall tracer must get right. The first argument names one. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_pause
#define SYS_pause SYS_ppoll /* as the C library makes it */
#endif

#define THREADS 4

static char **words;
static pthread_barrier_t barrier;
static volatile pid_t worker_tid;

static void say(const char *text)
{
	if (write(1, text, strlen(text)) < 0)
		exit(99);
}

static void start_thread(void *(*body)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, body, NULL);
}

static void run_threads(void *(*body)(void *))
{
	pthread_t threads[THREADS];

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (long i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, body, (void *)i);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* Until the task sleeps in call `nr`, as opposed to being stopped at its entry. */
static void await_sleep(pid_t tid, long nr)
{
	char path[64], text[256];

	for (int stage = 0; stage < 2;) {
		int fd;

		snprintf(path, sizeof(path), "/proc/%d/%s", tid, stage ? "stat" : "syscall");
		fd = open(path, O_RDONLY);
		memset(text, 0, sizeof(text));
		if (pread(fd, text, sizeof(text) - 1, 0) > 0)
			stage += stage ? !!strstr(text, ") S ") : strtol(text, NULL, 10) == nr;
		close(fd);
		usleep(1000);
	}
}

static void *exec_true(void *unused)
{
	await_sleep(getpid(), SYS_pause);
	execl("/bin/true", "true", NULL);
	return NULL;
}

static void exec_in_thread(void)
{
	start_thread(exec_true);
	pause();
}

static void *read_for_ever(void *unused)
{
	struct iovec nothing = { &unused, 1 };
	int ends[2];

	if (!pipe(ends)) {
		worker_tid = gettid();
		exit(readv(dup2(ends[0], 50), &nothing, 1));
	}
	return NULL;
}

static void exit_while_blocked(void)
{
	start_thread(read_for_ever);
	while (!worker_tid)
		usleep(1000);
	await_sleep(worker_tid, SYS_readv);
	exit(3);
}

static void ignore(int signal)
{
}

static void restart(void)
{
	pid_t parent = getpid();
	sigset_t child;
	char byte;
	int ends[2];

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore, .sa_flags = SA_RESTART },
		  NULL);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	if (pipe(ends))
		exit(99);
	if (!fork()) {
		await_sleep(parent, SYS_readv);
		kill(parent, SIGUSR1);
		await_sleep(parent, SYS_readv);
		_exit(write(ends[1], "x", 1) != 1);
	}
	exit(readv(ends[0], &(struct iovec){ &byte, 1 }, 1) != 1);
}

static void job_control(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		raise(SIGSTOP);
		say("continued\n");
		_exit(0);
	}
	waitpid(child, &status, WUNTRACED);
	say(WIFSTOPPED(status) ? "stopped\n" : "not stopped\n");
	kill(child, SIGCONT);
	waitpid(child, &status, 0);
}

static void family(void)
{
	if (!fork())
		_exit(1);
	wait(NULL);
	if (!vfork()) {
		execl("/bin/false", "false", NULL);
		_exit(99);
	}
	wait(NULL);
}

static void crash(void)
{
	*(volatile int *)8 = 1;
}

static void refused_exit(void)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NAME, "<a\303\251>");
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, program });
	syscall(SYS_exit_group, 1);
	syscall(SYS_exit, 2);
}

static void int80(void)
{
#ifndef __aarch64__
	long result;

	__asm__ volatile("int $0x80" : "=a"(result) : "a"(6), "b"(77) : "memory");
#endif
	close(78);
}

static void vectors(void)
{
	struct iovec out[] = { { "abc", 3 }, { "0123456789abcdefghijk\n", 22 } };
	struct msghdr message = { .msg_iov = out, .msg_iovlen = 2 };
	char first[9], rest[99] = "";
	struct iovec in[] = { { first, sizeof(first) }, { rest, sizeof(rest) } };
	long results[3];
	int ends[2];

	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	results[0] = writev(ends[0], out, 2);
	results[1] = sendmsg(ends[0], &message, 0);
	results[2] = readv(ends[1], in, 2);
	printf("%ld %ld %ld %zu %zu %.9s\n", results[0], results[1], results[2], out[1].iov_len,
	       (size_t)message.msg_iovlen, first);
}

static void chdirs(void)
{
	for (int i = 0; i < 6; i++)
		printf("%s ", chdir(".") ? strerrorname_np(errno) : "ok");
}

static void two_streams(void)
{
	long to_error = write(2, "to stderr\n", 10), to_output = write(1, "to stdout\n", 10);

	exit((to_error < 0) + 2 * (to_output < 0));
}

/* In a folder with sub/file, sub/other, link to sub/file and linked to sub. */
/* The sibling is the tracer's child, and is there until the tracer reaps it. */
static void sibling(void)
{
	long pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, 0);

	if (!pid)
		_exit(0);
	while (!kill(pid, 0))
		usleep(1000);
}

static void clone_ptrace(void)
{
	if (!syscall(SYS_clone, CLONE_PTRACE | SIGCHLD, NULL, NULL, NULL, 0))
		_exit(chdir("/"));
	wait(NULL);
}

static void names(void)
{
	int folder = open("sub", O_PATH);
	struct stat link;

	say(open("sub/file", O_RDONLY) < 0 ? "failed " : "ok ");
	say(openat(folder, "file", O_RDONLY) < 0 ? "failed " : "ok ");
	say(open("link", O_RDONLY) < 0 ? "failed " : "ok ");
	say(open("linked/../sub/.//file", O_RDONLY) < 0 ? "failed " : "ok ");
	say(open("sub/other", O_RDONLY) < 0 ? "failed " : "ok ");
	say(lstat("link", &link) < 0 ? "failed" : "ok");
}

static void *fail_opens(void *index)
{
	char path[32];

	for (int i = 0; i < 4; i++) {
		snprintf(path, sizeof(path), "/missing/%ld-%d", (long)index, i);
		pthread_barrier_wait(&barrier);
		open(path, O_RDONLY);
	}
	return NULL;
}

static void threads(void)
{
	run_threads(fail_opens);
}

/* Copies stdin to stdout a byte at a time, and ends the process at its end. */
static void *echo(void *unused)
{
	char byte[2] = "";
	long got;

	say("ready\n");
	while ((got = read(0, byte, 1)) > 0)
		say(byte);
	exit(got ? errno : 0);
}

static void echo_in_main(void)
{
	echo(NULL);
}

static void echo_in_thread(void)
{
	start_thread(echo);
	pause();
}

static void echo_without_main(void)
{
	start_thread(echo);
	pthread_exit(NULL);
}

static void wait_in_epoll(void)
{
	struct epoll_event event = { EPOLLIN };
	int fd = epoll_create1(0);

	epoll_ctl(fd, EPOLL_CTL_ADD, 0, &event);
	say("ready\n");
	exit(epoll_wait(fd, &event, 1, words[0] ? strtol(words[0], NULL, 10) : -1) != 1);
}

static int semaphore;

static void *post_on_input(void *unused)
{
	getchar();
	semop(semaphore, &(struct sembuf){ .sem_op = 1 }, 1);
	return NULL;
}

#define IPC_SEMOP 1

/* libc would call semtimedop. */
static void wait_in_semop(void)
{
	struct sembuf take = { .sem_op = -1 };
	long failed;

	semaphore = semget(IPC_PRIVATE, 1, 0600);
	start_thread(post_on_input);
	say("ready\n");
#ifdef __i386__
	failed = syscall(SYS_ipc, IPC_SEMOP, semaphore, 1, 0, &take);
#else
	failed = syscall(SYS_semop, semaphore, &take, 1);
#endif
	semctl(semaphore, 0, IPC_RMID);
	exit(!!failed);
}

__attribute__((noinline)) static void inner(void)
{
	syscall(SYS_close, 77);
	__asm__ volatile("");
}

__attribute__((noinline)) static void outer(void)
{
	inner();
	__asm__ volatile("");
}

static void stack(void)
{
	if (words[0])
		unlink(words[0]);
	outer();
	__asm__ volatile("");
}

static void *make_calls(void *unused)
{
	for (long i = strtol(words[0], NULL, 10); i > 0; i--)
		syscall(SYS_getppid);
	return NULL;
}

static void busy_threads(void)
{
	run_threads(make_calls);
}

static void fork_loop(void)
{
	for (long i = strtol(words[0], NULL, 10); i > 0; i--) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
}

static void *spawn_threads(void *unused)
{
	for (int i = 0; i < 8; i++) {
		start_thread(make_calls);
		if (!fork())
			_exit(0);
	}
	return make_calls(NULL);
}

static void *exec_at_once(void *unused)
{
	execl("/bin/true", "true", NULL);
	return NULL;
}

/* Processes that are killed, exit or exec while their threads start threads and children. */
static void storm(void)
{
	for (int round = 0; round < 30; round++) {
		pid_t child = fork();
		int status;

		if (!child) {
			start_thread(spawn_threads);
			start_thread(spawn_threads);
			usleep(round * 100);
			if (round % 3 == 0)
				raise(SIGKILL);
			if (round % 3 == 1)
				_exit(0);
			start_thread(exec_at_once);
			exec_at_once(NULL);
		}
		if (waitpid(child, &status, 0) != child || status != (round % 3 ? 0 : SIGKILL))
			exit(1);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "exec-in-thread", exec_in_thread },
		{ "exit-while-blocked", exit_while_blocked },
		{ "restart", restart },
		{ "job-control", job_control },
		{ "family", family },
		{ "crash", crash },
		{ "refused-exit", refused_exit },
		{ "int80", int80 },
		{ "vectors", vectors },
		{ "chdirs", chdirs },
		{ "two-streams", two_streams },
		{ "sibling", sibling },
		{ "clone-ptrace", clone_ptrace },
		{ "names", names },
		{ "threads", threads },
		{ "echo", echo_in_main },
		{ "echo-in-thread", echo_in_thread },
		{ "echo-without-main", echo_without_main },
		{ "epoll", wait_in_epoll },
		{ "semop", wait_in_semop },
		{ "stack", stack },
		{ "busy-threads", busy_threads },
		{ "fork-loop", fork_loop },
		{ "storm", storm },
	};

	words = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	return 98;
}
