/*
 * frames [wait] [trap] [quiet] SHAPE[=N]...: reach target() through stacks of many shapes. `wait`
 * first waits for a byte or the end of stdin, and `trap` raises SIGTRAP for a tracer to start
 * stepping. target() makes a system call unless `quiet` came first.
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Neither inlined, nor cloned, nor left by a jump. */
#define FRAME __attribute__((noinline, used))
#define STAY() __asm__ volatile("" ::: "memory")

static int quiet;

FRAME void target(void)
{
	if (!quiet)
		syscall(SYS_getppid);
	STAY();
}

FRAME void repeat(long count)
{
	while (count-- > 0)
		target();
	STAY();
}

FRAME void deep(long depth) // NOLINT(misc-no-recursion)
{
	if (depth > 1)
		deep(depth - 1);
	else
		repeat(100);
	STAY();
}

FRAME void big(long count)
{
	volatile char buffer[100 << 10];

	buffer[0] = 0;
	repeat(count + buffer[0]);
	STAY();
}

/* Its frame is found through a saved copy of the stack pointer. */
FRAME void aligned(long count)
{
	volatile char fixed[64] __attribute__((aligned(64)));
	volatile char *grown = alloca(count % 64 + 1);

	fixed[0] = grown[0] = 0;
	repeat(count + fixed[0]);
	STAY();
}

FRAME void *worker(void *count)
{
	repeat((long)count);
	STAY();
	return NULL;
}

FRAME void threads(long count)
{
	pthread_t ids[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&ids[i], NULL, worker, (void *)count);
	for (int i = 0; i < 4; i++)
		pthread_join(ids[i], NULL);
}

FRAME void handler(int number)
{
	target();
	STAY();
}

FRAME void interrupt(long count, int flags)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	while (count-- > 0)
		raise(SIGUSR1);
	STAY();
}

FRAME void signals(long count)
{
	interrupt(count, 0);
	STAY();
}

FRAME void altstack(long count)
{
	static char room[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	interrupt(count, SA_ONSTACK | SA_SIGINFO);
	STAY();
}

/* kill() is a leaf, so its return address may be nowhere but in the signal's context. */
FRAME void killed(long count)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	while (count-- > 0)
		kill(getpid(), SIGUSR1);
	STAY();
}

/* A trampoline like musl's: nothing describes it, and it follows a call that never returns. */
void own_restorer(void);
#ifdef __aarch64__
__asm__(".pushsection .text; .balign 4; .cfi_startproc; bl abort; .cfi_endproc\n"
	".type __restore_rt, %function; own_restorer: __restore_rt: mov x8, #139; svc #0\n"
	".size __restore_rt, 8; .cfi_startproc; ret; .cfi_endproc; .popsection");
#endif

FRAME void restored(long count)
{
#ifdef __aarch64__
	const long has_restorer = 0x04000000;
	long action[] = { (long)handler, has_restorer, (long)own_restorer, 0 };

	syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, sizeof(long));
	while (count-- > 0)
		kill(getpid(), SIGUSR1);
#endif
	STAY();
}

#ifdef PADDING
/* So much that a copy of the file leaves the code out. */
__asm__(".pushsection .text; .skip 3 << 20; .popsection");
#endif

static sigjmp_buf recovered;

FRAME void recover(int number)
{
	target();
	siglongjmp(recovered, 1);
}

FRAME void null(long count)
{
	void (*volatile nothing)(void) = NULL;

	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = recover }, NULL);
	if (!sigsetjmp(recovered, 1))
		nothing();
	STAY();
}

FRAME int compare(const void *a, const void *b)
{
	target();
	return *(const int *)a - *(const int *)b;
}

FRAME void library(long count)
{
	int pair[] = { 2, 1 };
	char text[32];

	while (count-- > 0)
		qsort(pair, 2, sizeof(*pair), compare);
	snprintf(text, sizeof(text), "%d", pair[0]);
	STAY();
}

