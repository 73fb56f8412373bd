/* Reading directories, and watching them. */
#include "cmd/syscalls/table/calls/calls.h"

#include <linux/fanotify.h>
#include <linux/inotify.h>

#define NAME_SPACE 256

static const struct names entry_types =
	NAMES("DT_???", V(DT_UNKNOWN, 0), V(DT_FIFO, 1), V(DT_CHR, 2), V(DT_DIR, 4), V(DT_BLK, 6),
	      V(DT_REG, 8), V(DT_LNK, 10), V(DT_SOCK, 12), V(DT_WHT, 14));

/* Each entry starts with d_ino and d_off, of `word` bytes each, and a 16-bit d_reclen. */
struct entry_format {
	unsigned int word;
	bool type_first; /* d_type precedes d_name; else it is the entry's last byte */
};

static size_t header_size(const struct entry_format *format)
{
	return format->word * 2 + 2 + format->type_first;
}

static void put_entry(struct decoder *d, const struct entry_format *format, const char *header,
		      uint64_t addr, size_t size)
{
	size_t fixed = header_size(format), trailer = !format->type_first;
	size_t name_size = size < fixed + trailer ? 0 : size - fixed - trailer;
	uint8_t type = header[fixed - 1];
	int err = 0;

	put_open(d, GROUP_STRUCT);
	put_uint(member(d, "d_ino"), load_uint(header, format->word));
	put_number(member(d, "d_off"), format->type_first ? FORMAT_SIGNED : FORMAT_UNSIGNED,
		   load_uint(header + format->word, format->word));
	put_uint(member(d, "d_reclen"), load_uint(header + format->word * 2, 2));
	if (format->type_first)
		put_enum(member(d, "d_type"), &entry_types, type);
	if (name_size)
		put_string_at(member(d, "d_name"), addr + fixed, MIN(name_size, NAME_SPACE),
			      TYPE_WHOLE);
	if (trailer && size > fixed) {
		err = decode_read(d, addr + size - 1, &type, 1);
		if (err)
			put_unread(member(d, "d_type"), addr + size - 1, err);
		else
			put_enum(member(d, "d_type"), &entry_types, type);
	}
	put_close(d);
}

/* Without -v the entries are only counted. */
static void put_entries(struct decoder *d, const struct entry_format *format, uint64_t addr)
{
	uint64_t left = d->regs->ret, count = 0, at = addr;
	size_t fixed = header_size(format);
	bool full = decode_full(d);
	char header[19];
	int err = 0;

	if (d->error || !addr || decode_terse(d) || left > (uint32_t)d->regs->args[2] ||
	    (left >= fixed && (err = decode_read(d, addr, header, fixed)))) {
		put_unread(d, addr, err);
		return;
	}
	if (full)
		put_open(d, GROUP_ARRAY);
	while (left >= fixed && !(err = decode_read(d, at, header, fixed))) {
		size_t size = load_uint(header + format->word * 2, 2);

		count++;
		if (full)
			put_entry(d, format, header, at, MIN(size, left));
		if (size < fixed || size > left)
			break;
		at += size;
		left -= size;
	}
	if (full) {
		if (err)
			put_more_unread(d, at, err);
		else if (left)
			put_more(d);
		put_close(d);
		return;
	}
	put_unread(d, addr, 0);
	put_open(d, GROUP_COMMENT);
	put_uint(d, count);
	put_raw(d, left ? "+ entries" : " entries");
	put_close(d);
}

static void show_entries(struct decoder *d, uint64_t addr)
{
	put_entries(d, &(struct entry_format){ decode_word(d), false }, addr);
}

static void show_entries64(struct decoder *d, uint64_t addr)
{
	put_entries(d, &(struct entry_format){ 8, true }, addr);
}

struct old_entry {
	uint32_t d_ino, d_off;
	uint16_t d_reclen;
} __attribute__((packed));

static void show_old_entry(struct decoder *d, uint64_t addr)
{
	struct old_entry entry;

	if (!d->regs->ret) {
		put_unread(d, addr, 0);
	} else if (decode_fetch(d, addr, &entry, sizeof(entry))) {
		put_open(d, GROUP_STRUCT);
		put_uint(member(d, "d_ino"), entry.d_ino);
		put_uint(member(d, "d_off"), entry.d_off);
		put_uint(member(d, "d_reclen"), entry.d_reclen);
		put_string_at(member(d, "d_name"), addr + sizeof(entry),
			      MIN(entry.d_reclen, NAME_SPACE) + 1, TYPE_WHOLE);
		put_close(d);
	}
}

static const struct type t_entries = BYTES(RET(), .flags = TYPE_WHOLE);
static const struct type t_old_entry =
	BYTES(CONST(sizeof(struct old_entry) + NAME_SPACE + 1), .flags = TYPE_WHOLE);

SYSCALL(getdents, CLASS_DESC, r_int, (fd, t_fd), (dirp, OUT(t_entries, .show = show_entries)),
	(count, t_uint));
SYSCALL(getdents64, CLASS_DESC, r_int, (fd, t_fd), (dirp, OUT(t_entries, .show = show_entries64)),
	(count, t_uint));
