/*
 * workloads switches|varied|heap|hoard COUNT: for each line of input, do that much work twelve
 * frames deep and print the ns that one switch or one block took. Built as distributions do, it has
 * no frame pointers.
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DEPTH 6
#define KEPT 1024
#define THREADS 200
#define PLACES 4096

static int pipes[THREADS][2];
static __thread long self;
static int varied;
static long count;
static void *volatile sink;

static void descend(int depth, void (*work)(void))
{
	static void (*volatile const again)(int, void (*)(void)) = descend;

	if (depth)
		again(depth - 1, work);
	else
		work();
	sink = NULL;
}

/* With `varied`, no wait is where a recent one was on the stack. */
__attribute__((noinline)) static int await_turn(long turn)
{
	char byte;

	if (varied)
		sink = alloca(turn % PLACES * 16 + 1);
	return read(pipes[self][0], &byte, 1) == 1;
}

static int pass_on(void)
{
	return write(pipes[(self + 1) % THREADS][1], "", 1) == 1;
}

static void serve(void)
{
	for (long turn = self; await_turn(turn) && pass_on(); turn++)
		;
}

static void *member(void *number)
{
	self = (long)number;
	descend(DEPTH, serve);
	return NULL;
}

/* A byte goes round the threads, which are all on one CPU. */
static void switches(void)
{
	for (long turn = 0; turn < count / THREADS; turn++)
		if (!pass_on() || !await_turn(turn))
			exit(1);
}

static int start_ring(void)
{
	pthread_t thread;
	cpu_set_t cpus;
	int err;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	err = sched_setaffinity(0, sizeof(cpus), &cpus);
	for (long i = 0; i < THREADS; i++)
		err |= pipe(pipes[i]);
	for (long i = 1; i < THREADS; i++)
		err |= pthread_create(&thread, NULL, member, (void *)i);
	return err;
}

static void heap(void)
{
	static void *kept[KEPT];

	for (long i = 0; i < count; i++) {
		free(kept[i % KEPT]);
		kept[i % KEPT] = malloc(16 + i * 37 % 500);
	}
}

static void hoard(void)
{
	for (long i = 0; i < count; i++)
		sink = malloc(24);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv)
{
	void (*work)(void);

	if (argc != 3)
		return 2;
	varied = !strcmp(argv[1], "varied");
	work = !strcmp(argv[1], "hoard") ? hoard : !strcmp(argv[1], "heap") ? heap : switches;
	count = strtol(argv[2], NULL, 10);
	if (work == switches && start_ring())
		return 1;
	while (getchar() == '\n') {
		double start = now();

		descend(DEPTH, work);
		dprintf(STDOUT_FILENO, "%f\n", (now() - start) / count);
	}
	return 0;
}
