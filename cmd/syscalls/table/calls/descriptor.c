/* Opening, duplicating, controlling and closing descriptors. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/close_range.h>
#include <linux/fcntl.h>

#define OPEN_FLAGS                                                                                 \
	N(O_CREAT), N(O_EXCL), N(O_NOCTTY), N(O_TRUNC), N(O_APPEND), N(O_NONBLOCK), N(O_SYNC),     \
		N(O_DSYNC), N(__O_SYNC), N(O_DIRECT), N(O_LARGEFILE), N(O_NOFOLLOW), N(O_NOATIME), \
		N(O_CLOEXEC), N(O_PATH), N(O_TMPFILE), N(__O_TMPFILE), N(O_DIRECTORY), N(FASYNC)

static const struct names open_flags =
	NAMES("O_???", MASKED(O_RDONLY, O_ACCMODE), MASKED(O_WRONLY, O_ACCMODE),
	      MASKED(O_RDWR, O_ACCMODE), N(O_ACCMODE), OPEN_FLAGS, V(O_EMPTYPATH, 0x4000000),
	      V(OPENAT2_REGULAR, 1ULL << 32));

const struct type t_open_flags = FLAGS(open_flags);
const struct type t_fd_open_flags = FLAGS(NAMES("O_???", OPEN_FLAGS));

/* The mode means something only if the flags in register `at` may create a file. */
#define CREATION_MODE(at) TYPE(CASES(ARG32(at), t_mode, (0, t_none)), .mask = O_CREAT | __O_TMPFILE)

#define OPEN_PATH(at) TYPE(CASES(ARG32(at), t_link_path, (0, t_path)), .mask = O_NOFOLLOW)

SYSCALL(open, CLASS_DESC | CLASS_FILE, r_fd, (path, OPEN_PATH(1)), (flags, t_open_flags),
	(mode, CREATION_MODE(1)));
SYSCALL(openat, CLASS_DESC | CLASS_FILE, r_fd, (dirfd, t_dirfd), (path, OPEN_PATH(2)),
	(flags, t_open_flags), (mode, CREATION_MODE(2)));
SYSCALL(creat, CLASS_DESC | CLASS_FILE, r_fd, (path, t_path), (mode, t_mode));

static const struct names resolve_flags =
	NAMES("RESOLVE_???", N(RESOLVE_NO_XDEV), N(RESOLVE_NO_MAGICLINKS), N(RESOLVE_NO_SYMLINKS),
	      N(RESOLVE_BENEATH), N(RESOLVE_IN_ROOT), N(RESOLVE_CACHED));

static const struct type t_open_how = TYPE(
	FIELDS(struct uapi_open_how, (flags, t_open_flags),
	       (mode,
		TYPE(CASES(SIBLING(struct uapi_open_how, flags), t_mode,
			   (0, SWITCH(SIBLING(struct uapi_open_how, mode), t_mode, (0, t_none)))),
		     .mask = O_CREAT | __O_TMPFILE)),
	       (resolve, FLAGS(resolve_flags))),
	GROWABLE(ARG(3), sizeof(struct uapi_open_how)));

SYSCALL(openat2, CLASS_DESC | CLASS_FILE, r_fd, (dirfd, t_dirfd), (path, t_path),
	(how, IN(t_open_how)), (size, t_ulong));

SYSCALL(close, CLASS_DESC | CALL_NO_RESTART, r_int, (fd, t_fd));
SYSCALL(close_range, 0, r_int, (first, t_uint), (last, t_uint),
	(flags, FLAGS(NAMES("CLOSE_RANGE_???", N(CLOSE_RANGE_UNSHARE), N(CLOSE_RANGE_CLOEXEC)))));
SYSCALL(dup, CLASS_DESC, r_fd, (oldfd, t_fd));
SYSCALL(dup2, CLASS_DESC, r_fd, (oldfd, t_fd), (newfd, t_fd));
SYSCALL(dup3, CLASS_DESC, r_fd, (oldfd, t_fd), (newfd, t_fd), (flags, t_fd_open_flags));

static const struct type t_fd_pair = OUT(ARRAY(t_fd, CONST(2), .flags = TYPE_WHOLE));

SYSCALL(pipe, CLASS_DESC, r_int, (pipefd, t_fd_pair));
SYSCALL(pipe2, CLASS_DESC, r_int, (pipefd, t_fd_pair), (flags, t_fd_open_flags));
/* Into a ring's fixed files, whose slots it gives. */
SYSCALL(uring_pipe2, CLASS_DESC, r_int, (pipefd, OUT(ARRAY(t_int, CONST(2), .flags = TYPE_WHOLE))),
	(flags, t_fd_open_flags));

static const struct names eventfd_flags = NAMES(
	"EFD_???", V(EFD_SEMAPHORE, 1), V(EFD_CLOEXEC, O_CLOEXEC), V(EFD_NONBLOCK, O_NONBLOCK));

SYSCALL(eventfd, CLASS_DESC, r_fd, (initval, t_uint));
SYSCALL(eventfd2, CLASS_DESC, r_fd, (initval, t_uint), (flags, FLAGS(eventfd_flags)));

static const struct names flock_operations =
	NAMES("LOCK_???", N(LOCK_SH), N(LOCK_EX), N(LOCK_NB), N(LOCK_UN), N(LOCK_MAND), N(LOCK_RW),
	      N(LOCK_READ), N(LOCK_WRITE));

SYSCALL(flock, CLASS_DESC, r_int, (fd, t_fd), (operation, FLAGS(flock_operations)));

/* fcntl */

enum {
	GETLK64 = 12,
	SETLK64,
	SETLKW64,
	DUPFD_QUERY = 1027,
	CREATED_QUERY = 1028,
};

