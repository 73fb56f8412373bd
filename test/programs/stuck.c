/*
 * stuck SCENE...   leave named tasks waiting for each other, print "NAME PID TID" for each once
 *                  all are asleep, then an empty line, and stay.
 *
 * test/harness/stuck.py says who waits for whom.
 *
 * The ids are those of /proc, also in a PID namespace. Files are made in the current folder.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TASKS_MAX 8192
#define MIB (1 << 20)

struct task {
	const char *name;
	char ids[32]; /* PID/task/TID */
	void (*run)(void *);
	void *arg;
	pthread_t thread;
	_Atomic int is_ready;
};

static struct {
	_Atomic int count;
	struct task tasks[TASKS_MAX];
} * shared;

static __thread struct task *self;
static char buf[MIB];

/* The task's last call, which never returns. */
#define BLOCK(call) (self->is_ready = 1, (void)(call), abort())
#define PROCESS(name, ...)                      \
	({                                      \
		struct task *task_ = add(name); \
		const pid_t pid_ = fork();      \
		if (!pid_) {                    \
			enter(task_);           \
			__VA_ARGS__;            \
			BLOCK(pause());         \
		}                               \
		pid_;                           \
	})

static struct task *add(const char *name)
{
	struct task *task = &shared->tasks[shared->count++];

	task->name = name;
	return task;
}

static void enter(struct task *task)
{
	self = task;
	prctl(PR_SET_NAME, task->name);
	if (readlink("/proc/thread-self", task->ids, sizeof(task->ids) - 1) < 0)
		abort();
}

static void *run_thread(void *task)
{
	enter(task);
	self->run(self->arg);
	BLOCK(pause());
}

static pthread_t thread(const char *name, void (*run)(void *), void *arg)
{
	struct task *task = add(name);

	task->run = run;
	task->arg = arg;
	pthread_create(&task->thread, NULL, run_thread, task);
	return task->thread;
}

/* 1 + how often it has gone to sleep, or 0 if it is not asleep in its last call. */
static long sleeps_of(const struct task *task)
{
	char text[8192] = "";
	const char *field;
	int fd;

	if (!task->is_ready)
		return 0;
	snprintf(text, sizeof(text), "/proc/%s/status", task->ids);
	fd = open(text, O_RDONLY);
	if (read(fd, text, sizeof(text) - 1) < 0 || strstr(text, "State:\tZ")) {
		fprintf(stderr, "stuck: %s has ended\n", task->name);
		exit(1);
	}
	close(fd);
	field = strstr(text, "\nvoluntary_ctxt_switches:");
	return strstr(text, "State:\tR") ? 0 : 1 + strtol(strchr(field, '\t'), NULL, 10);
}

/* Wait until the tasks from this one on have come to rest. */
static void settle(int first)
{
	for (long before = -1, sum = 0; !sum || sum != before; usleep(10000)) {
		before = sum;
		sum = 0;
		for (int i = first; i < shared->count; i++) {
			const long sleeps = sleeps_of(&shared->tasks[i]);

			sum = sleeps ? sum + sleeps : 0;
			if (!sleeps)
				break;
		}
	}
}

static pthread_mutex_t *new_mutex(void *at, int type, int protocol, int robust, int pshared)
{
	pthread_mutexattr_t attr;

	at = at ?: malloc(sizeof(pthread_mutex_t));
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, type);
	pthread_mutexattr_setprotocol(&attr, protocol);
	pthread_mutexattr_setrobust(&attr, robust);
	pthread_mutexattr_setpshared(&attr, pshared);
	pthread_mutex_init(at, &attr);
	return at;
}

static pthread_mutex_t *held_mutex(int type, int protocol, int robust)
{
	pthread_mutex_t *mutex = new_mutex(NULL, type, protocol, robust, 0);

	pthread_mutex_lock(mutex);
	return mutex;
}

static void idle(void *unused)
{
}

static void lock(void *mutex)
{
	BLOCK(pthread_mutex_lock(mutex));
}

static void lock_for_long(void *mutex)
{
	BLOCK(pthread_mutex_timedlock(mutex, &(struct timespec){ time(NULL) + 9999 }));
}

static pthread_mutex_t pair[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };

