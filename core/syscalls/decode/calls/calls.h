/* What every file of rows needs, and the types that a few of them share. */
#pragma once

#include "core/syscalls/decode/layouts.h"
#include "core/syscalls/decode/walk.h"

#include <string.h>

extern const struct type t_at_flags, t_whence, t_clone_namespaces, t_rusage, t_sigevent;
extern const struct type t_sigset32;
extern const struct type t_pid_or_group; /* a group if it is negative */
extern const struct type t_time;	 /* seconds since 1970, with the date */

extern const struct result r_signal;

/* A signal set whose size in bytes is `size`; any but the kernel's leaves it an address. */
#define SIGSET(size) SWITCH(size, t_none, (8, t_sigset), (4, t_sigset32))
extern const struct type t_sigset_argument; /* struct { sigset_t *; size_t; } */

/* "(left {tv_sec=1, tv_nsec=0})" and the like are made of these. */
static inline struct decoder *note_part(struct decoder *d, const char *key)
{
	put_raw(member(d, key), key);
	put_raw(d, " ");
	return d;
}

/* A note of one word, unless that is NULL. */
static inline void put_note_word(struct decoder *d, const char *key, const char *word)
{
	if (!word)
		return;
	put_open(d, GROUP_NOTE);
	put_word(member(d, key), word);
	put_close(d);
}
