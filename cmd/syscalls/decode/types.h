/* The types and results that more than one part of the table uses. */
#pragma once

#include "cmd/syscalls/decode/schema.h"

extern const struct type t_none;

/* Numbers. In a structure any of a kind will do, since the member's size counts. */
extern const struct type t_int, t_uint, t_hex; /* 32 bits */
extern const struct type t_long, t_ulong, t_hex_long;
extern const struct type t_s64, t_u64, t_hex64;
extern const struct type t_u8, t_u16, t_s16, t_hex8, t_hex16;
extern const struct type t_mask; /* as by %#08x */
extern const struct type t_addr; /* NULL or hex, never followed */

extern const struct type t_fd, t_dirfd;
extern const struct type t_pid, t_tid, t_pgid; /* for -Y and --decode-pids */
extern const struct type t_pid_or_group;       /* a group if it is negative */
extern const struct type t_uid, t_uid16;       /* or a gid; all ones is -1 */
extern const struct type t_mode;	       /* 0644 */
extern const struct type t_file_mode;	       /* S_IFREG|0644 */
extern const struct type t_dev;		       /* makedev(0x1, 0x3) */
extern const struct type t_kernel_version;     /* KERNEL_VERSION(6, 1, 0) */
extern const struct type t_signal, t_clock;
extern const struct type t_errno;	  /* -ENOENT for -2 */
extern const struct type t_open_flags;	  /* with the access mode */
extern const struct type t_fd_open_flags; /* without: O_CLOEXEC, O_NONBLOCK */
extern const struct type t_poll_events, t_rw_flags, t_ioprio;
extern const struct type t_audit_arch, t_perf_type, t_clone_namespaces, t_file_xflags;

/* Pointers, read at entry. */
extern const struct type t_path, t_link_path; /* the second is TYPE_NOFOLLOW */
extern const struct type t_string;	      /* cut by -s */
extern const struct type t_name;	      /* never cut, like a path, but it names no file */

/* Memory. */
extern const struct type t_chars; /* a member `char name[N]` */
extern const struct type t_hex_bytes;
extern const struct type t_reserved, t_reserved64; /* a member that is an array of numbers in hex */
extern const struct type t_timespec, t_timeval;	   /* of longs */
extern const struct type t_timespec64;
extern const struct type t_sigset; /* the kernel's 64 bits */
extern const struct type t_siginfo;
extern const struct type t_iov_range;			/* an iovec whose data is not shown */
extern const struct type t_sock_fprog, t_seccomp_fprog; /* classic BPF */

extern const struct result r_int, r_hex, r_fd, r_pid, r_tid;

#define PID(kind) CUSTOM(32, show_pid, .flags = TYPE_PID, .variant = (kind))
void show_pid(struct decoder *d, uint64_t pid);
/* An int of type `of`, unless the names `special` have it. */
#define OR_SPECIAL(of, special, ...) \
	CUSTOM(32, show_special, .target = &(of), .names = &(special), __VA_ARGS__)
void show_special(struct decoder *d, uint64_t value);
/* A structure of 64 bits of seconds and 32 of nanoseconds, followed by its date. */
#define DATED(...) TYPE(FIELDS(__VA_ARGS__), .show_data = show_dated)
void show_dated(struct decoder *d, const void *data, size_t size);

/* Of an SQE. */
extern const struct names uring_opcodes, uring_entry_flags;

/* Any text for `value`, or NULL. */
const char *names_find(const struct names *names, uint64_t value);

/* S_IFMT, which the kernel's headers hide from anything that has seen glibc's. */
#define FILE_TYPE_MASK 0170000