SYSCALL(readdir, CLASS_DESC, r_int, (fd, t_fd), (dirp, OUT(t_old_entry, .show = show_old_entry)),
	(count, SWITCH(ARG32(2), t_uint, (1, t_none))));

static const struct names inotify_flags = NAMES("IN_???", N(IN_NONBLOCK), N(IN_CLOEXEC));
static const struct names inotify_events =
	NAMES("IN_???", N(IN_ACCESS), N(IN_MODIFY), N(IN_ATTRIB), N(IN_CLOSE_WRITE),
	      N(IN_CLOSE_NOWRITE), N(IN_OPEN), N(IN_MOVED_FROM), N(IN_MOVED_TO), N(IN_CREATE),
	      N(IN_DELETE), N(IN_DELETE_SELF), N(IN_MOVE_SELF), N(IN_UNMOUNT), N(IN_Q_OVERFLOW),
	      N(IN_IGNORED), N(IN_ONLYDIR), N(IN_DONT_FOLLOW), N(IN_EXCL_UNLINK), N(IN_MASK_CREATE),
	      N(IN_MASK_ADD), N(IN_ISDIR), N(IN_ONESHOT));

SYSCALL(inotify_init, CLASS_DESC, r_fd);
SYSCALL(inotify_init1, CLASS_DESC, r_fd, (flags, FLAGS(inotify_flags)));
SYSCALL(inotify_add_watch, CLASS_DESC | CLASS_FILE, r_int, (fd, t_fd), (path, t_path),
	(mask, FLAGS(inotify_events)));
SYSCALL(inotify_rm_watch, CLASS_DESC, r_int, (fd, t_fd), (wd, t_int));

static const struct names fanotify_classes =
	NAMES("FAN_CLASS_???", N(FAN_CLASS_NOTIF), N(FAN_CLASS_CONTENT), N(FAN_CLASS_PRE_CONTENT));
static const struct names fanotify_flags =
	NAMES("FAN_???", N(FAN_CLOEXEC), N(FAN_NONBLOCK), N(FAN_UNLIMITED_QUEUE),
	      N(FAN_UNLIMITED_MARKS), N(FAN_ENABLE_AUDIT), N(FAN_REPORT_PIDFD), N(FAN_REPORT_TID),
	      N(FAN_REPORT_FID), N(FAN_REPORT_DIR_FID), N(FAN_REPORT_NAME),
	      N(FAN_REPORT_TARGET_FID), V(FAN_REPORT_FD_ERROR, 0x2000), V(FAN_REPORT_MNT, 0x4000));
static const struct names mark_flags =
	NAMES("FAN_MARK_???", N(FAN_MARK_ADD), N(FAN_MARK_REMOVE), N(FAN_MARK_DONT_FOLLOW),
	      N(FAN_MARK_ONLYDIR), V(FAN_MARK_MNTNS, 0x110), N(FAN_MARK_MOUNT),
	      N(FAN_MARK_IGNORED_MASK), N(FAN_MARK_IGNORED_SURV_MODIFY), N(FAN_MARK_FLUSH),
	      N(FAN_MARK_FILESYSTEM), N(FAN_MARK_EVICTABLE), N(FAN_MARK_IGNORE));
static const struct names fanotify_events =
	NAMES("FAN_???", N(FAN_ACCESS), N(FAN_MODIFY), N(FAN_ATTRIB), N(FAN_CLOSE_WRITE),
	      N(FAN_CLOSE_NOWRITE), N(FAN_OPEN), N(FAN_MOVED_FROM), N(FAN_MOVED_TO), N(FAN_CREATE),
	      N(FAN_DELETE), N(FAN_DELETE_SELF), N(FAN_MOVE_SELF), N(FAN_OPEN_EXEC),
	      N(FAN_Q_OVERFLOW), N(FAN_FS_ERROR), N(FAN_OPEN_PERM), N(FAN_ACCESS_PERM),
	      N(FAN_OPEN_EXEC_PERM), V(FAN_PRE_ACCESS, 0x100000), V(FAN_MNT_ATTACH, 0x1000000),
	      V(FAN_MNT_DETACH, 0x2000000), N(FAN_ONDIR), N(FAN_EVENT_ON_CHILD), N(FAN_RENAME));

static void show_fanotify_flags(struct decoder *d, uint64_t flags)
{
	put_enum_and_flags(d, &fanotify_classes, FAN_CLASS_CONTENT | FAN_CLASS_PRE_CONTENT,
			   &fanotify_flags, flags);
}

SYSCALL(fanotify_init, CLASS_DESC, r_fd, (flags, CUSTOM(32, show_fanotify_flags)),
	(event_f_flags, t_open_flags));
SYSCALL(fanotify_mark, CLASS_DESC | CLASS_FILE, r_int, (fanotify_fd, t_fd),
	(flags, FLAGS(mark_flags)), (mask, FLAGS64(fanotify_events)),
	(dirfd, OR_SPECIAL(t_dirfd, NAMES(NULL, N(FAN_NOFD)), .flags = TYPE_FD | TYPE_DIRFD)),
	(path, t_path));
