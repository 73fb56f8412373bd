/* layouts.def against the kernel's headers. test_syscalls_rows.py compiles this for each ABI. */
#include "cmd/syscalls/decode/layouts.h"

#include <stddef.h>

#include <asm/stat.h>
#include <asm/statfs.h>
#include <linux/fcntl.h>
#include <linux/kexec.h>
#include <linux/mqueue.h>
#include <linux/msg.h>
#include <linux/resource.h>
#include <linux/sem.h>
#include <linux/shm.h>
#include <linux/signal.h>
#include <linux/sysctl.h>
#include <linux/sysinfo.h>
#include <linux/time.h>
#include <linux/times.h>
#include <linux/timex.h>
#include <linux/uio.h>
#include <linux/utime.h>

#ifdef __i386__
#define OURS(tag) struct tag##_32
#else
#define OURS(tag) struct tag##_64
#endif

#define SIZE(ours, theirs) _Static_assert(sizeof(OURS(ours)) == sizeof(struct theirs), #ours)
#define MEMBER_AS(ours, theirs, member, their_member)                                           \
	_Static_assert(offsetof(OURS(ours), member) == offsetof(struct theirs, their_member) && \
			       sizeof(((OURS(ours) *)0)->member) ==                             \
				       sizeof(((struct theirs *)0)->their_member),              \
		       #ours "." #member)
#define MEMBER(ours, theirs, member) MEMBER_AS(ours, theirs, member, member)

SIZE(timespec, __kernel_old_timespec);
MEMBER(timespec, __kernel_old_timespec, tv_sec);
MEMBER(timespec, __kernel_old_timespec, tv_nsec);
SIZE(timeval, __kernel_old_timeval);
MEMBER(timeval, __kernel_old_timeval, tv_sec);
MEMBER(timeval, __kernel_old_timeval, tv_usec);
SIZE(itimerspec, itimerspec);
MEMBER(itimerspec, itimerspec, it_value);
SIZE(itimerval, itimerval);
MEMBER(itimerval, itimerval, it_value);
SIZE(utimbuf, utimbuf);
MEMBER(utimbuf, utimbuf, modtime);
SIZE(tms, tms);
MEMBER(tms, tms, tms_stime);
MEMBER(tms, tms, tms_cstime);
SIZE(range, iovec);
MEMBER(range, iovec, iov_len);
SIZE(timex, timex);
MEMBER(timex, timex, offset);
MEMBER(timex, timex, status);
MEMBER(timex, timex, constant);
MEMBER(timex, timex, time);
MEMBER(timex, timex, tick);
MEMBER(timex, timex, shift);
MEMBER(timex, timex, stabil);
MEMBER(timex, timex, stbcnt);
MEMBER(timex, timex, tai);
SIZE(rusage, rusage);
MEMBER(rusage, rusage, ru_stime);
MEMBER(rusage, rusage, ru_maxrss);
MEMBER(rusage, rusage, ru_inblock);
MEMBER(rusage, rusage, ru_nivcsw);
SIZE(rlimit, rlimit);
MEMBER(rlimit, rlimit, rlim_max);
SIZE(sysinfo, sysinfo);
MEMBER(sysinfo, sysinfo, loads);
MEMBER(sysinfo, sysinfo, totalram);
MEMBER(sysinfo, sysinfo, freeswap);
MEMBER(sysinfo, sysinfo, procs);
MEMBER(sysinfo, sysinfo, totalhigh);
MEMBER(sysinfo, sysinfo, mem_unit);
SIZE(flock, flock);
MEMBER(flock, flock, l_whence);
MEMBER(flock, flock, l_start);
MEMBER(flock, flock, l_len);
MEMBER(flock, flock, l_pid);
SIZE(flock64, flock64);
MEMBER(flock64, flock64, l_start);
MEMBER(flock64, flock64, l_len);
MEMBER(flock64, flock64, l_pid);
SIZE(statfs, statfs);
MEMBER(statfs, statfs, f_bsize);
MEMBER(statfs, statfs, f_blocks);
MEMBER(statfs, statfs, f_ffree);
MEMBER(statfs, statfs, f_fsid);
MEMBER(statfs, statfs, f_namelen);
MEMBER(statfs, statfs, f_frsize);
MEMBER(statfs, statfs, f_flags);
SIZE(statfs64, statfs64);
MEMBER(statfs64, statfs64, f_blocks);
MEMBER(statfs64, statfs64, f_ffree);
MEMBER(statfs64, statfs64, f_fsid);
MEMBER(statfs64, statfs64, f_namelen);
MEMBER(statfs64, statfs64, f_flags);
SIZE(sigaltstack, sigaltstack);
MEMBER(sigaltstack, sigaltstack, ss_flags);
MEMBER(sigaltstack, sigaltstack, ss_size);
MEMBER(sigevent, sigevent, sigev_signo);
MEMBER(sigevent, sigevent, sigev_notify);
SIZE(mq_attr, mq_attr);
MEMBER(mq_attr, mq_attr, mq_maxmsg);
MEMBER(mq_attr, mq_attr, mq_curmsgs);
SIZE(ipc64_perm, ipc64_perm);
MEMBER(ipc64_perm, ipc64_perm, key);
MEMBER(ipc64_perm, ipc64_perm, uid);
MEMBER(ipc64_perm, ipc64_perm, gid);
MEMBER(ipc64_perm, ipc64_perm, cuid);
MEMBER(ipc64_perm, ipc64_perm, cgid);
MEMBER(ipc64_perm, ipc64_perm, seq);
SIZE(msqid64_ds, msqid64_ds);
MEMBER(msqid64_ds, msqid64_ds, msg_cbytes);
MEMBER(msqid64_ds, msqid64_ds, msg_qnum);
MEMBER(msqid64_ds, msqid64_ds, msg_qbytes);
MEMBER(msqid64_ds, msqid64_ds, msg_lspid);
MEMBER(msqid64_ds, msqid64_ds, msg_lrpid);
SIZE(shmid64_ds, shmid64_ds);
MEMBER(shmid64_ds, shmid64_ds, shm_segsz);
MEMBER(shmid64_ds, shmid64_ds, shm_cpid);
MEMBER(shmid64_ds, shmid64_ds, shm_lpid);
MEMBER(shmid64_ds, shmid64_ds, shm_nattch);
SIZE(semid64_ds, semid64_ds);
MEMBER(semid64_ds, semid64_ds, sem_otime);
MEMBER(semid64_ds, semid64_ds, sem_ctime);
MEMBER(semid64_ds, semid64_ds, sem_nsems);
SIZE(shminfo64, shminfo64);
MEMBER(shminfo64, shminfo64, shmmin);
MEMBER(shminfo64, shminfo64, shmall);
SIZE(shm_info, shm_info);
MEMBER(shm_info, shm_info, shm_tot);
MEMBER(shm_info, shm_info, swap_successes);
SIZE(kexec_segment, kexec_segment);
MEMBER(kexec_segment, kexec_segment, bufsz);
MEMBER(kexec_segment, kexec_segment, mem);
MEMBER(kexec_segment, kexec_segment, memsz);
SIZE(sysctl_args, __sysctl_args);
MEMBER(sysctl_args, __sysctl_args, nlen);
MEMBER(sysctl_args, __sysctl_args, oldval);
MEMBER(sysctl_args, __sysctl_args, newlen);
SIZE(stat, stat);
MEMBER(stat, stat, st_dev);
MEMBER(stat, stat, st_ino);
MEMBER(stat, stat, st_nlink);
MEMBER(stat, stat, st_mode);
MEMBER(stat, stat, st_uid);
MEMBER(stat, stat, st_gid);
MEMBER(stat, stat, st_rdev);
MEMBER(stat, stat, st_size);
MEMBER(stat, stat, st_blksize);
MEMBER(stat, stat, st_blocks);
MEMBER(stat, stat, st_atime);
MEMBER(stat, stat, st_mtime_nsec);
MEMBER(stat, stat, st_ctime);

SIZE(siginfo, siginfo);
MEMBER_AS(siginfo, siginfo, pid, si_pid);
MEMBER_AS(siginfo, siginfo, uid, si_uid);
MEMBER_AS(siginfo, siginfo, value, si_ptr);
MEMBER_AS(siginfo, siginfo, status, si_status);
MEMBER_AS(siginfo, siginfo, utime, si_utime);
MEMBER_AS(siginfo, siginfo, stime, si_stime);
MEMBER_AS(siginfo, siginfo, timerid, si_tid);
MEMBER_AS(siginfo, siginfo, overrun, si_overrun);
MEMBER_AS(siginfo, siginfo, addr, si_addr);
MEMBER_AS(siginfo, siginfo, addr_lsb, si_addr_lsb);
MEMBER_AS(siginfo, siginfo, lower, si_lower);
MEMBER_AS(siginfo, siginfo, upper, si_upper);
MEMBER_AS(siginfo, siginfo, pkey, si_pkey);
MEMBER_AS(siginfo, siginfo, perf_data, si_perf_data);
MEMBER_AS(siginfo, siginfo, perf_type, si_perf_type);
MEMBER_AS(siginfo, siginfo, band, si_band);
MEMBER_AS(siginfo, siginfo, fd, si_fd);
MEMBER_AS(siginfo, siginfo, call_addr, si_call_addr);
MEMBER_AS(siginfo, siginfo, syscall, si_syscall);
MEMBER_AS(siginfo, siginfo, arch, si_arch);

#ifdef __i386__
SIZE(stat64, stat64);
MEMBER(stat64, stat64, st_dev);
MEMBER(stat64, stat64, st_ino);
MEMBER(stat64, stat64, st_mode);
MEMBER(stat64, stat64, st_nlink);
MEMBER(stat64, stat64, st_uid);
MEMBER(stat64, stat64, st_rdev);
MEMBER(stat64, stat64, st_size);
MEMBER(stat64, stat64, st_blksize);
MEMBER(stat64, stat64, st_blocks);
MEMBER(stat64, stat64, st_atime);
MEMBER(stat64, stat64, st_ctime_nsec);
SIZE(old_stat, __old_kernel_stat);
MEMBER(old_stat, __old_kernel_stat, st_mode);
MEMBER(old_stat, __old_kernel_stat, st_rdev);
MEMBER(old_stat, __old_kernel_stat, st_size);
MEMBER(old_stat, __old_kernel_stat, st_ctime);
#endif
