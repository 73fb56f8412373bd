/* What every file of rows needs, and the types that a few of them share. */
#pragma once

#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/decode/types.h"
#include "cmd/syscalls/decode/walk.h"

/* As in <sys/param.h>, which brings in what clashes with the kernel's headers. */
#define MIN(a, b) (((a) < (b)) ? (a) : (b))

extern const struct type t_at_flags, t_whence, t_rusage, t_sigevent;
extern const struct type t_capability, t_file_system;
extern const struct type t_tls, t_backwards_tls; /* of clone3 and clone; from ARCH/calls.c */
extern const struct type t_time;		 /* seconds since 1970, with the date */

extern const struct result r_address, r_signal;

/* The classes of a call that takes a directory's descriptor and a path. */
#define AT_FILE (CLASS_DESC | CLASS_FILE)
/* A path whose last symlink is not followed if register `flags` has AT_SYMLINK_NOFOLLOW. */
#define AT_PATH(flags) TYPE(CASES(ARG32(flags), t_link_path, (0, t_path)), .mask = 0x100)

/* A signal set whose size in bytes is `size`; any but the kernel's leaves it an address. */
#define SIGSET(size) SWITCH(size, t_none, (8, t_sigset))
extern const struct type t_sigset_argument; /* struct { sigset_t *; size_t; } */

/* Among flags: the size of huge pages in their top six bits, as 21<<MAP_HUGE_SHIFT. */
#define HUGE_BITS ((uint64_t)0x3f << 26)
void put_huge_size(struct decoder *d, uint64_t flags, const char *shift_name);
