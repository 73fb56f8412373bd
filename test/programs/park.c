/*
 * park NAME...   leave a task in each named wait, and print "NAME PID" for it
 * park all       every wait; some need root and a throwaway machine
 * park many N    one process with N sleeping threads
 * park busy      tasks that never rest, to be caught in the middle of the kernel
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/userfaultfd.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_select
#define SYS_select SYS_pselect6
#endif

static char buf[1 << 20] __attribute__((aligned(4096)));
static char **wanted;

/* True in the new task. */
static int spawn(const char *name)
{
	int pid = fork(), fd;

	if (pid) {
		dprintf(STDOUT_FILENO, "%s %d\n", name, pid);
		return 0;
	}
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	prctl(PR_SET_NAME, name);
	/* Leave stale return addresses on the kernel stack. */
	fd = open("/proc/loadavg", O_RDONLY);
	read(fd, buf, 99);
	close(fd);
	return 1;
}

static int is_wanted(const char *name)
{
	for (char **word = wanted; *word; word++)
		if (!strcmp(*word, name) || !strcmp(*word, "all"))
			return 1;
	return 0;
}

static char *missing_page(void)
{
	int fd = syscall(SYS_userfaultfd, 0);
	char *page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_api api = { UFFD_API };
	struct uffdio_register range = { { (long)page, getpagesize() },
					 UFFDIO_REGISTER_MODE_MISSING };

	ioctl(fd, UFFDIO_API, &api);
	ioctl(fd, UFFDIO_REGISTER, &range);
	return page;
}

/* A file system whose server never answers. */
static int mount_fuse(const char *dir)
{
	int fd = open("/dev/fuse", O_RDWR);

	mkdir(dir, 0700);
	snprintf(buf, sizeof(buf), "fd=%d,rootmode=40000,user_id=0,group_id=0", fd);
	mount("park", dir, "fuse", 0, buf);
	return fd;
}

static int loopback(int type)
{
	struct sockaddr_in at = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, type, 0);

	return bind(fd, (struct sockaddr *)&at, sizeof(at)) ?: fd;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
}

static void many(int count)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 16384);
	while (count--)
		pthread_create(&thread, &attr, idle, NULL);
	prctl(PR_SET_NAME, "many-ready");
	idle(NULL);
}

/* clang-format off */
#define WAIT(name, ...) if (is_wanted(name) && spawn(name)) { __VA_ARGS__; _exit(0); }
#define BUSY(name, setup, ...) if (spawn(name)) { setup; for (;;) { __VA_ARGS__; } }

static void busy(void)
{
	struct sockaddr_in self;
	socklen_t size = sizeof(self);
	struct stat info;
	int pair[2], fd;
	char *map;

	BUSY("b-random", fd = open("/dev/urandom", O_RDONLY), read(fd, buf, 65536))
	BUSY("b-proc", , fd = open("/proc/self/smaps", O_RDONLY); read(fd, buf, 65536); close(fd))
	BUSY("b-tmpfs", , fd = open("/dev/shm", O_TMPFILE | O_RDWR, 0600); write(fd, buf, 65536); close(fd))
	BUSY("b-mmap", , map = mmap(0, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	     getrandom(map, 65536, 0); munmap(map, 65536))
	BUSY("b-unix", socketpair(AF_UNIX, SOCK_DGRAM, 0, pair), write(pair[0], buf, 9000); read(pair[1], buf, 9000))
	BUSY("b-udp", fd = loopback(SOCK_DGRAM); getsockname(fd, (struct sockaddr *)&self, &size),
	     sendto(fd, buf, 9000, 0, (struct sockaddr *)&self, size))
	BUSY("b-overlay", , stat("/usr/lib/../bin/bash", &info); close(open("/etc/hostname", O_RDONLY)))
	BUSY("b-nullb", fd = open("/dev/nullb0", O_DIRECT), pread(fd, buf, 65536, 0))
}

static void waits(void)
{
	struct timespec long_time = { 9999 };
	struct epoll_event event;
	struct stat info;
	int pair[2], fd, word = 0;
	fd_set set;

	WAIT("select", pipe(pair); FD_ZERO(&set); FD_SET(pair[0], &set); syscall(SYS_select, pair[0] + 1, &set, 0, 0, 0, 0))
	WAIT("poll", pipe(pair); poll(&(struct pollfd){ pair[0], POLLIN }, 1, 9999000))
	WAIT("piperead", pipe(pair); read(pair[0], buf, 1))
	WAIT("futex", syscall(SYS_futex, &word, FUTEX_WAIT, 0, 0, 0, 0))
	WAIT("nanosleep", nanosleep(&long_time, NULL))
	WAIT("wait4", if (!fork()) pause(); wait4(-1, NULL, 0, NULL))
	WAIT("pipewrite", pipe(pair); write(pair[1], buf, sizeof(buf)))
	WAIT("epoll", epoll_wait(epoll_create(1), &event, 1, -1))
	WAIT("unixrecv", socketpair(AF_UNIX, SOCK_STREAM, 0, pair); recv(pair[0], buf, 1, 0))
	WAIT("accept", fd = loopback(SOCK_STREAM); listen(fd, 1); accept(fd, NULL, NULL))
	WAIT("udprecv", recv(loopback(SOCK_DGRAM), buf, 1, 0))
	WAIT("flock", flock(creat("/dev/shm/l", 0600), LOCK_EX); flock(creat("/dev/shm/l", 0600), LOCK_EX))
	WAIT("fifoopen", mkfifo("/dev/shm/f", 0600); open("/dev/shm/f", O_RDONLY))
	WAIT("vfork", if (!vfork()) pause()) /* NOLINT: the child never returns */
	WAIT("stopped", raise(SIGSTOP))
	WAIT("userfault", *(volatile char *)missing_page() = 1)
	WAIT("kernfault", pipe(pair); write(pair[1], missing_page(), 64))
	WAIT("fusestat", mount_fuse("/dev/shm/a"); stat("/dev/shm/a/x", &info))
	WAIT("fuseread", fd = mount_fuse("/dev/shm/b"); read(fd, buf, sizeof(buf)); read(fd, buf, sizeof(buf)))
	WAIT("zombie", if (!fork()) _exit(0); pause())
}
/* clang-format on */

int main(int argc, char **argv)
{
	wanted = argv + 1;
	if (argc == 3 && !strcmp(argv[1], "many")) {
		if (spawn("many"))
			many(strtol(argv[2], NULL, 10));
	} else if (argc == 2 && !strcmp(argv[1], "busy")) {
		for (int i = 0; i < 5; i++)
			busy();
	} else {
		waits();
	}
	return 0;
}