FRAME void clock_loop(long count)
{
	struct timespec now;

	while (count-- > 0)
		clock_gettime(CLOCK_MONOTONIC, &now);
	STAY();
}

FRAME void forked(long count)
{
	if (!fork()) {
		repeat(count);
		_exit(0);
	}
	wait(NULL);
}

FRAME void callback(void)
{
	target();
	STAY();
}

/* Load each of the libraries in $PLUGINS in turn, most likely at the same address. */
FRAME void plugins(long count)
{
	for (char *path = strtok(getenv("PLUGINS"), ":"); path; path = strtok(NULL, ":")) {
		void *plugin = dlopen(path, RTLD_NOW);

		((void (*)(void (*)(void), long))dlsym(plugin, "enter"))(callback, count);
		dlclose(plugin);
	}
}

FRAME void run_code(const char *code, size_t size, long count)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	memcpy(page, code, size);
	mprotect(page, 4096, PROT_READ | PROT_EXEC);
	__builtin___clear_cache(page, page + size);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	if (getenv("PERF_MAP") && (map = fopen(path, "w"))) {
		fprintf(map, "%lx %zx jitted code\n", (unsigned long)page, size);
		fclose(map);
	}
	while (count-- > 0)
		((void (*)(void (*)(void)))page)(callback);
	STAY();
}

#ifdef __aarch64__
#define PUSH "\xfd\x7b\xbe\xa9"		       /* stp x29, x30, [sp, #-32]! */
#define POP "\xfd\x7b\xc2\xa8\xc0\x03\x5f\xd6" /* ldp x29, x30, [sp], #32; ret */
#define SET_POINTER "\xfd\x03\x00\x91"	       /* mov x29, sp */
#define CLEAR_POINTER "\x1d\x00\x80\xd2"       /* mov x29, #0 */
#define CALL_ARGUMENT "\x00\x00\x3f\xd6"       /* blr x0 */
#define CALL_PAST_POP "\x03\x00\x00\x94"       /* bl */
#else
#define PUSH "\x55"		   /* push %rbp */
#define POP "\x5d\xc3"		   /* pop %rbp; ret */
#define SET_POINTER "\x48\x89\xe5" /* mov %rsp, %rbp */
#define CLEAR_POINTER "\x31\xed"   /* xor %ebp, %ebp */
#define CALL_ARGUMENT "\xff\xd7"   /* call *%rdi */
#define CALL_PAST_POP "\xe8\x02\0\0\0"
#endif
#define CODE(bytes) bytes, sizeof(bytes) - 1

FRAME void jit(long count)
{
	run_code(CODE(PUSH SET_POINTER CALL_ARGUMENT POP), count);
	STAY();
}

FRAME void opaque(long count)
{
	run_code(CODE(PUSH CLEAR_POINTER CALL_ARGUMENT POP), count);
	STAY();
}

/* Go, for one, ends a chain of frame pointers with a zero. */
FRAME void rooted(long count)
{
	run_code(CODE(PUSH CLEAR_POINTER CALL_PAST_POP POP PUSH SET_POINTER CALL_ARGUMENT POP),
		 count);
	STAY();
}

/* It leaves the frame pointer of its caller in place. */
void keeps_no_frame(void (*call)(void));
#ifdef __x86_64__
__asm__(".pushsection .text; .type keeps_no_frame, @function\n"
	"keeps_no_frame: push %rax; call *%rdi; pop %rax; ret\n"
	".size keeps_no_frame, . - keeps_no_frame; .popsection");
#elif defined(__aarch64__)
__asm__(".pushsection .text; .balign 4; .type keeps_no_frame, %function\n"
	"keeps_no_frame: str x30, [sp, #-16]!; blr x0; ldr x30, [sp], #16; ret\n"
	".size keeps_no_frame, . - keeps_no_frame; .popsection");
#endif

