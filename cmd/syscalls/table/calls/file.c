/* Names in the file system, and the attributes of files. */
#include "cmd/syscalls/table/calls/calls.h"

#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/xattr.h>

static const struct type t_access_mode =
	FLAGS(NAMES("?_OK", V(F_OK, 0), V(R_OK, 4), V(W_OK, 2), V(X_OK, 1)));
static const struct names access_flags =
	NAMES("AT_???", N(AT_SYMLINK_NOFOLLOW), N(AT_EACCESS), N(AT_EMPTY_PATH));

SYSCALL(access, CLASS_FILE, r_int, (path, t_path), (mode, t_access_mode));
SYSCALL(faccessat, AT_FILE, r_int, (dirfd, t_dirfd), (path, t_path), (mode, t_access_mode));
SYSCALL(faccessat2, AT_FILE, r_int, (dirfd, t_dirfd), (path, AT_PATH(3)), (mode, t_access_mode),
	(flags, FLAGS(access_flags)));

SYSCALL(getcwd, CLASS_FILE, r_int, (buf, OUT(STRING(LENGTH(RET()), .flags = TYPE_PATH))),
	(size, t_ulong));
SYSCALL(chdir, CLASS_FILE, r_int, (path, t_path));
SYSCALL(fchdir, CLASS_DESC, r_int, (fd, t_fd));
SYSCALL(chroot, CLASS_FILE, r_int, (path, t_path));
SYSCALL(fchroot, CLASS_DESC, r_int, (fd, t_fd), (flags, t_hex));
SYSCALL(mkdir, CLASS_FILE, r_int, (path, t_link_path), (mode, t_mode));
SYSCALL(mkdirat, AT_FILE, r_int, (dirfd, t_dirfd), (path, t_link_path), (mode, t_mode));
SYSCALL(rmdir, CLASS_FILE, r_int, (path, t_link_path));

/* Only the nodes of devices, S_IFCHR and S_IFBLK, have a number. */
#define DEVICE(mode) \
	TYPE(CASES(ARG32(mode), t_none, (0020000, t_dev), (0060000, t_dev)), .mask = FILE_TYPE_MASK)

SYSCALL(mknod, CLASS_FILE, r_int, (path, t_link_path), (mode, t_file_mode), (dev, DEVICE(1)));
SYSCALL(mknodat, AT_FILE, r_int, (dirfd, t_dirfd), (path, t_link_path), (mode, t_file_mode),
	(dev, DEVICE(2)));

static const struct names rename_flags =
	NAMES("RENAME_??", N(RENAME_NOREPLACE), N(RENAME_EXCHANGE), N(RENAME_WHITEOUT));

SYSCALL(link, CLASS_FILE, r_int, (oldpath, t_link_path), (newpath, t_link_path));
SYSCALL(linkat, AT_FILE, r_int, (olddirfd, t_dirfd),
	(oldpath, TYPE(CASES(ARG32(4), t_path, (0, t_link_path)), .mask = AT_SYMLINK_FOLLOW)),
	(newdirfd, t_dirfd), (newpath, t_link_path), (flags, t_at_flags));
SYSCALL(unlink, CLASS_FILE, r_int, (path, t_link_path));
SYSCALL(unlinkat, AT_FILE, r_int, (dirfd, t_dirfd), (path, t_link_path), (flags, t_at_flags));
SYSCALL(rename, CLASS_FILE, r_int, (oldpath, t_link_path), (newpath, t_link_path));
SYSCALL(renameat, AT_FILE, r_int, (olddirfd, t_dirfd), (oldpath, t_link_path), (newdirfd, t_dirfd),
	(newpath, t_link_path));
SYSCALL(renameat2, AT_FILE, r_int, (olddirfd, t_dirfd), (oldpath, t_link_path), (newdirfd, t_dirfd),
	(newpath, t_link_path), (flags, FLAGS(rename_flags)));
SYSCALL(symlink, CLASS_FILE, r_int, (target, t_name), (linkpath, t_link_path));
SYSCALL(symlinkat, AT_FILE, r_int, (target, t_name), (newdirfd, t_dirfd), (linkpath, t_link_path));
SYSCALL(readlink, CLASS_FILE, r_int, (path, t_link_path), (buf, OUT(BYTES(RET()))),
	(bufsiz, t_ulong));
