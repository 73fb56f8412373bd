/* Small macros, and the guards that release a resource when its variable leaves scope. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN, MAX, roundup */
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/* clang-format off */
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))
/* clang-format on */
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define _printf_(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* Three-way comparison for qsort(), safe where a subtraction would overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Binary search: the first `index` below `count` for which `before` is false, or else `count`. */
#define partition_point(index, count, before)                     \
	({                                                        \
		size_t low_ = 0, high_ = (count);                 \
		while (low_ < high_) {                            \
			size_t index = low_ + (high_ - low_) / 2; \
			if (before)                               \
				low_ = (index) + 1;               \
			else                                      \
				high_ = (index);                  \
		}                                                 \
		low_;                                             \
	})

#define _cleanup_(guard) __attribute__((cleanup(guard)))

/* Define the guard `releasep` for a variable of the pointer type `type`. */
#define DEFINE_CLEANUP(type, release)                                        \
	__attribute__((unused)) static inline void release##p(type *guarded) \
	{                                                                    \
		if (*guarded)                                                \
			release(*guarded);                                   \
	}                                                                    \
	struct needs_semicolon

/* Move a resource out of its guarded variable. */
#define TAKE(variable, empty)                         \
	({                                            \
		typeof(variable) taken_ = (variable); \
		(variable) = (empty);                 \
		taken_;                               \
	})
#define TAKE_PTR(variable) TAKE(variable, NULL)
#define TAKE_FD(variable) TAKE(variable, -1)

DEFINE_CLEANUP(FILE *, fclose);
DEFINE_CLEANUP(DIR *, closedir);

static inline void freep(void *guarded)
{
	free(*(void **)guarded);
}

static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
