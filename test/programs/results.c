/*
 * Real calls that succeed, so that the kernel fills in their structures. Run in a scratch folder.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

static char buf[4096];

static void files(void)
{
	int file = open("one", O_RDWR), dir = open(".", O_RDONLY | O_DIRECTORY);
	struct flock lock = { .l_type = F_WRLCK };
	struct statx extended;
	struct statfs system;
	struct stat status;
	off_t offset = 2;

	fstat(file, &status);
	lstat("link", &status);
	stat("/dev/null", &status);
	statx(AT_FDCWD, "one", AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &extended);
	statfs("/proc", &system);
	(void)readlink("link", buf, sizeof(buf));
	getcwd(buf, sizeof(buf));
	syscall(SYS_getdents64, dir, buf, sizeof(buf));
	syscall(SYS_getdents64, dir, buf, sizeof(buf));
	lseek(dir, 0, SEEK_SET);
#ifdef SYS_getdents
	syscall(SYS_getdents, dir, buf, sizeof(buf));
#endif
	fcntl(file, F_GETLK, &lock);
	fcntl(dir, F_GETFL);
	sendfile(STDOUT_FILENO, file, &offset, 3);
	preadv(file, (struct iovec[]){ { buf, 3 }, { buf + 8, 40 } }, 2, 1);
	lseek64(file, 1LL << 33, SEEK_SET);
}

static void readiness(void)
{
	struct epoll_event event = { EPOLLIN, { .u64 = 7 } };
	int ends[2], poller = epoll_create1(EPOLL_CLOEXEC);
	fd_set in, out;

	pipe2(ends, O_NONBLOCK);
	readv(ends[0], &(struct iovec){ buf, 1 }, 1);
	writev(ends[1], (struct iovec[]){ { "more than a row of a dump\n", 26 }, { "\0\1", 2 } },
	       2);
	poll((struct pollfd[]){ { ends[0], POLLIN }, { -1 }, { ends[1], POLLIN } }, 3, -1);
	ppoll(&(struct pollfd){ ends[1], POLLOUT }, 1, &(struct timespec){ 1 }, NULL);
	FD_ZERO(&in);
	FD_SET(ends[0], &in);
	FD_SET(ends[1], &in);
	out = in;
	select(ends[1] + 1, &in, &out, NULL, &(struct timeval){ 1 });
	epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
	epoll_wait(poller, &event, 1, 0);
	read(ends[0], buf, sizeof(buf));
}

static void ignore(int signal)
{
}

static void signals(void)
{
	struct sigaction action = { .sa_handler = ignore, .sa_flags = SA_RESTART };
	sigset_t set, old;
	siginfo_t info;
	int status;

	sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR1, NULL, &action);
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &set, &old);
	kill(0x7fffffff, 0);
	if (!fork())
		_exit(3);
	wait4(-1, &status, 0, &(struct rusage){});
	sigpending(&old);
	sigtimedwait(&set, &info, &(struct timespec){});
	if (!fork())
		raise(SIGKILL);
	waitid(P_ALL, 0, &info, WEXITED);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){}, &(struct itimerval){});
	sigaltstack(NULL, &(stack_t){});
}

static void self(void)
{
	struct __user_cap_data_struct capabilities[2];
	uid_t ids[3];
	cpu_set_t cpus;

	uname(&(struct utsname){});
	getresuid(&ids[0], &ids[1], &ids[2]);
	getrlimit(RLIMIT_STACK, &(struct rlimit){});
	sched_getaffinity(0, sizeof(cpus), &cpus);
	sched_getscheduler(0);
	syscall(SYS_sched_getattr, 0, buf, 56, 0);
	syscall(SYS_capget, &(struct __user_cap_header_struct){ _LINUX_CAPABILITY_VERSION_3 },
		capabilities);
	prctl(PR_SET_NAME, "fifteen-letters");
	prctl(PR_GET_NAME, buf);
	syscall(SYS_clock_getres, CLOCK_MONOTONIC, buf);
	timerfd_gettime(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC), &(struct itimerspec){});
	mincore(mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8192,
		(unsigned char *)buf);
}

int main(void)
{
	sched_yield(); /* the comparison starts here */
	files();
	readiness();
	signals();
	self();
	return 0;
}
