/* captures SCENE [ARG]: calls whose arguments are hard to capture from BPF. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096

/* A copy of `text` on a page that is mapped, but not in memory until it is touched. */
static char *absent(const char *text)
{
	int fd = memfd_create("absent", MFD_CLOEXEC);

	if (write(fd, text, strlen(text) + 1) < 0)
		exit(2);
	return mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
}

static int absent_pages(const char *unused)
{
	char *pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);

	(void)access(absent("/read/by/the/kernel"), F_OK);
	syscall(SYS_write, -1, absent("never read"), 10);
	memset(pages, 'x', PAGE);
	syscall(SYS_write, -2, pages + PAGE - 4, 10);
	munmap(pages + PAGE, PAGE);
	mprotect(pages + 2 * PAGE, PAGE, PROT_NONE);
	syscall(SYS_write, -3, pages + PAGE, 10);
	syscall(SYS_write, -4, pages + 2 * PAGE, 10);
	pages[PAGE - 1] = '\0';
	(void)access(pages + PAGE - 4, F_OK);
	return 0;
}

static int absent_exec(const char *program)
{
	execve(absent(program), (char *[]){ absent("zero"), absent("one"), "two", NULL },
	       (char *[]){ absent("A=b"), NULL });
	return 2;
}

static int absent_fifo(const char *path)
{
	return open(absent(path), O_RDONLY) < 0;
}

static int big_write(const char *size)
{
	size_t count = strtoul(size, NULL, 10);
	char *data = malloc(count);

	for (size_t i = 0; i < count; i++)
		data[i] = (char)('a' + i % 23);
	syscall(SYS_write, -1, data, count);
	free(data);
	return 0;
}

/* Waits for standard input, twice. */
static int wait_in_epoll(const char *unused)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);
	char byte;

	epoll_ctl(epoll, EPOLL_CTL_ADD, 0, &event);
	for (int i = 0; i < 2; i++)
		if (epoll_wait(epoll, &event, 1, -1) != 1 || read(0, &byte, 1) != 1)
			return errno == EINTR ? 4 : 2;
	return access("/the/end", F_OK) + 1;
}

static void ignore(int signal)
{
}

static int signals(const char *unused)
{
	int status, never[2];
	pid_t child;

	signal(SIGUSR1, ignore);
	kill(getpid(), SIGUSR1);
	kill(getpid(), SIGWINCH);
	child = pipe(never) ?: fork();
	if (!child) {
		kill(getpid(), SIGSTOP);
		_exit(5);
	}
	waitpid(child, &status, WUNTRACED);
	kill(child, SIGCONT);
	waitpid(child, &status, 0);
	close(never[0]);
	return write(never[1], "x", 1) < 0;
}

static void *exec_shell(void *unused)
{
	execl("/bin/sh", "sh", "-c", "exit 5", NULL);
	return NULL;
}

static int exec_in_thread(const char *unused)
{
	pthread_t thread;

	pthread_create(&thread, NULL, exec_shell, NULL);
	return pause();
}

static int forks(const char *count)
{
	for (long i = strtol(count, NULL, 10); i > 0; i--)
		if (!fork())
			_exit(0);
	while (wait(NULL) > 0)
		;
	return 0;
}

/* The descriptor means another file by the time that any reader could look. */
static int reuse(const char *folder)
{
	char name[32];

	for (int i = 0; !chdir(folder) && i < 200; i++) {
		snprintf(name, sizeof(name), "file%d", i);
		dup2(creat(name, 0600), 99);
		lseek(99, i, SEEK_SET);
		unlink(name);
		fsync(99);
		closefrom(3);
	}
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*play)(const char *argument);
	} scenes[] = {
		{ "absent", absent_pages },   { "exec", absent_exec },	  { "fifo", absent_fifo },
		{ "write", big_write },	      { "epoll", wait_in_epoll }, { "signals", signals },
		{ "thread", exec_in_thread }, { "forks", forks },	  { "reuse", reuse },
	};

	for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++)
		if (!strcmp(argv[1], scenes[i].name))
			return scenes[i].play(argv[2]);
	return 2;
}