static const struct names fcntl_commands = NAMES(
	"F_???", N(F_DUPFD), N(F_GETFD), N(F_SETFD), N(F_GETFL), N(F_SETFL), N(F_GETLK), N(F_SETLK),
	N(F_SETLKW), N(F_SETOWN), N(F_GETOWN), N(F_SETSIG), N(F_GETSIG), V(F_GETLK64, GETLK64),
	V(F_SETLK64, SETLK64), V(F_SETLKW64, SETLKW64), N(F_SETOWN_EX), N(F_GETOWN_EX),
	N(F_GETOWNER_UIDS), N(F_OFD_GETLK), N(F_OFD_SETLK), N(F_OFD_SETLKW), N(F_SETLEASE),
	N(F_GETLEASE), N(F_NOTIFY), V(F_DUPFD_QUERY, DUPFD_QUERY),
	V(F_CREATED_QUERY, CREATED_QUERY), N(F_CANCELLK), N(F_DUPFD_CLOEXEC), N(F_SETPIPE_SZ),
	N(F_GETPIPE_SZ), N(F_ADD_SEALS), N(F_GET_SEALS), N(F_GET_RW_HINT), N(F_SET_RW_HINT),
	N(F_GET_FILE_RW_HINT), N(F_SET_FILE_RW_HINT), V(F_GETDELEG, 1039), V(F_SETDELEG, 1040));
static const struct names fd_flags = NAMES("FD_???", N(FD_CLOEXEC));
static const struct names lock_types =
	NAMES("F_???", N(F_RDLCK), N(F_WRLCK), N(F_UNLCK), N(F_EXLCK), N(F_SHLCK));
static const struct names notify_flags =
	NAMES("DN_???", N(DN_ACCESS), N(DN_MODIFY), N(DN_CREATE), N(DN_DELETE), N(DN_RENAME),
	      N(DN_ATTRIB), N(DN_MULTISHOT));
static const struct names seals =
	NAMES("F_SEAL_???", N(F_SEAL_SEAL), N(F_SEAL_SHRINK), N(F_SEAL_GROW), N(F_SEAL_WRITE),
	      N(F_SEAL_FUTURE_WRITE), V(F_SEAL_EXEC, 0x20));
static const struct names owner_types =
	NAMES("F_OWNER_???", N(F_OWNER_TID), N(F_OWNER_PID), N(F_OWNER_PGRP));

#define LOCK(tag)                                                                            \
	ABI_STRUCT(tag, (l_type, ENUM(lock_types)), (l_whence, t_whence), (l_start, t_long), \
		   (l_len, t_long), (l_pid, t_pid, .when = IF_EXITING))

static const struct type t_flock = LOCK(flock);
static const struct type t_flock64 = LOCK(flock64);
static const struct type t_owner =
	STRUCT(struct uapi_f_owner_ex, (type, ENUM(owner_types)),
	       (pid, SWITCH(SIBLING(struct uapi_f_owner_ex, type), t_int, (F_OWNER_TID, t_tid),
			    (F_OWNER_PID, t_pid), (F_OWNER_PGRP, t_pgid))));

static void note_file_flags(struct decoder *d)
{
	d->constants = CONST_ABBREV;
	note_flags(d);
}

static const struct result r_file_flags = { &t_hex_long, note_file_flags, "flags", &open_flags };
static const struct result r_fd_flags = { &t_hex_long, note_flags, "flags", &fd_flags };
static const struct result r_seals = { &t_hex_long, note_flags, "seals", &seals };
static const struct result r_lease = { &t_hex_long, note_name, "lease", &lock_types };

static const struct type t_fcntl_argument = TYPE(
	CASES(ARG32(1), t_hex_long, (F_GETFD, t_none, &r_fd_flags), (F_SETFD, FLAGS(fd_flags)),
	      (F_GETFL, t_none, &r_file_flags), (F_SETFL, t_open_flags), (F_DUPFD, t_long, &r_fd),
	      (F_DUPFD_CLOEXEC, t_long, &r_fd), (DUPFD_QUERY, t_fd), (CREATED_QUERY, t_none),
	      (F_GETLK, OUT(t_flock)), (F_SETLK, IN(t_flock)), (F_SETLKW, IN(t_flock)),
	      (F_OFD_GETLK, OUT(t_flock64)), (F_OFD_SETLK, IN(t_flock64)),
	      (F_OFD_SETLKW, IN(t_flock64)), (F_GETOWN, t_none, &r_pid), (F_SETOWN, t_pid_or_group),
	      (F_GETOWN_EX, OUT(t_owner)), (F_SETOWN_EX, IN(t_owner)),
	      (F_GETSIG, t_none, &r_signal), (F_SETSIG, t_signal), (F_GETLEASE, t_none, &r_lease),
	      (F_SETLEASE, ENUM_LONG(lock_types)), (F_NOTIFY, FLAGS_LONG(notify_flags)),
	      (F_GETPIPE_SZ, t_none), (F_SETPIPE_SZ, t_long), (F_GET_SEALS, t_none, &r_seals),
	      (F_ADD_SEALS, FLAGS_LONG(seals))),
	.flags = TYPE_LATE_COMMA);

SYSCALL(fcntl, CLASS_DESC, r_int, (fd, t_fd), (cmd, ENUM(fcntl_commands)), (arg, t_fcntl_argument));
SYSCALL(fcntl64, CLASS_DESC, r_int, (fd, t_fd), (cmd, ENUM(fcntl_commands)),
	(arg, TYPE(CASES(ARG32(1), t_fcntl_argument, (GETLK64, OUT(t_flock64)),
			 (SETLK64, IN(t_flock64)), (SETLKW64, IN(t_flock64))),
		   .flags = TYPE_LATE_COMMA)));