FRAME void frameless(long count)
{
#ifndef __i386__
	while (count-- > 0)
		keeps_no_frame(callback);
#endif
	STAY();
}

FRAME void *bottomless(void *depth) // NOLINT(misc-no-recursion)
{
	volatile char room[200];

	room[0] = 0;
	if (depth != MAP_FAILED)
		bottomless((char *)depth + room[0] + 1);
	STAY();
	return NULL;
}

FRAME void overflow(long count)
{
	bottomless(NULL);
}

FRAME void overflow_thread(long count)
{
	pthread_t id;

	pthread_create(&id, NULL, bottomless, NULL);
	pthread_join(id, NULL);
}

#define SMALL_STACK (1 << 20)

/* The last frame is so large that it steps over the guard page. */
FRAME void *bottomless_leap(void *depth) // NOLINT(misc-no-recursion)
{
	volatile char room[(long)depth < 2000 ? 1 : SMALL_STACK];

	room[0] = 0;
	if (depth != MAP_FAILED)
		bottomless_leap((char *)depth + room[0] + 1);
	STAY();
	return NULL;
}

FRAME void overflow_leap(long count)
{
	pthread_attr_t small;
	pthread_t id;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, SMALL_STACK);
	pthread_create(&id, &small, bottomless_leap, NULL);
	pthread_join(id, NULL);
}

void left(long path, int bits);
void right(long path, int bits);

#define BRANCH(name)                                                   \
	FRAME void name(long path, int bits)                           \
	{                                                              \
		if (bits)                                              \
			(path & 1 ? left : right)(path / 2, bits - 1); \
		else                                                   \
			target();                                      \
		__asm__ volatile("" ::"r"(#name));                     \
	}
BRANCH(left)  // NOLINT(misc-no-recursion)
BRANCH(right) // NOLINT(misc-no-recursion)

/* That many different stacks, once each. */
FRAME void distinct(long count)
{
	for (long path = 0; path < count; path++)
		left(path, 18);
	STAY();
}

/* One stack of 20 frames. Prints the time of each call in ns, once the first ones are past. */
FRAME void timed(long count)
{
	struct timespec start, end;

	left(0x555, 13);
	usleep(100000);
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long i = 0; i < count; i++)
		left(0x555, 13);
	clock_gettime(CLOCK_MONOTONIC, &end);
	fprintf(stderr, "%.1f ns\n",
		((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / count);
}

/* clang-format off */
#define SHAPE(name) { #name, name }
/* clang-format on */

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long count);
	} shapes[] = {
		SHAPE(repeat),	      SHAPE(deep),	 SHAPE(big),	  SHAPE(aligned),
		SHAPE(threads),	      SHAPE(signals),	 SHAPE(altstack), SHAPE(null),
		SHAPE(library),	      SHAPE(clock_loop), SHAPE(forked),	  SHAPE(plugins),
		SHAPE(jit),	      SHAPE(opaque),	 SHAPE(distinct), SHAPE(timed),
		SHAPE(rooted),	      SHAPE(frameless),	 SHAPE(overflow), SHAPE(overflow_thread),
		SHAPE(overflow_leap), SHAPE(killed),	 SHAPE(restored)
	};

	for (int i = 1; i < argc; i++) {
		char *count = strchr(argv[i], '='), byte;

		if (count)
			*count++ = '\0';
		if (!strcmp(argv[i], "wait") && (write(1, "\n", 1) < 0 || read(0, &byte, 1) < 0))
			return 1;
		if (!strcmp(argv[i], "trap"))
			raise(SIGTRAP);
		quiet |= !strcmp(argv[i], "quiet");
		for (size_t j = 0; j < sizeof(shapes) / sizeof(*shapes); j++)
			if (!strcmp(argv[i], shapes[j].name))
				shapes[j].run(count ? strtol(count, NULL, 10) : 1);
	}
	return 0;
}
