/*
 * workloads switches|heap|hoard COUNT: for each line of input, do that much work twelve frames
 * deep and print the ns that one switch or one block took. Built as distributions do, it has no
 * frame pointers.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DEPTH 6
#define KEPT 1024

static int there[2], back[2];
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

static void answer(void)
{
	for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
		;
}

static void *partner(void *unused)
{
	descend(DEPTH, answer);
	return NULL;
}

/* On one CPU, each turn is two switches. */
static void switches(void)
{
	char byte = 0;

	for (long i = 0; i < count / 2; i++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			exit(1);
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
	pthread_t thread;
	cpu_set_t cpus;

	if (argc != 3)
		return 2;
	work = !strcmp(argv[1], "switches") ? switches : !strcmp(argv[1], "heap") ? heap : hoard;
	count = strtol(argv[2], NULL, 10);
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (work == switches && (sched_setaffinity(0, sizeof(cpus), &cpus) || pipe(there) ||
				 pipe(back) || pthread_create(&thread, NULL, partner, NULL)))
		return 1;
	while (getchar() == '\n') {
		double start = now();

		descend(DEPTH, work);
		dprintf(STDOUT_FILENO, "%f\n", (now() - start) / count);
	}
	return 0;
}
