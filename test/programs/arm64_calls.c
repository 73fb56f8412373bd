/* arm64_calls SCENE: calls that are at risk where the first argument and the result share x0. */
#define _GNU_SOURCE
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define TAGGED(pointer) ((void *)((unsigned long)(pointer) | 0xb5UL << 56))

static void on_signal(int signal)
{
}

static void leave_ignored_pending(int signal)
{
	raise(SIGWINCH);
}

/* It prints its pid, and then the outcome of one wait for input. */
static void wait_once(void)
{
	int epoll = dup2(epoll_create1(0), 33);
	struct epoll_event event = { EPOLLIN };
	struct sigaction masked = { .sa_handler = leave_ignored_pending, .sa_flags = SA_ONSTACK };
	static char other_stack[1 << 16];

	signal(SIGUSR1, on_signal);
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigfillset(&masked.sa_mask);
	sigaction(SIGUSR2, &masked, NULL);
	epoll_ctl(epoll, EPOLL_CTL_ADD, 0, &event);
	dprintf(1, "%d\n", getpid());
	errno = 0;
	epoll_wait(epoll, &event, 1, -1);
	dprintf(1, "%m\n");
}

static void tagged(void)
{
	int self = open("/proc/self/exe", O_RDONLY);
	char *untouched = mmap(NULL, 4, PROT_READ, MAP_PRIVATE, self, 0), text[] = "tagged\n";

	prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0);
	write(1, TAGGED(text), strlen(text));
	writev(1, TAGGED(&((struct iovec){ TAGGED(text), 3 })), 1);
	write(77, TAGGED(untouched), 4);
	open(TAGGED("/nowhere"), O_RDONLY | O_DIRECT | O_DIRECTORY | O_NOFOLLOW);
	open(TAGGED(1 << 20), O_RDONLY);
	read(self, TAGGED(text), 4);
	mprotect(NULL, 0, PROT_READ | PROT_BTI | PROT_MTE);
}

/* A failure by a handler, a restart, and a death in a call. */
static void restarts(void)
{
	int ends[2];
	char byte;

	pipe(ends);
	signal(SIGALRM, on_signal);
	if (!fork()) {
		usleep(1500000);
		write(ends[1], "x", 1);
		usleep(600000);
		kill(getppid(), SIGKILL);
		_exit(0);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 300000 } }, NULL);
	pause();
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 300000 } }, NULL);
	read(ends[0], &byte, 1);
	read(ends[0], &byte, 1);
}

static void register_sets(void)
{
	static const int sets[] = { NT_PRSTATUS, NT_FPREGSET, NT_ARM_TLS, NT_ARM_SYSTEM_CALL };
	static const size_t sizes[] = { 8, 16, 248, 256, 272, 512, 520, 528, 600 };
	unsigned long words[80];

	for (size_t i = 0; i < 80; i++)
		words[i] = 0x100 + i;
	for (size_t i = 0; i < sizeof(sets) / sizeof(*sets); i++)
		for (size_t j = 0; j < sizeof(sizes) / sizeof(*sizes); j++)
			ptrace(PTRACE_SETREGSET, 0, sets[i], &(struct iovec){ words, sizes[j] });
}

/* Its own filter asks for a tracer, and without one that knows of it the call must fail. */
static void own_filter(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 23 /* dup */, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules });
	dprintf(1, "%d %m\n", dup(1));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = { { "wait", wait_once },
		       { "tagged", tagged },
		       { "restarts", restarts },
		       { "register-sets", register_sets },
		       { "own-filter", own_filter } };

	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
		if (!strcmp(argv[1], scenes[i].name))
			scenes[i].run();
	return 0;
}
