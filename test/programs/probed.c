// Waits for its input to end, then makes a known number of calls into probed_lib.c. Built with
// -DORPHAN=CALL, it does so from a thread, once the main one has ended itself by that call: at the
// first byte or the end of input, or at once if there is an argument. With
// -DORPHAN=exec_in_thread() a thread starts the program anew instead.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void plain(void), plain_alias(void), versioned(void), old_versioned(void), chosen(void);
void split(int often), sell(int second), many_07(void), many_93(void), many_locked(void);
int odd_vector(void);

__asm__(".symver old_versioned, versioned@V1");

#define REPEAT(times, call)               \
	for (int i = 0; i < (times); i++) \
	call

static void *in_thread(void *unused)
{
	REPEAT(10, plain());
	return NULL;
}

static void wait_for_input(void)
{
	while (getchar() != EOF)
		;
}

static void *work(void *main_thread)
{
	pthread_t threads[3];

	if (main_thread)
		pthread_join((pthread_t)main_thread, NULL);
	wait_for_input();
	REPEAT(3, pthread_create(&threads[i], NULL, in_thread, NULL));
	REPEAT(3, pthread_join(threads[i], NULL));
	REPEAT(2, plain_alias());
	REPEAT(3, versioned());
	REPEAT(4, old_versioned());
	REPEAT(5, chosen());
	REPEAT(6, split(i % 2));
	REPEAT(6, sell(i % 2));
	REPEAT(4, (many_07(), many_93(), many_locked()));
	exit(__builtin_cpu_supports("avx") && odd_vector() != -1);
}

static void *start_anew(void *unused)
{
	execl("/proc/self/exe", "anew", NULL);
	abort();
}

void exec_in_thread(void)
{
	pthread_create(&(pthread_t){ 0 }, NULL, start_anew, NULL);
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[0], "anew"))
		work(NULL);
	puts("ready");
	fflush(stdout);
#ifdef ORPHAN
	pthread_create(&(pthread_t){ 0 }, NULL, work, (void *)pthread_self());
	if (argc == 1)
		getchar();
	ORPHAN;
#endif
	work(NULL);
}
