/*
 * contention WORK THREADS ROUNDS [FILE]: threads that preempt each other, each doing a known amount
 * of work. A real-time thread wakes all the while, so that even a lazy kernel preempts at once.
 *
 *	lseek	seeks to 1, 2, ... which is also each call's result
 *	access	asks for "/" and "x" by turns, with the very same registers
 *	flock	locks a file of its own
 *	malloc	allocates and frees
 *	signal	sends itself SIGUSR1
 *	fork	has a child that exits with 7
 *	read	reads 4 KiB of FILE directly, each time from another place
 *	maps	reads a BPF map, until it is killed
 *	storage	replaces its BPF task storage, likewise
 */
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS_MAX 256
#define BLOCK 4096

static long rounds;
static char kind[16];
static const char *path;
static pthread_barrier_t start;

static void read_map(void)
{
	static char value[16384];
	union bpf_attr map = { .map_type = BPF_MAP_TYPE_ARRAY,
			       .key_size = 4,
			       .value_size = sizeof(value),
			       .max_entries = 1 };
	union bpf_attr lookup = { .map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map)),
				  .key = (long)&(int){ 0 },
				  .value = (long)value };

	for (;;)
		assert(!syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof(lookup)));
}

static void replace_storage(void)
{
	struct {
		struct btf_header header;
		struct btf_type number;
		__u32 bits;
		char names[4];
	} types = { { BTF_MAGIC, BTF_VERSION, 0, sizeof(types.header), 0, 16, 16, 4 },
		    { .name_off = 1, .info = BTF_KIND_INT << 24, .size = 4 },
		    32,
		    "\0i" };
	union bpf_attr load = { .btf = (long)&types, .btf_size = sizeof(types) };
	union bpf_attr map = { .map_type = BPF_MAP_TYPE_TASK_STORAGE,
			       .key_size = 4,
			       .value_size = 4,
			       .map_flags = BPF_F_NO_PREALLOC,
			       .btf_fd = syscall(SYS_bpf, BPF_BTF_LOAD, &load, sizeof(load)),
			       .btf_key_type_id = 1,
			       .btf_value_type_id = 1 };
	int self = syscall(SYS_pidfd_open, getpid(), 0);
	union bpf_attr update = { .map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map)),
				  .key = (long)&self,
				  .value = (long)&self };

	for (;;)
		assert(!syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof(update)));
}

static void *work(void *argument)
{
	int fd = path ? open(path, O_RDONLY | O_DIRECT) : memfd_create("file", 0);
	_Alignas(BLOCK) char block[BLOCK];
	long number = (long)argument;

	pthread_barrier_wait(&start);
	for (long i = 1; i <= rounds; i++) {
		if (!strcmp(kind, "lseek")) {
			lseek(fd, i, SEEK_SET);
		} else if (!strcmp(kind, "access")) {
			strcpy(block, i % 2 ? "/" : "x");
#ifdef SYS_access
			syscall(SYS_access, block, F_OK, 0L, 0L, 0L, 0L);
#else
			syscall(SYS_faccessat, AT_FDCWD, block, F_OK, 0L, 0L, 0L);
#endif
		} else if (!strcmp(kind, "flock")) {
			flock(fd, LOCK_SH);
		} else if (!strcmp(kind, "malloc")) {
			void *volatile memory = malloc(10);

			free(memory);
		} else if (!strcmp(kind, "signal")) {
			syscall(SYS_tkill, gettid(), SIGUSR1);
		} else if (!strcmp(kind, "fork")) {
#ifdef SYS_fork
			pid_t child = syscall(SYS_fork);
#else
			pid_t child = syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L);
#endif

			if (!child)
				_exit(7);
			waitpid(child, NULL, 0);
		} else if (!strcmp(kind, "read")) {
			/* With a gap, so that no two are merged. */
			assert(pread(fd, block, BLOCK, 2 * BLOCK * (number * rounds + i)) == BLOCK);
		} else if (!strcmp(kind, "storage")) {
			replace_storage();
		} else {
			read_map();
		}
		if (number % 2 && i % 16 == 0)
			usleep(200);
	}
	return NULL;
}

static void *disturb(void *unused)
{
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	for (;;)
		usleep(2000);
	return NULL;
}

static void ignore(int signal)
{
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX], disturber;
	long count = strtol(argv[2], NULL, 10);

	strncpy(kind, argv[1], sizeof(kind) - 1);
	rounds = strtol(argv[3], NULL, 10);
	path = argv[4];
	signal(SIGUSR1, ignore);
	pthread_barrier_init(&start, NULL, count);
	pthread_create(&disturber, NULL, disturb, NULL);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, (void *)i);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}