SYSCALL(readlinkat, AT_FILE, r_int, (dirfd, t_dirfd), (path, t_link_path), (buf, OUT(BYTES(RET()))),
	(bufsiz, t_ulong));

static const struct result r_mode = { &LONG(FORMAT_OCTAL) };
static const struct type t_path_flags =
	FLAGS(NAMES("AT_???", N(AT_SYMLINK_NOFOLLOW), N(AT_EMPTY_PATH)));

SYSCALL(umask, 0, r_mode, (mask, t_mode));
SYSCALL(chmod, CLASS_FILE, r_int, (path, t_path), (mode, t_mode));
SYSCALL(fchmod, CLASS_DESC, r_int, (fd, t_fd), (mode, t_mode));
SYSCALL(fchmodat, AT_FILE, r_int, (dirfd, t_dirfd), (path, t_path), (mode, t_mode));
SYSCALL(fchmodat2, AT_FILE, r_int, (dirfd, t_dirfd), (path, AT_PATH(3)), (mode, t_mode),
	(flags, t_path_flags));

#define CHOWN_CALLS(suffix, id)                                                                    \
	SYSCALL(chown##suffix, CLASS_FILE, r_int, (path, t_path), (owner, id), (group, id));       \
	SYSCALL(lchown##suffix, CLASS_FILE, r_int, (path, t_link_path), (owner, id), (group, id)); \
	SYSCALL(fchown##suffix, CLASS_DESC, r_int, (fd, t_fd), (owner, id), (group, id))

CHOWN_CALLS(, t_uid);
CHOWN_CALLS(16, t_uid16);
SYSCALL(fchownat, AT_FILE, r_int, (dirfd, t_dirfd), (path, AT_PATH(4)), (owner, t_uid),
	(group, t_uid), (flags, t_at_flags));

/* Times */

static const struct names special_times =
	DECIMAL_NAMES(NULL, V(UTIME_NOW, (1 << 30) - 1), V(UTIME_OMIT, (1 << 30) - 2));

/* A timeval or a timespec: two numbers of half its size. */
static void put_dated(struct decoder *d, const struct type *type, const char *data, size_t size,
		      unsigned int digits)
{
	put_data(d, type, data, size);
	put_date(d, load_int(data, size / 2), load_uint(data + size / 2, size / 2), digits);
}

static void show_file_timeval(struct decoder *d, const void *data, size_t size)
{
	put_dated(d, &t_timeval, data, size, 6);
}

static void show_file_timespec(struct decoder *d, const void *data, size_t size)
{
	const struct type *type = size == sizeof(struct timespec_64) ? &t_timespec64 : &t_timespec;
	const char *special =
		names_find(&special_times, load_uint((const char *)data + size / 2, size / 2));

	if (!special) {
		put_dated(d, type, data, size, 9);
	} else if (d->constants == CONST_ABBREV) {
		put_word(d, special);
	} else {
		put_data(d, type, data, size);
		put_comment(d, d->constants == CONST_VERBOSE ? special : NULL);
	}
}

#define TWO(type) IN(ARRAY(type, CONST(2), .flags = TYPE_WHOLE))

static const struct type t_timevals = TWO(ABI_OPAQUE(timeval, show_file_timeval));

SYSCALL(utime, CLASS_FILE, r_int, (path, t_path),
	(times, IN(ABI_STRUCT(utimbuf, (actime, t_time), (modtime, t_time)))));
SYSCALL(utimes, CLASS_FILE, r_int, (path, t_path), (times, t_timevals));
SYSCALL(futimesat, AT_FILE, r_int, (dirfd, t_dirfd), (path, t_path), (times, t_timevals));
SYSCALL(utimensat, AT_FILE, r_int, (dirfd, t_dirfd), (path, AT_PATH(3)),
	(times, TWO(ABI_OPAQUE(timespec, show_file_timespec))), (flags, t_at_flags));
SYSCALL(utimensat_time64, AT_FILE, r_int, (dirfd, t_dirfd), (path, AT_PATH(3)),
	(times, TWO(OPAQUE(struct timespec_64, show_file_timespec))), (flags, t_at_flags));

/* Extended attributes */

#define XATTR_MAX 65536

static const struct type t_xattr_flags =
	FLAGS(NAMES("XATTR_???", N(XATTR_CREATE), N(XATTR_REPLACE)));

static void show_new_value(struct decoder *d, uint64_t addr)
{
	if (d->regs->args[3] > XATTR_MAX)
		put_unread(d, addr, 0);
	else
		put_buffer_at(d, addr, d->regs->args[3], TYPE_TEXT);
}

/* With a size of zero the call only says how much there is. */
#define ANSWER(size, ...) OUT(SWITCH(size, BYTES(RET(), __VA_ARGS__), (0, t_none)))

#define XATTR_CALLS(prefix, class, file)                                                         \
	SYSCALL(prefix##setxattr, class, r_int, file, (name, t_string),                          \
		(value, IN(BYTES(ARG(3), .flags = TYPE_TEXT), .show = show_new_value)),          \
		(size, t_ulong), (flags, t_xattr_flags));                                        \
	SYSCALL(prefix##getxattr, class, r_int, file, (name, t_string),                          \
		(value, ANSWER(ARG(3), .flags = TYPE_TEXT)), (size, t_ulong));                   \
	SYSCALL(prefix##listxattr, class, r_int, file, (list, ANSWER(ARG(2))), (size, t_ulong)); \
	SYSCALL(prefix##removexattr, class, r_int, file, (name, t_string))

XATTR_CALLS(, CLASS_FILE, (path, t_path));
XATTR_CALLS(l, CLASS_FILE, (path, t_link_path));
XATTR_CALLS(f, CLASS_DESC, (fd, t_fd));

struct xattr_request {
	uint64_t value;
	uint32_t size, flags;
};

#define XATTR_REQUEST(data)                                                                       \
	TYPE(FIELDS(struct xattr_request, (value, data), (size, t_uint), (flags, t_xattr_flags)), \
	     GROWABLE(ARG(5), sizeof(struct xattr_request)))
#define XATTR_AT (dirfd, t_dirfd), (path, AT_PATH(2)), (at_flags, t_path_flags)

SYSCALL(setxattrat, AT_FILE, r_int, XATTR_AT, (name, t_string),
	(args,
	 IN(XATTR_REQUEST(IN(BYTES(SIBLING(struct xattr_request, size), .flags = TYPE_TEXT))))),
	(size, t_ulong));
SYSCALL(getxattrat, AT_FILE, r_int, XATTR_AT, (name, t_string),
	(args, OUT(XATTR_REQUEST(SWITCH(SIBLING(struct xattr_request, size),
					IN(BYTES(RET(), .flags = TYPE_TEXT)), (0, t_addr))))),
	(size, t_ulong));
SYSCALL(listxattrat, AT_FILE, r_int, XATTR_AT, (list, ANSWER(ARG(4))), (size, t_ulong));
SYSCALL(removexattrat, AT_FILE, r_int, XATTR_AT, (name, t_string));

struct file_attributes {
	uint64_t fa_xflags;
	uint32_t fa_extsize, fa_nextents, fa_projid, fa_cowextsize;
};

static const struct names file_xflags = NAMES(
	"FS_XFLAG_???", N(FS_XFLAG_REALTIME), N(FS_XFLAG_PREALLOC), N(FS_XFLAG_IMMUTABLE),
	N(FS_XFLAG_APPEND), N(FS_XFLAG_SYNC), N(FS_XFLAG_NOATIME), N(FS_XFLAG_NODUMP),
	N(FS_XFLAG_RTINHERIT), N(FS_XFLAG_PROJINHERIT), N(FS_XFLAG_NOSYMLINKS), N(FS_XFLAG_EXTSIZE),
	N(FS_XFLAG_EXTSZINHERIT), N(FS_XFLAG_NODEFRAG), N(FS_XFLAG_FILESTREAM), N(FS_XFLAG_DAX),
	N(FS_XFLAG_COWEXTSIZE), N(FS_XFLAG_HASATTR), V(FS_XFLAG_VERITY, 0x20000),
	V(FS_XFLAG_CASEFOLD, 0x40000), V(FS_XFLAG_CASENONPRESERVING, 0x80000));
const struct type t_file_xflags = FLAGS(file_xflags);
static const struct type t_file_attributes =
	TYPE(FIELDS(struct file_attributes, (fa_xflags, t_file_xflags), (fa_extsize, t_uint),
		    (fa_nextents, t_uint, .when = IF_EXITING), (fa_projid, t_hex),
		    (fa_cowextsize, t_uint)),
	     GROWABLE(ARG(3), sizeof(struct file_attributes)));

SYSCALL(file_getattr, AT_FILE, r_int, (dirfd, t_dirfd), (path, AT_PATH(4)),
	(attr, OUT(t_file_attributes)), (size, t_ulong), (at_flags, t_path_flags));
SYSCALL(file_setattr, AT_FILE, r_int, (dirfd, t_dirfd), (path, AT_PATH(4)),
	(attr, IN(t_file_attributes)), (size, t_ulong), (at_flags, t_path_flags));

/* Handles */

#define HANDLE_MAX 128

struct handle {
	uint32_t handle_bytes;
	int32_t handle_type;
};

static void put_handle_contents(struct decoder *d, const struct handle *handle, uint64_t addr)
{
	uint32_t size = MIN(handle->handle_bytes, HANDLE_MAX);
	char bytes[HANDLE_MAX];
	int err = decode_read(d, addr + sizeof(*handle), bytes, size);

	put_int(member(d, "handle_type"), handle->handle_type);
	if (err)
		put_unread(member(d, "f_handle"), addr + sizeof(*handle), err);
	else
		put_quoted(member(d, "f_handle"), bytes, size,
			   QUOTE_HEX | (size < handle->handle_bytes ? QUOTE_CUT : 0));
}

static void show_handle(struct decoder *d, uint64_t addr)
{
	struct handle handle;

	if (!decode_fetch(d, addr, &handle, sizeof(handle)))
		return;
	put_open(d, GROUP_STRUCT);
	put_uint(member(d, "handle_bytes"), handle.handle_bytes);
	put_handle_contents(d, &handle, addr);
	put_close(d);
}

static void show_new_handle(struct decoder *d, uint64_t addr)
{
	struct handle before, handle;
	int err = decode_before(d, addr, &before, sizeof(before));

	if (err || decode_terse(d)) {
		put_unread(d, addr, err);
		return;
	}
	put_open(d, GROUP_STRUCT);
	put_uint(member(d, "handle_bytes"), before.handle_bytes);
	if ((!d->error || d->error == EOVERFLOW) &&
	    !decode_read(d, addr, &handle, sizeof(handle))) {
		put_change(d, before.handle_bytes, handle.handle_bytes);
		if (!d->error)
			put_handle_contents(d, &handle, addr);
	}
	put_close(d);
}

static const struct type t_handle =
	BYTES(CONST(sizeof(struct handle) + HANDLE_MAX), .flags = TYPE_WHOLE);
static const struct names handle_flags =
	NAMES("AT_???", V(AT_HANDLE_MNT_ID_UNIQUE, 1), V(AT_HANDLE_CONNECTABLE, 2),
	      V(AT_HANDLE_FID, 0x200), N(AT_SYMLINK_FOLLOW), N(AT_EMPTY_PATH));

SYSCALL(name_to_handle_at, AT_FILE, r_int, (dirfd, t_dirfd), (path, t_path),
	(handle, UPDATE(t_handle, .flags = TYPE_ON_ERROR, .show = show_new_handle)),
	(mount_id, SWITCH(ARG(2), OUT(t_int), (0, t_addr))), (flags, FLAGS(handle_flags)));
SYSCALL(open_by_handle_at, CLASS_DESC, r_fd, (mount_fd, t_fd),
	(handle, IN(t_handle, .show = show_handle)), (flags, t_open_flags));
