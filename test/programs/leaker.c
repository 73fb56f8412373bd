/*
 * leaker SCENE...: allocates what test/harness/leaks.py expects. Each block is made below a
 * function whose name begins with "at_". Between scenes, "wait" prints a line and reads one.
 */
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096L
#define MIB (1L << 20)
#define THREADS 8
#define RW (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

#define AT(name, call)                                              \
	static __attribute__((noinline)) void *at_##name(void *old) \
	{                                                           \
		void *volatile block = (call);                      \
		return block;                                       \
	}

static volatile size_t too_much = SIZE_MAX / 2;
static long rounds = 500;
static char **rest;

static void *posix_aligned(size_t alignment, size_t size)
{
	void *block = &rest;

	return posix_memalign(&block, alignment, size) ? NULL : block;
}

AT(malloc, malloc(101))
AT(empty, malloc(0))
AT(calloc, calloc(7, 103))
AT(calloc_small, calloc(1, 9))
AT(freed, malloc(50))
AT(grown, realloc(old, 55))
AT(moved, realloc(old, 70001))
AT(shrunk, realloc(old, 11))
AT(to_nothing, realloc(old, 0))
AT(from_null, realloc(old, 107))
AT(not_grown, malloc(109))
AT(failed_realloc, realloc(old, too_much))
AT(failed_malloc, malloc(too_much))
AT(failed_calloc, calloc(too_much, 4))
AT(failed_posix_memalign, posix_aligned(3, 100))
AT(reallocarray, reallocarray(old, 5, 113))
AT(posix_memalign, posix_aligned(256, 127))
AT(aligned_alloc, aligned_alloc(64, 192))
AT(memalign, memalign(128, 131))
AT(valloc, valloc(137))
AT(strdup, strdup("twelve bytes"))
AT(large, malloc(40 * MIB + 1))
AT(large_calloc, calloc(MIB + 1, 3))
AT(large_freed, malloc(9 * MIB))
AT(large_grown, realloc(old, 90 * MIB + 3))

static void heap(void)
{
	void *(*const kinds[])(void *) = {
		at_malloc,    at_empty,		 at_calloc,	   at_calloc_small,
		at_from_null, at_posix_memalign, at_aligned_alloc, at_memalign,
		at_valloc,    at_strdup,	 at_large,	   at_large_calloc,
	};

	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		void *first = kinds[i](NULL);

		assert(first && kinds[i](NULL) && kinds[i](NULL));
		free(first);
	}
	assert(at_grown(at_freed(NULL)) && at_moved(at_freed(NULL)) && at_shrunk(at_freed(NULL)));
	assert(at_reallocarray(at_freed(NULL)) && at_large_grown(at_large_freed(NULL)));
	assert(!at_failed_realloc(at_not_grown(NULL)) && !at_failed_malloc(NULL));
	assert(!at_failed_calloc(NULL) && !at_failed_posix_memalign(NULL));
	free(at_large_freed(NULL));
	/* musl gives an empty block for it. */
	free(at_to_nothing(at_freed(NULL)));
	free(NULL);
}

static void *map(void *place, size_t size, int protection, int flags)
{
	void *mapped = mmap(place, size, protection, flags | (place ? MAP_FIXED : 0),
			    flags & MAP_ANONYMOUS ? -1 : open("/proc/self/exe", O_RDONLY), 0);

	assert(mapped != MAP_FAILED);
	return mapped;
}

AT(mmap, map(old, 10001, RW, ANONYMOUS))
AT(shared, map(old, PAGE, RW, MAP_SHARED | MAP_ANONYMOUS))
AT(unmapped, map(old, 2 * PAGE + 1, RW, ANONYMOUS))
AT(holed, map(old, 10 * PAGE, RW, ANONYMOUS))
AT(left, map(old, 4 * PAGE, RW, ANONYMOUS))
AT(right, map(old, 4 * PAGE, RW, ANONYMOUS))
AT(under, map(old, 10 * PAGE, RW, ANONYMOUS))
AT(over, map(old, 2 * PAGE, RW, ANONYMOUS))
AT(file, map(old, PAGE, PROT_READ, MAP_PRIVATE))
AT(reserved, map(old, 8 * PAGE, PROT_NONE, ANONYMOUS))
AT(stack, map(old, 5 * PAGE, PROT_NONE, ANONYMOUS | MAP_STACK))
AT(mremap, mremap(old, 3 * PAGE, 300 * PAGE, MREMAP_MAYMOVE))
AT(mremap_shrunk, mremap(old, 3 * PAGE, PAGE, 0))
AT(mremap_file, mremap(old, PAGE, 2 * PAGE, MREMAP_MAYMOVE))
AT(mremap_reserved, mremap(old, 8 * PAGE, 16 * PAGE, MREMAP_MAYMOVE))
AT(failed_mremap, mremap(old, 3 * PAGE, too_much / 4, MREMAP_MAYMOVE))
AT(failed_mmap, mmap(old, too_much, RW, ANONYMOUS, -1, 0))

static void mappings(void)
{
	char *place = at_mmap(NULL);

	assert(munmap(place + 1, PAGE) && munmap(place, 0));
	assert(at_failed_mremap(place) == MAP_FAILED && at_failed_mmap(NULL) == MAP_FAILED);
	at_shared(NULL);
	at_stack(NULL);
	munmap(at_unmapped(NULL), 2 * PAGE + 1);
	munmap((char *)at_holed(NULL) + 2 * PAGE, 3 * PAGE);

	place = at_left(at_reserved(NULL));
	at_right(place + 4 * PAGE);
	munmap(place + 3 * PAGE, 3 * PAGE);

	place = at_under(NULL);
	at_over(place);
	at_file(place + 9 * PAGE);

	assert(at_mremap(at_unmapped(NULL)) != MAP_FAILED);
	assert(at_mremap_shrunk(at_unmapped(NULL)) != MAP_FAILED);
	assert(at_mremap_file(at_file(NULL)) != MAP_FAILED);
	assert(at_mremap_reserved(at_reserved(NULL)) != MAP_FAILED);
}

