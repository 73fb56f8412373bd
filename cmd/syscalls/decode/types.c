/* The shared types that belong to no one family of calls. */
#include "cmd/syscalls/decode/types.h"

#include "cmd/syscalls/decode/walk.h"

#include <sys/sysmacros.h>

const struct type t_none = TYPE(.kind = KIND_NONE);

const struct type t_int = INT(32, FORMAT_SIGNED);
const struct type t_uint = INT(32, FORMAT_UNSIGNED);
const struct type t_hex = INT(32, FORMAT_HEX);
const struct type t_long = LONG(FORMAT_SIGNED);
const struct type t_ulong = LONG(FORMAT_UNSIGNED);
const struct type t_hex_long = LONG(FORMAT_HEX);
const struct type t_s64 = INT(64, FORMAT_SIGNED);
const struct type t_u64 = INT(64, FORMAT_UNSIGNED);
const struct type t_hex64 = INT(64, FORMAT_HEX);
const struct type t_u8 = INT(8, FORMAT_UNSIGNED);
const struct type t_u16 = INT(16, FORMAT_UNSIGNED);
const struct type t_hex8 = INT(8, FORMAT_HEX);
const struct type t_hex16 = INT(16, FORMAT_HEX);
const struct type t_s16 = INT(16, FORMAT_SIGNED);
const struct type t_addr = LONG(FORMAT_ADDRESS);

static void show_mask(struct decoder *d, uint64_t mask)
{
	put_mask(d, mask, 8);
}

static void show_hex_bytes(struct decoder *d, const void *data, size_t size)
{
	put_quoted(d, data, size, QUOTE_HEX);
}

const struct type t_mask = CUSTOM(32, show_mask);
const struct type t_hex_bytes = HELD(show_hex_bytes);
const struct type t_reserved = ELEMENTS(t_hex, NULL);
const struct type t_reserved64 = ELEMENTS(t_hex64, NULL);

const struct type t_path = IN(STRING(.flags = TYPE_PATH));
const struct type t_link_path = IN(STRING(.flags = TYPE_PATH | TYPE_NOFOLLOW));
const struct type t_name = IN(STRING(.flags = TYPE_WHOLE, .max = 4096));
const struct type t_string = IN(STRING());
const struct type t_chars = STRING();

static void show_fd(struct decoder *d, uint64_t fd)
{
	put_fd(d, fd);
}

static void show_dirfd(struct decoder *d, uint64_t fd)
{
	put_dirfd(d, fd);
}

const struct type t_fd = CUSTOM(32, show_fd, .flags = TYPE_FD);
const struct type t_dirfd = CUSTOM(32, show_dirfd, .flags = TYPE_FD | TYPE_DIRFD);

void show_pid(struct decoder *d, uint64_t pid)
{
	put_pid(d, d->type->variant, pid);
}

static void show_pid_or_group(struct decoder *d, uint64_t pid)
{
	put_pid(d, (int)pid < 0 ? PID_GROUP : PID_PROCESS, pid);
}

const struct type t_pid_or_group = CUSTOM(32, show_pid_or_group, .flags = TYPE_PID);
const struct type t_pid = PID(PID_PROCESS);
const struct type t_tid = PID(PID_THREAD);
const struct type t_pgid = PID(PID_GROUP);

static void show_uid(struct decoder *d, uint64_t uid)
{
	uint64_t ones = low_bytes(UINT64_MAX, d->type->size[ABI_NATIVE]);

	put_int(d, (uid & ones) == ones ? -1 : (int64_t)(uid & ones));
}

const struct type t_uid = CUSTOM(32, show_uid);
const struct type t_uid16 = CUSTOM(16, show_uid);

static const struct names file_types =
	NAMES(NULL, V(S_IFREG, 0100000), V(S_IFSOCK, 0140000), V(S_IFIFO, 0010000),
	      V(S_IFLNK, 0120000), V(S_IFDIR, 0040000), V(S_IFBLK, 0060000), V(S_IFCHR, 0020000));
static const struct names mode_bits =
	NAMES(NULL, V(S_ISUID, 04000), V(S_ISGID, 02000), V(S_ISVTX, 01000));

static void show_file_mode(struct decoder *d, uint64_t mode)
{
	const char *type = names_find(&file_types, mode & FILE_TYPE_MASK);

	if (!type && mode & FILE_TYPE_MASK) {
		put_octal(d, mode);
	} else if (put_symbolic(d, GROUP_FLAGS, mode, FORMAT_OCTAL)) {
		if (type)
			put_word(d, type);
		if (mode & 07000)
			put_flags(d, &mode_bits, mode & 07000);
		put_octal(d, mode & ~(FILE_TYPE_MASK | 07000));
		put_close(d);
	}
}

const struct type t_mode = INT(16, FORMAT_OCTAL);
const struct type t_file_mode = CUSTOM(16, show_file_mode);

static void show_dev(struct decoder *d, uint64_t dev)
{
	if (!put_symbolic(d, d->json ? GROUP_CALL : GROUP_TEXT, dev, FORMAT_HEX))
		return;
	put_raw(d, "makedev(");
	put_hex(member(d, "major"), major(dev));
	put_raw(d, ", ");
	put_hex(member(d, "minor"), minor(dev));
	put_raw(d, ")");
	put_close(d);
}

const struct type t_dev = CUSTOM(32, show_dev);

static void show_version(struct decoder *d, uint64_t version)
{
	if (!put_symbolic(d, GROUP_TEXT, version, FORMAT_HEX))
		return;
	put_rawf(d, "KERNEL_VERSION(%u, %u, %u)", (unsigned int)version >> 16,
		 (unsigned int)version >> 8 & 0xff, (unsigned int)version & 0xff);
	put_close(d);
}

const struct type t_kernel_version = CUSTOM(32, show_version);

static void show_errno(struct decoder *d, uint64_t value)
{
	const char *name = sys_errno_name(-value);

	if (!name) {
		put_int(d, value);
	} else if (put_symbolic(d, GROUP_TEXT, value, FORMAT_SIGNED)) {
		put_raw(d, "-");
		put_raw(d, name);
		put_close(d);
	}
}

const struct type t_errno = INT(32, FORMAT_SIGNED, .show = show_errno);

void show_special(struct decoder *d, uint64_t value)
{
	const char *name = names_find(d->type->names, (int)value);

	if (name)
		put_name_decimal(d, name, (int)value);
	else
		put_value(d, d->type->target, value);
}

void show_dated(struct decoder *d, const void *data, size_t size)
{
	put_open(d, GROUP_STRUCT);
	put_fields(d, d->type, data, size);
	put_close(d);
	put_date(d, load_int(data, 8), load_uint((const char *)data + 8, 4), 9);
}

const struct result r_int = { &t_ulong };
const struct result r_hex = { &t_hex_long };
const struct result r_fd = { &t_fd };
const struct result r_pid = { &t_pid };
const struct result r_tid = { &t_tid };
