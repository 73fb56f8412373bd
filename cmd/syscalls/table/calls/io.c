/* Moving data through descriptors. */
#include "cmd/syscalls/table/calls/calls.h"

#include <linux/fadvise.h>
#include <linux/falloc.h>
#include <linux/fs.h>

#define READS (CLASS_DESC | CALL_READS)
#define WRITES (CLASS_DESC | CALL_WRITES)
#define COPIES (CLASS_DESC | CALL_COPIES)

static const struct type t_read_buffer = OUT(BYTES(RET()));
static const struct type t_write_buffer = IN(BYTES(ARG(2)));
static const struct type t_read_iovec = OUT(IOVEC(ARG(2)), .flags = TYPE_ON_ERROR);
static const struct type t_write_iovec = IN(IOVEC(ARG(2)));

const struct type t_rw_flags =
	FLAGS(NAMES("RWF_???", N(RWF_HIPRI), N(RWF_DSYNC), N(RWF_SYNC), N(RWF_NOWAIT),
		    N(RWF_APPEND), V(RWF_NOAPPEND, 0x20), V(RWF_ATOMIC, 0x40),
		    V(RWF_DONTCACHE, 0x80), V(RWF_NOSIGNAL, 0x100)));

SYSCALL(read, READS, r_int, (fd, t_fd), (buf, t_read_buffer), (count, t_ulong));
SYSCALL(write, WRITES, r_int, (fd, t_fd), (buf, t_write_buffer), (count, t_ulong));
SYSCALL(pread64, READS, r_int, (fd, t_fd), (buf, t_read_buffer), (count, t_ulong), (offset, t_s64));
SYSCALL(pwrite64, WRITES, r_int, (fd, t_fd), (buf, t_write_buffer), (count, t_ulong),
	(offset, t_s64));
SYSCALL(readv, READS | CALL_IOVEC, r_int, (fd, t_fd), (iov, t_read_iovec), (iovcnt, t_ulong));
SYSCALL(writev, WRITES | CALL_IOVEC, r_int, (fd, t_fd), (iov, t_write_iovec), (iovcnt, t_ulong));
SYSCALL(preadv, READS | CALL_IOVEC, r_int, (fd, t_fd), (iov, t_read_iovec), (iovcnt, t_ulong),
	(offset, t_s64));
SYSCALL(pwritev, WRITES | CALL_IOVEC, r_int, (fd, t_fd), (iov, t_write_iovec), (iovcnt, t_ulong),
	(offset, t_s64));
SYSCALL(preadv2, READS | CALL_IOVEC, r_int, (fd, t_fd), (iov, t_read_iovec), (iovcnt, t_ulong),
	(offset, t_s64), (flags, t_rw_flags, AT(5)));
SYSCALL(pwritev2, WRITES | CALL_IOVEC, r_int, (fd, t_fd), (iov, t_write_iovec), (iovcnt, t_ulong),
	(offset, t_s64), (flags, t_rw_flags, AT(5)));

const struct type t_whence =
	ENUM(NAMES("SEEK_???", N(SEEK_SET), N(SEEK_CUR), N(SEEK_END), N(SEEK_DATA), N(SEEK_HOLE)));

/* Unlike every other split argument, this one has its high half first. */
static void show_llseek_offset(struct decoder *d, uint64_t high)
{
	put_int(d, high << 32 | d->regs->args[2]);
}

SYSCALL(lseek, CLASS_DESC, r_int, (fd, t_fd), (offset, t_long), (whence, t_whence));
SYSCALL(_llseek, CLASS_DESC, r_int, (fd, t_fd), (offset, CUSTOM(32, show_llseek_offset)),
	(result, OUT(t_u64), AT(3)), (whence, t_whence));

/* The new offset is news only if something was sent. */
static void show_sendfile_offset(struct decoder *d, uint64_t addr)
{
	const struct type *offset = d->type->target;

	if (!d->exiting)
		d->half_shown = put_target(d, offset, addr);
	else if (!d->error && d->regs->ret)
		put_target(put_arrow(d), offset, addr);
}

#define SENDFILE(name, offset_type)                                                              \
	SYSCALL(name, COPIES | CLASS_NETWORK, r_int, (out_fd, t_fd), (in_fd, t_fd),              \
		(offset,                                                                         \
		 SWITCH(ARG(2), INOUT(offset_type, .show = show_sendfile_offset), (0, t_addr))), \
		(count, t_ulong))

SENDFILE(sendfile, t_u64);
SENDFILE(sendfile32, t_uint);