static void lock_both(void *first)
{
	static _Atomic int holders;

	pthread_mutex_lock(first);
	for (holders++; holders < 2;)
		usleep(1000);
	(strcmp(self->name, "impatient") ? lock : lock_for_long)(pair + (first == pair));
}

static void cycle(void)
{
	pthread_t left = thread("left", lock_both, pair);

	thread("right", lock_both, pair + 1);
	settle(shared->count - 2);
	thread("queued", lock, pair);
	BLOCK(pthread_join(left, NULL));
}

static void timed(void)
{
	thread("patient", lock_both, pair);
	thread("impatient", lock_both, pair + 1);
}

static void mutexes(void)
{
	const int fd = memfd_create("mutex", 0);
	void *here, *there;

	ftruncate(fd, sizeof(pthread_mutex_t));
	here = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	there = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	pthread_mutex_lock(new_mutex(here, 0, 0, 0, PTHREAD_PROCESS_SHARED));
	PROCESS("pshared", lock(there));
	thread("recursive", lock, held_mutex(PTHREAD_MUTEX_RECURSIVE, 0, 0));
	thread("errorcheck", lock, held_mutex(PTHREAD_MUTEX_ERRORCHECK, 0, 0));
	thread("pi", lock, held_mutex(0, PTHREAD_PRIO_INHERIT, 0));
	thread("robust", lock, held_mutex(0, 0, PTHREAD_MUTEX_ROBUST));
}

