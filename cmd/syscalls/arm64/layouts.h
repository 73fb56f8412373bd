/* The structures that each processor spells in its own way. Include decode/layouts.h for them. */
#pragma once

#include "cmd/syscalls/arm64/abi.h"

struct stat_64 {
	uint64_t st_dev, st_ino;
	uint32_t st_mode, st_nlink, st_uid, st_gid;
	uint64_t st_rdev, padding, st_size;
	uint32_t st_blksize;
	uint64_t st_blocks;
	uint64_t st_atime, st_atime_nsec, st_mtime, st_mtime_nsec, st_ctime, st_ctime_nsec;
	uint32_t unused[2];
};

struct semid64_ds_64 {
	struct ipc64_perm_64 sem_perm;
	uint64_t sem_otime, sem_ctime, sem_nsems, unused[2];
};

/* The start of a signal frame, as rt_sigreturn finds it. */
struct signal_frame_64 {
	uint64_t siginfo[16];
	uint64_t uc_flags, uc_link, uc_stack[3];
	uint64_t mask;
};

struct signal_frame_32 {
	uint32_t siginfo[32];
	uint32_t uc_flags, uc_link, uc_stack[3], uc_mcontext[21];
	compat_u64 mask;
};

/* The same for sigreturn, which has the mask in two halves. */
struct old_signal_frame_32 {
	uint32_t uc_flags, uc_link, uc_stack[3], uc_mcontext[21];
	uint32_t oldmask, extramask;
};