static const struct type t_splice_flags =
	FLAGS(NAMES("SPLICE_F_???", V(SPLICE_F_MOVE, 1), V(SPLICE_F_NONBLOCK, 2),
		    V(SPLICE_F_MORE, 4), V(SPLICE_F_GIFT, 8)));

SYSCALL(splice, COPIES, r_int, (fd_in, t_fd), (off_in, IN(t_s64)), (fd_out, t_fd),
	(off_out, IN(t_s64)), (len, t_ulong), (flags, t_splice_flags));
SYSCALL(uring_splice, COPIES, r_int, (fd_in, t_fd), (off_in, t_long), (fd_out, t_fd),
	(off_out, t_long), (len, t_uint), (flags, t_splice_flags));
SYSCALL(tee, COPIES, r_int, (fd_in, t_fd), (fd_out, t_fd), (len, t_ulong), (flags, t_splice_flags));
SYSCALL(vmsplice, WRITES | CALL_IOVEC, r_int, (fd, t_fd), (iov, t_write_iovec), (nr_segs, t_ulong),
	(flags, t_splice_flags));
SYSCALL(copy_file_range, COPIES, r_int, (fd_in, t_fd), (off_in, IN(t_s64)), (fd_out, t_fd),
	(off_out, IN(t_s64)), (len, t_ulong), (flags, t_uint));

static const struct names sync_range_flags =
	NAMES("SYNC_FILE_RANGE_???", N(SYNC_FILE_RANGE_WAIT_BEFORE), N(SYNC_FILE_RANGE_WRITE),
	      N(SYNC_FILE_RANGE_WAIT_AFTER));

SYSCALL(sync, 0, r_int);
SYSCALL(syncfs, CLASS_DESC, r_int, (fd, t_fd));
SYSCALL(fsync, CLASS_DESC, r_int, (fd, t_fd));
SYSCALL(fdatasync, CLASS_DESC, r_int, (fd, t_fd));
SYSCALL(sync_file_range, CLASS_DESC, r_int, (fd, t_fd), (offset, t_s64), (nbytes, t_s64),
	(flags, FLAGS(sync_range_flags)));

static const struct names fallocate_modes = NAMES(
	"FALLOC_FL_???", N(FALLOC_FL_KEEP_SIZE), N(FALLOC_FL_PUNCH_HOLE),
	N(FALLOC_FL_NO_HIDE_STALE), N(FALLOC_FL_COLLAPSE_RANGE), N(FALLOC_FL_ZERO_RANGE),
	N(FALLOC_FL_INSERT_RANGE), N(FALLOC_FL_UNSHARE_RANGE), V(FALLOC_FL_WRITE_ZEROES, 0x80));
static const struct type t_fadvice = ENUM(NAMES(
	"POSIX_FADV_???", N(POSIX_FADV_NORMAL), N(POSIX_FADV_RANDOM), N(POSIX_FADV_SEQUENTIAL),
	N(POSIX_FADV_WILLNEED), N(POSIX_FADV_DONTNEED), N(POSIX_FADV_NOREUSE)));

SYSCALL(fallocate, CLASS_DESC, r_int, (fd, t_fd), (mode, FLAGS(fallocate_modes)), (offset, t_s64),
	(len, t_s64));
SYSCALL(fadvise64, CLASS_DESC, r_int, (fd, t_fd), (offset, t_s64), (len, t_ulong),
	(advice, t_fadvice));
SYSCALL(fadvise64_64, CLASS_DESC, r_int, (fd, t_fd), (offset, t_s64), (len, t_s64),
	(advice, t_fadvice));
SYSCALL(readahead, CLASS_DESC, r_int, (fd, t_fd), (offset, t_s64), (count, t_ulong));
SYSCALL(truncate, CLASS_FILE, r_int, (path, t_path), (length, t_u64));
SYSCALL(truncate32, CLASS_FILE, r_int, (path, t_path), (length, t_ulong));
SYSCALL(ftruncate, CLASS_DESC, r_int, (fd, t_fd), (length, t_u64));
SYSCALL(ftruncate32, CLASS_DESC, r_int, (fd, t_fd), (length, t_ulong));

struct cache_range {
	uint64_t off, len;
};

struct cache_counts {
	uint64_t nr_cache, nr_dirty, nr_writeback, nr_evicted, nr_recently_evicted;
};

SYSCALL(cachestat, CLASS_DESC, r_int, (fd, t_fd),
	(range, IN(STRUCT(struct cache_range, (off, t_hex64), (len, t_u64)))),
	(cstat,
	 OUT(STRUCT(struct cache_counts, (nr_cache, t_u64), (nr_dirty, t_u64),
		    (nr_writeback, t_u64), (nr_evicted, t_u64), (nr_recently_evicted, t_u64)))),
	(flags, t_hex));
