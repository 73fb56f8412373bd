/*
 * For programs that make many calls with made-up arguments, so that two tracers can be compared.
 * A seccomp filter keeps the calls from the kernel, and all their memory is at fixed addresses.
 *
 *	PROGRAM ERRNO [STEP]
 *
 * Each call fails with ERRNO, or returns 0 if that is 0. With STEP, only one in so many is made.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ARENA ((char *)0x10000000)
#define ARENA_SIZE 0x40000
#define BAD (ARENA + ARENA_SIZE)
#define BLOCK 4096

/* The arena starts with one block of each. */
enum filling {
	ZEROS,
	PATTERN,
	ONES,
	SMALL,
	FILLINGS
};

static size_t arena_used = FILLINGS * BLOCK;
static unsigned int step = 1;

static inline void *filled(enum filling filling)
{
	return ARENA + filling * BLOCK;
}

/* A copy in the arena, which lasts for the next hundred calls or so. */
static inline void *keep(const void *data, size_t size)
{
	char *at;

	if (arena_used + size + BLOCK > ARENA_SIZE)
		arena_used = FILLINGS * BLOCK;
	at = ARENA + arena_used;
	arena_used += (size + 7) & ~7UL;
	memset(at + size, 0, 512);
	return memcpy(at, data, size);
}

#define KEEP(type, ...) ((type *)keep(&(type){ __VA_ARGS__ }, sizeof(type)))
#define WORDS(...) keep((uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }))
#define LONGS(...) keep((unsigned long[]){ __VA_ARGS__ }, sizeof((unsigned long[]){ __VA_ARGS__ }))
#define TEXT(text) keep(text, sizeof(text))
#define ADDRESS(pointer) ((uintptr_t)(pointer))

static inline void make_call(long nr, const unsigned long args[6])
{
	static uint32_t chance;

	chance = chance * 1664525 + 1013904223;
	if ((chance >> 16) % step == 0)
		syscall(nr, args[0], args[1], args[2], args[3], args[4], args[5]);
}

#define SIX(a, b, c, d, e, f, ...)                                                     \
	(unsigned long[])                                                              \
	{                                                                              \
		ADDRESS(a), ADDRESS(b), ADDRESS(c), ADDRESS(d), ADDRESS(e), ADDRESS(f) \
	}
#define CALL(name, ...) make_call(SYS_##name, SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0))

/* After this the program can do nothing but exit. */
static inline void sweep_start(int argc, char **argv)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
		/* A tracer that injects a result turns the call into number -1. */
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, -1, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K,
			 SECCOMP_RET_ERRNO | (argc > 1 ? strtol(argv[1], NULL, 10) : 0)),
	};

	if (argc > 2)
		step = strtol(argv[2], NULL, 10);
	if (mmap(ARENA, ARENA_SIZE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0) != ARENA)
		exit(2);
	for (size_t i = 0; i < BLOCK; i++) {
		ARENA[PATTERN * BLOCK + i] = i + 1;
		ARENA[ONES * BLOCK + i] = -1;
		ARENA[SMALL * BLOCK + i] = i % 8 == 0;
	}
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ COUNT(rules), rules }))
		exit(2);
}