static void in_threads(void *(*work)(void *))
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		assert(!pthread_create(&threads[i], NULL, work, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* Each block is freed by whichever thread comes next. One round in ten leaks. */
static void *churn(void *unused)
{
	static void *_Atomic passed;

	for (long i = 0; i < rounds; i++) {
		free(atomic_exchange(&passed, at_moved(at_freed(NULL))));
		if (i % 10 == 0)
			at_malloc(NULL);
	}
	free(atomic_exchange(&passed, NULL));
	return NULL;
}

/* The place that one thread's mapping has left is often given to another at once. */
static void *churn_mappings(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		void *moved = at_mremap(at_unmapped(NULL));

		if (i % 2)
			munmap(moved, 300 * PAGE);
	}
	return NULL;
}

static void threads(void)
{
	in_threads(churn);
}

static void mapping_threads(void)
{
	in_threads(churn_mappings);
}

static void *early[4];

static void before(void)
{
	early[0] = at_freed(NULL);
	early[1] = at_freed(NULL);
	early[2] = at_unmapped(NULL);
	early[3] = at_unmapped(NULL);
}

static void after(void)
{
	free(early[0]);
	at_moved(early[1]);
	munmap(early[2], 3 * PAGE);
	at_mremap(early[3]);
}

AT(parent, malloc(1001))
AT(child, malloc(2003))

static void run_rest(void)
{
	execv("/proc/self/exe", rest);
	abort();
}

/* The child frees its copy of one block, and then runs the remaining scenes alone. */
static void forks(void)
{
	void *inherited = at_parent(NULL);
	int status;

	if (fork()) {
		wait(&status);
		exit(status != 0);
	}
	free(inherited);
	at_child(NULL);
}

static void vforks(void)
{
	int status;

	at_parent(NULL);
	if (!vfork())	    /* NOLINT: it is what is tested */
		run_rest(); /* NOLINT */
	wait(&status);
	at_parent(NULL);
	exit(status != 0);
}

static void *run_rest_in_thread(void *unused)
{
	run_rest();
	return NULL;
}

static void thread_execs(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_rest_in_thread, NULL);
	pause();
}

static void *kept[1000];
static int kept_count;

AT(kept, malloc(1000))

static void keep(void)
{
	for (int i = 0; i < 100; i++)
		kept[kept_count++] = at_kept(NULL);
}

static void release(void)
{
	for (int i = 0; i < 30; i++)
		free(kept[--kept_count]);
}

static void one(void)
{
	at_malloc(NULL);
}

static atomic_int signals;

static void on_alarm(int signal)
{
	munmap(mmap(NULL, PAGE, PROT_READ, ANONYMOUS, -1, 0), PAGE);
	signals++;
}

static void *allocate_under_signals(void *above)
{
	sigaltstack(&(stack_t){ .ss_sp = above, .ss_size = MIB / 8 }, NULL);
	pthread_sigmask(SIG_SETMASK, &(sigset_t){}, NULL);
	while (signals < 50)
		free(at_freed(NULL));
	return NULL;
}

/* The handler's stack lies above the thread's own. */
static void interrupted(void)
{
	struct sigaction action = { .sa_handler = on_alarm, .sa_flags = SA_ONSTACK };
	char above[MIB / 8];
	pthread_t thread;

	sigaction(SIGALRM, &action, NULL);
	sigaddset(&action.sa_mask, SIGALRM);
	sigprocmask(SIG_BLOCK, &action.sa_mask, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 3000 }, { 0, 3000 } }, NULL);
	pthread_create(&thread, NULL, allocate_under_signals, above);
	pthread_join(thread, NULL);
}

/* Small blocks take the places that others have just moved from. */
static void *resize_often(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		void *block = at_empty(NULL);

		at_calloc_small(NULL);
		free(at_moved(block));
	}
	return NULL;
}

static void resizing_threads(void)
{
	in_threads(resize_often);
}

static void swell(void)
{
	for (void *block = NULL;;)
		block = at_moved(block);
}

/* The first time it allocates, and after that it only resizes. */
static void resize(void)
{
	static void *block, *mapping;

	mapping = mapping ? at_mremap(mapping) : at_unmapped(NULL);
	block = at_grown(block);
}

static void odd_releases(void)
{
	void *block = at_freed(NULL);

	assert(munmap(at_mmap(NULL), 1UL << 60));
	if (!vfork()) {	     /* NOLINT: it is what is tested */
		free(block); /* NOLINT */
		_exit(0);
	}
}

static void nap(void)
{
	sleep(1);
}

static void await(void)
{
	char byte;

	assert(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) >= 0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "heap", heap },
		{ "mappings", mappings },
		{ "threads", threads },
		{ "mapping-threads", mapping_threads },
		{ "before", before },
		{ "after", after },
		{ "fork", forks },
		{ "vfork", vforks },
		{ "exec", run_rest },
		{ "thread-exec", thread_execs },
		{ "keep", keep },
		{ "release", release },
		{ "one", one },
		{ "nap", nap },
		{ "wait", await },
		{ "interrupted", interrupted },
		{ "resizing-threads", resizing_threads },
		{ "swell", swell },
		{ "resize", resize },
		{ "odd-releases", odd_releases },
	};

	for (rest = argv + 1; *rest; rest++) {
		rounds = strtol(*rest, NULL, 10) ?: rounds;
		for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
			if (!strcmp(*rest, scenes[i].name))
				scenes[i].play();
	}
	return 0;
}
