/*
 * The structures that differ between the ABIs, as `struct NAME_64` and `struct NAME_32`.
 * test/unit/layouts.h checks both against the kernel's headers.
 */
#pragma once

#include "cmd/syscalls/decode/abi.h"

#include <stddef.h>

#define LAYOUT_SIZE(abi, tag) \
	((abi) == ABI_COMPAT ? sizeof(struct tag##_32) : sizeof(struct tag##_64))
#define LAYOUT_OFFSET(abi, tag, member)                            \
	((abi) == ABI_COMPAT ? offsetof(struct tag##_32, member) : \
			       offsetof(struct tag##_64, member))

#define ABI(name) name##_64
#define long_t int64_t
#define ulong_t uint64_t
#define u64_t uint64_t
#include "cmd/syscalls/decode/layouts.def"
#undef ABI
#undef long_t
#undef ulong_t
#undef u64_t

#define ABI(name) name##_32
#define long_t int32_t
#define ulong_t uint32_t
#define u64_t compat_u64
#include "cmd/syscalls/decode/layouts.def" /* NOLINT(readability-duplicate-include) */
#undef ABI
#undef long_t
#undef ulong_t
#undef u64_t

/* What only 32-bit programs have, or have in another shape. */

struct stat_32 {
	uint32_t st_dev, st_ino;
	uint16_t st_mode, st_nlink, st_uid, st_gid;
	uint32_t st_rdev, st_size, st_blksize, st_blocks;
	uint32_t st_atime, st_atime_nsec, st_mtime, st_mtime_nsec, st_ctime, st_ctime_nsec;
	uint32_t unused[2];
};

struct stat64_32 {
	compat_u64 st_dev;
	uint32_t padding, short_ino, st_mode, st_nlink, st_uid, st_gid;
	compat_u64 st_rdev;
	uint32_t more_padding;
	compat_u64 st_size;
	uint32_t st_blksize;
	compat_u64 st_blocks;
	uint32_t st_atime, st_atime_nsec, st_mtime, st_mtime_nsec, st_ctime, st_ctime_nsec;
	compat_u64 st_ino;
};

struct old_stat_32 {
	uint16_t st_dev, st_ino, st_mode, st_nlink, st_uid, st_gid, st_rdev;
	uint32_t st_size, st_atime, st_mtime, st_ctime;
};

struct old_sigaction_32 {
	uint32_t handler, sa_mask, sa_flags, sa_restorer;
};

struct semid64_ds_32 {
	struct ipc64_perm_32 sem_perm;
	uint32_t sem_otime, otime_high, sem_ctime, ctime_high, sem_nsems, unused[2];
};

#include ARCH_SYSCALLS(layouts.h)
