/* What every file of rows needs, and the types that a few of them share. */
#pragma once

#include "core/syscalls/decode/layouts.h"
#include "core/syscalls/decode/walk.h"

#include <string.h>

extern const struct type t_at_flags, t_whence, t_clone_namespaces, t_rusage, t_sigevent;
extern const struct type t_sigset32, t_user_desc, t_capability, t_file_system;
extern const struct type t_tls;		 /* what CLONE_SETTLS takes */
extern const struct type t_range;	 /* an iovec whose data is not shown */
extern const struct type t_pid_or_group; /* a group if it is negative */
extern const struct type t_time;	 /* seconds since 1970, with the date */

extern const struct result r_address, r_signal;

/* A path whose last symlink is not followed if register `flags` has AT_SYMLINK_NOFOLLOW. */
#define AT_PATH(flags) TYPE(CASES(ARG32(flags), t_link_path, (0, t_path)), .mask = 0x100)
/* A string that is never cut like a path, but names no file. */
extern const struct type t_name;

/* A signal set whose size in bytes is `size`; any but the kernel's leaves it an address. */
#define SIGSET(size) SWITCH(size, t_none, (8, t_sigset))
extern const struct type t_sigset_argument; /* struct { sigset_t *; size_t; } */

/* Among flags: the size of huge pages in their top six bits, as 21<<MAP_HUGE_SHIFT. */
void put_huge_size(struct decoder *d, uint64_t flags, const char *shift_name);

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

/* A note that spells out the flags that were returned. */
static inline void put_note_flags(struct decoder *d, const struct names *names)
{
	if (!d->regs->ret && !names_find(names, 0))
		return;
	put_open(d, GROUP_NOTE);

	put_flags(member(d, "flags"), names, d->regs->ret);
	put_close(d);
}
