// family [wait]: a tree of processes and threads on one CPU, in which short-lived tasks come and
// go between the calls of their parents. It calls visit() 1000 times in all.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) void visit(void)
{
	sink = 1;
}

static void *in_thread(void *unused)
{
	visit();
	return NULL;
}

// 5 calls a round.
static void raise_children(const char *self, int rounds)
{
	while (rounds--) {
		pthread_t thread;

		if (!fork())
			_exit(!!in_thread(NULL));
		wait(NULL);
		visit();
		pthread_create(&thread, NULL, in_thread, NULL);
		pthread_join(thread, NULL);
		visit();
		if (!vfork())
			_exit(execl(self, self, "once", NULL));
		wait(NULL);
	}
}

// These come from a process that a tracer has had time to see.
__attribute__((noinline)) static void in_first_process(void)
{
	for (int i = 0; i < 200; i++)
		visit();
}

int main(int argc, char **argv)
{
	cpu_set_t one = {};

	if (argc > 1 && !strcmp(argv[1], "once"))
		return !!in_thread(NULL);
	if (argc > 1) {
		puts("ready");
		fflush(stdout);
		while (getchar() != EOF)
			;
	}
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int generation = 0; generation < 4; generation++) {
		if (fork()) {
			wait(NULL);
			raise_children(argv[0], 10);
			if (!generation)
				in_first_process();
			for (int i = 0; generation && i < 200; i++)
				visit();
			break;
		}
	}
	return 0;
}
