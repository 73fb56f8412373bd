/* The structures that each processor spells in its own way. Include decode/layouts.h for them. */
#pragma once

#include "cmd/syscalls/x86_64/abi.h"

struct stat_64 {
	uint64_t st_dev, st_ino, st_nlink;
	uint32_t st_mode, st_uid, st_gid;
	uint64_t st_rdev, st_size, st_blksize, st_blocks;
	uint64_t st_atime, st_atime_nsec, st_mtime, st_mtime_nsec, st_ctime, st_ctime_nsec;
	uint64_t unused[3];
};

struct semid64_ds_64 {
	struct ipc64_perm_64 sem_perm;
	uint64_t sem_otime, otime_high, sem_ctime, ctime_high, sem_nsems, unused[2];
};

/* A signal frame as rt_sigreturn finds it, the return address popped. */
struct signal_frame_64 {
	uint64_t uc_flags, uc_link, uc_stack[3], uc_mcontext[32];
	uint64_t mask;
};

struct signal_frame_32 {
	uint32_t arguments[3], siginfo[32];
	uint32_t uc_flags, uc_link, uc_stack[3], uc_mcontext[22];
	compat_u64 mask;
};

/* The same for sigreturn, which has the mask in two halves. */
struct old_signal_frame_32 {
	uint32_t registers[20], oldmask, cr2;
	uint32_t fpstate[156];
	uint32_t extramask;
};