static pthread_mutex_t *mutex_in_file(void)
{
	const int fd = open("mutex", O_CREAT | O_RDWR, 0600);

	ftruncate(fd, sizeof(pthread_mutex_t));
	return mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* These two are for separate runs in one folder. */
static void lender(void)
{
	pthread_mutex_lock(new_mutex(mutex_in_file(), 0, 0, 0, PTHREAD_PROCESS_SHARED));
}

static void borrower(void)
{
	lock(mutex_in_file());
}

static void *lock_and_exit(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

/* A living thread's id lies wherever a mutex would have its owner. */
static void wait_for_condition(void *unused)
{
	static struct {
		pthread_cond_t cond;
		pid_t ids[8];
	} decoy;

	for (int i = 0; i < 8; i++)
		decoy.ids[i] = getpid();
	BLOCK(pthread_cond_wait(&decoy.cond, held_mutex(0, 0, 0)));
}

static void wait_for_word(void *op)
{
	const int value = (long)op == FUTEX_WAIT ? getpid() : 2;
	int words[10] = { value, 0, getpid() };

	BLOCK(syscall(SYS_futex, words, (long)op, value, NULL));
}

static void decoys(void)
{
	pthread_t gone;

	pthread_mutex_lock(pair);
	PROCESS("forked", lock(pair));
	thread("condvar", wait_for_condition, NULL);
	thread("like-mutex", wait_for_word, (void *)FUTEX_WAIT_PRIVATE);
	thread("like-join", wait_for_word, (void *)FUTEX_WAIT);
	pthread_create(&gone, NULL, lock_and_exit, pair + 1);
	pthread_join(gone, NULL);
	thread("abandoned", lock, pair + 1);
}

static int open_file(const char *name)
{
	return open(name, O_CREAT | O_RDWR, 0600);
}

static int lock_byte(const char *name, int command, int byte)
{
	return fcntl(open_file(name), command,
		     &(struct flock){ .l_type = F_WRLCK, .l_start = byte, .l_len = 1 });
}

static void files(void)
{
	/* As after `flock 9` in a shell, the process that took the lock is gone. */
	PROCESS("heir", const int fd = open_file("flock"); if (!fork()) _exit(flock(fd, LOCK_EX));
		wait(NULL));
	PROCESS("byte-0", lock_byte("posix", F_SETLK, 0));
	PROCESS("byte-1", lock_byte("posix", F_SETLK, 1));
	PROCESS("ofd-holder", lock_byte("ofd", F_OFD_SETLK, 0));
	settle(shared->count - 4);
	PROCESS("flock-1", BLOCK(flock(open_file("flock"), LOCK_EX)));
	PROCESS("flock-2", BLOCK(flock(open_file("flock"), LOCK_EX)));
	PROCESS("posix-0", BLOCK(lock_byte("posix", F_SETLKW, 0)));
	PROCESS("posix-1", BLOCK(lock_byte("posix", F_SETLKW, 1)));
	PROCESS("ofd", BLOCK(lock_byte("ofd", F_OFD_SETLKW, 0)));
}

/*
 * For a byte that the caller has locked. The second request is queued behind the first, whose task,
 * once woken, gets no CPU for the rest of its period of four seconds.
 */
static void queue(void)
{
	static const struct {
		uint32_t size, policy;
		uint64_t flags, priorities, runtime, deadline, period;
	} rarely = { sizeof(rarely), SCHED_DEADLINE, 0, 0, 5000000, 5000000, 4000000000 };

	PROCESS("first", if (syscall(SYS_sched_setattr, 0, &rarely, 0)) abort();
		BLOCK(lock_byte("queue", F_SETLKW, 0)));
	settle(shared->count - 1);
	PROCESS("second", BLOCK(lock_byte("queue", F_SETLKW, 0)));
}

/* As `flock a flock b true` does: the child inherits the lock that its parent took. */
static void lock_two_files(const char *child, const char *first, const char *second, int ready)
{
	flock(open_file(first), LOCK_EX);
	write(ready, "x", 1);
	while (lseek(ready, 0, SEEK_END) < 2)
		usleep(1000);
	PROCESS(child, BLOCK(flock(open_file(second), LOCK_EX)));
	BLOCK(wait(NULL));
}

static void crossed(void)
{
	const int ready = open("ready", O_CREAT | O_WRONLY | O_TRUNC | O_APPEND, 0600);

	PROCESS("has-a", lock_two_files("wants-b", "a", "b", ready));
	PROCESS("has-b", lock_two_files("wants-a", "b", "a", ready));
}

static void children(void)
{
	static struct task *child;
	pid_t pid;

	PROCESS("wait4", PROCESS("other-child"); pid = PROCESS("named-child");
		BLOCK(waitpid(pid, NULL, 0)));
	PROCESS("waitid", PROCESS("only-child"); BLOCK(waitid(P_ALL, 0, NULL, WEXITED)));
	PROCESS("wait-group", PROCESS("in-group");
		PROCESS("out-of-group", setpgid(0, 0); prctl(PR_SET_PDEATHSIG, SIGKILL));
		BLOCK(waitpid(0, NULL, 0)));
	PROCESS("wait-any", PROCESS("twin-1"); PROCESS("twin-2"); BLOCK(wait(NULL)));
	PROCESS("vfork", child = add("vforked"); self->is_ready = 1;
		if (!vfork()) /* NOLINT: the child never returns */
		enter(child));
}

/* The parent waits for a child that waits for the parent to read. */
static void forget_to_read(const char *child)
{
	int ends[2];

	pipe(ends);
	PROCESS(child, close(ends[0]); BLOCK(write(ends[1], buf, sizeof(buf))));
	close(ends[1]);
	BLOCK(wait(NULL));
}

static void read_own_pipe(void (*handler)(int))
{
	int ends[2];

	signal(SIGCHLD, handler);
	pipe(ends);
	BLOCK(read(ends[0], buf, 1));
}

static void start_timer(void)
{
	timer_t timer;

	timer_create(CLOCK_MONOTONIC, NULL, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ .it_value = { 9999 } }, NULL);
}

static void pipes(void)
{
	PROCESS("has-alarm", alarm(9999); read_own_pipe(SIG_DFL));
	PROCESS("has-timer", start_timer(); read_own_pipe(SIG_DFL));
	mkfifo("inbox", 0600);
	PROCESS("own-fifo", BLOCK(read(open("inbox", O_RDWR), buf, 1)));
	PROCESS("self-pipe", read_own_pipe(_exit));
	PROCESS("left-open", read_own_pipe(SIG_DFL));
	PROCESS("deaf", forget_to_read("chatty"));
	PROCESS("threaded", thread("could-read", idle, NULL); forget_to_read("hopeful"));
	mkfifo("fifo", 0600);
	PROCESS("fifo-writer", open("fifo", O_WRONLY));
	PROCESS("fifo-reader", BLOCK(read(open("fifo", O_RDONLY), buf, 1)));
}

static int crowd_size(void)
{
	return strtol(getenv("CROWD") ?: "3", NULL, 10);
}

static void crowd(void)
{
	const int fd = open_file("crowd");

	flock(fd, LOCK_EX);
	for (int i = crowd_size(); i--;)
		PROCESS("shell", close(fd);
			PROCESS("job", BLOCK(flock(open_file("crowd"), LOCK_EX)));
			BLOCK(wait(NULL)));
}

static void *pass_locks(void *unused)
{
	for (;;)
		for (int i = 0; i < 2; i++) {
			pthread_mutex_lock(pair + i);
			usleep(50);
			pthread_mutex_unlock(pair + i);
		}
}

/* Each often waits for another, but never while it holds a lock. */
static void moving(void)
{
	for (int i = 0; i < 4; i++)
		pthread_create(&(pthread_t){ 0 }, NULL, pass_locks, NULL);
}

/* The rest needs root and a throwaway machine. A system call that touches this page stays there. */
static char *missing_page(void)
{
	const int fd = syscall(SYS_userfaultfd, 0);
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ioctl(fd, UFFDIO_API, &(struct uffdio_api){ UFFD_API });
	ioctl(fd, UFFDIO_REGISTER,
	      &(struct uffdio_register){ { (long)page, getpagesize() },
					 UFFDIO_REGISTER_MODE_MISSING });
	return page;
}

static void kernel(void)
{
	int ends[2];

	mkdir("folder", 0700);
	PROCESS("writer", BLOCK(write(open_file("inode"), missing_page(), 64)));
	PROCESS("lister",
		BLOCK(syscall(SYS_getdents64, open("folder", O_RDONLY), missing_page(), 512)));
	pipe(ends);
	PROCESS("pipe-filler", BLOCK(write(ends[1], missing_page(), 64)));
	settle(shared->count - 3);
	for (int i = crowd_size(); i--;)
		PROCESS("truncate", BLOCK(truncate("inode", 0)));
	PROCESS("mkdir-1", BLOCK(mkdir("folder/1", 0700)));
	PROCESS("mkdir-2", BLOCK(mkdir("folder/2", 0700)));
	PROCESS("pipe-1", BLOCK(read(ends[0], buf, 1)));
	PROCESS("pipe-2", BLOCK(read(ends[0], buf, 1)));
}

/* After kernel(): a reader behind the writers that wait for a reader. */
static void lookup(void)
{
	BLOCK(access("folder/3", F_OK));
}

static void read_own_memory(void *addr)
{
	BLOCK(pread(open("/proc/self/mem", O_RDONLY), buf, 1, (long)addr));
}

/* For a cgroup whose I/O stands still. `slow` is a file or disk of 4 MiB that is not cached. */
static void disk(void)
{
	const int fd = open("slow", O_RDWR), first = shared->count;
	char *mapped = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, MIB);

	PROCESS("syncer", pwrite(fd, buf, 65536, 3 * MIB); BLOCK(sync_file_range(
		fd, 3 * MIB, 65536, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER)));
	thread("bystander", lock, held_mutex(0, 0, 0));
	madvise(mapped, 1, MADV_RANDOM);
	settle(first);
	thread("pager", read_own_memory, mapped);
	settle(shared->count - 1);
	BLOCK(munmap(mapped, 1));
}

int main(int argc, char **argv)
{
#define SCENE(name)         \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		SCENE(cycle), SCENE(timed),   SCENE(mutexes),  SCENE(decoys),
		SCENE(files), SCENE(crossed), SCENE(children), SCENE(pipes),
		SCENE(crowd), SCENE(moving),  SCENE(kernel),   SCENE(lookup),
		SCENE(disk),  SCENE(lender),  SCENE(borrower), SCENE(queue),
	};

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	alarm(30);
	for (char **word = argv + 1; *word; word++) {
		const int first = shared->count;

		for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
			if (!strcmp(*word, scenes[i].name))
				PROCESS(*word, close(STDOUT_FILENO); scenes[i].run());
		settle(first);
	}
	alarm(0);
	setvbuf(stdout, buf, _IOFBF, sizeof(buf));
	for (const struct task *task = shared->tasks; task < shared->tasks + shared->count; task++)
		printf("%s %ld %s\n", task->name, strtol(task->ids, NULL, 10),
		       strrchr(task->ids, '/') + 1);
	putchar('\n');
	fclose(stdout);
	return pause();
}
