/* The structures of the calls in cmd/syscalls/table/calls, as of Linux 6.1. */
#pragma once

#include "cmd/syscalls/decode/abi.h"

struct uapi_io_event {
	uint64_t data, obj;
	int64_t res, res2;
};

struct uapi_iocb {
	uint64_t aio_data;
	uint32_t aio_key;
	int32_t aio_rw_flags;
	uint16_t aio_lio_opcode;
	int16_t aio_reqprio;
	uint32_t aio_fildes;
	uint64_t aio_buf, aio_nbytes;
	int64_t aio_offset;
	uint64_t aio_reserved2;
	uint32_t aio_flags, aio_resfd;
};

struct uapi_f_owner_ex {
	int32_t type, pid;
};

struct uapi_open_how {
	uint64_t flags, mode, resolve;
};

struct uapi_futex_waitv {
	uint64_t val, uaddr;
	uint32_t flags, __reserved;
};

struct uapi_user_cap_data_struct {
	uint32_t effective, permitted, inheritable;
};

struct uapi_user_cap_header_struct {
	uint32_t version;
	int32_t pid;
};

struct uapi_msginfo {
	int32_t msgpool, msgmap, msgmax, msgmnb, msgmni, msgssz, msgtql;
	uint16_t msgseg;
};

struct uapi_sembuf {
	uint16_t sem_num;
	int16_t sem_op, sem_flg;
};

struct uapi_seminfo {
	int32_t semmap, semmni, semmns, semmnu, semmsl, semopm, semume, semusz, semvmx, semaem;
};

struct uapi_mount_attr {
	uint64_t attr_set, attr_clr, propagation, userns_fd;
};

struct uapi_epoll_event {
	uint32_t events;
	uint64_t data;
} ARCH_EPOLL_PACKED;

struct uapi_pollfd {
	int32_t fd;
	int16_t events, revents;
};

struct uapi_clone_args {
	uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, set_tid,
		set_tid_size, cgroup;
};

struct uapi_kcmp_epoll_slot {
	uint32_t efd, tfd, toff;
};

struct uapi_rlimit64 {
	uint64_t rlim_cur, rlim_max;
};

struct uapi_sched_attr {
	uint32_t size, sched_policy;
	uint64_t sched_flags;
	int32_t sched_nice;
	uint32_t sched_priority;
	uint64_t sched_runtime, sched_deadline, sched_period;
	uint32_t sched_util_min, sched_util_max;
};

struct uapi_landlock_path_beneath_attr {
	uint64_t allowed_access;
	int32_t parent_fd;
} __attribute__((packed));

struct uapi_statx_timestamp {
	int64_t tv_sec;
	uint32_t tv_nsec;
	int32_t __reserved;
};

struct uapi_statx {
	uint32_t stx_mask, stx_blksize;
	uint64_t stx_attributes;
	uint32_t stx_nlink, stx_uid, stx_gid;
	uint16_t stx_mode, __spare0[1];
	uint64_t stx_ino, stx_size, stx_blocks, stx_attributes_mask;
	struct uapi_statx_timestamp stx_atime, stx_btime, stx_ctime, stx_mtime;
	uint32_t stx_rdev_major, stx_rdev_minor, stx_dev_major, stx_dev_minor;
	uint64_t stx_mnt_id;
	uint32_t stx_dio_mem_align, stx_dio_offset_align;
	uint64_t __spare3[12];
};

struct uapi_new_utsname {
	char sysname[65], nodename[65], release[65], version[65], machine[65], domainname[65];
};

struct uapi_old_utsname {
	char sysname[65], nodename[65], release[65], version[65], machine[65];
};

struct uapi_oldold_utsname {
	char sysname[9], nodename[9], release[9], version[9], machine[9];
};

struct uapi_timezone {
	int32_t tz_minuteswest, tz_dsttime;
};
