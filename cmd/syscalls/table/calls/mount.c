/* Mounting, in the old way and the new. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/fcntl.h>
#include <linux/mount.h>

static const struct names mount_flags =
	NAMES("MS_???", N(MS_RDONLY), N(MS_NOSUID), N(MS_NODEV), N(MS_NOEXEC), N(MS_SYNCHRONOUS),
	      N(MS_REMOUNT), N(MS_MANDLOCK), N(MS_DIRSYNC), N(MS_NOSYMFOLLOW), N(MS_NOATIME),
	      N(MS_NODIRATIME), N(MS_BIND), N(MS_MOVE), N(MS_REC), N(MS_SILENT), N(MS_POSIXACL),
	      N(MS_UNBINDABLE), N(MS_PRIVATE), N(MS_SLAVE), N(MS_SHARED), N(MS_RELATIME),
	      N(MS_KERNMOUNT), N(MS_I_VERSION), N(MS_STRICTATIME), N(MS_LAZYTIME), N(MS_SUBMOUNT),
	      N(MS_NOREMOTELOCK), N(MS_NOSEC), N(MS_BORN), N(MS_ACTIVE), V(MS_NOUSER, 1U << 31));

/* Old programs put a magic number in the upper half. */
static bool has_magic(uint64_t flags)
{
	return (flags & MS_MGC_MSK) == MS_MGC_VAL;
}

static void show_mount_flags(struct decoder *d, uint64_t flags)
{
	put_open(d, GROUP_FLAGS);
	if (has_magic(flags))
		put_name(d, "MS_MGC_VAL", MS_MGC_VAL);
	if (flags != MS_MGC_VAL)
		put_flags(d, &mount_flags,
			  has_magic(flags) ? flags & ~(uint64_t)MS_MGC_MSK : flags);
	put_close(d);
}

#define CHANGES_ONLY (MS_BIND | MS_MOVE | MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE)
/* A string that the kernel ignores if the flags have any of `bits`. */
#define UNLESS(bits)                                                                            \
	TYPE(CASES(ARG(3), TYPE(CASES(ARG(3), t_addr, (0, t_string)), .mask = (bits)),          \
		   (MS_MGC_VAL,                                                                 \
		    TYPE(CASES(ARG(3), t_addr, (0, t_string)), .mask = (bits) & ~MS_MGC_MSK))), \
	     .mask = MS_MGC_MSK)
#define UNLESS_REMOUNT(type) TYPE(CASES(ARG(3), t_string, (0, type)), .mask = MS_REMOUNT)

static const struct names umount_flags = NAMES("MNT_???", V(MNT_FORCE, 1), V(MNT_DETACH, 2),
					       V(MNT_EXPIRE, 4), V(UMOUNT_NOFOLLOW, 8));

SYSCALL(mount, CLASS_FILE, r_int, (source, t_path), (target, t_path),
	(filesystemtype, UNLESS(CHANGES_ONLY | MS_REMOUNT)),
	(mountflags, CUSTOM_LONG(show_mount_flags)), (data, UNLESS_REMOUNT(UNLESS(CHANGES_ONLY))));
SYSCALL(umount, CLASS_FILE, r_int, (target, t_path));
SYSCALL(umount2, CLASS_FILE, r_int, (target, t_path), (flags, FLAGS(umount_flags)));
SYSCALL(pivot_root, CLASS_FILE, r_int, (new_root, t_path), (put_old, t_path));

static const struct type t_tree_flags = FLAGS(
	NAMES("OPEN_TREE_???", N(OPEN_TREE_CLONE), N(OPEN_TREE_CLOEXEC), N(AT_SYMLINK_NOFOLLOW),
	      N(AT_REMOVEDIR), N(AT_SYMLINK_FOLLOW), N(AT_NO_AUTOMOUNT), N(AT_EMPTY_PATH),
	      N(AT_RECURSIVE), V(OPEN_TREE_NAMESPACE, 2)));
static const struct names move_flags =
	NAMES("MOVE_MOUNT_???", N(MOVE_MOUNT_F_SYMLINKS), N(MOVE_MOUNT_F_AUTOMOUNTS),
	      N(MOVE_MOUNT_F_EMPTY_PATH), N(MOVE_MOUNT_T_SYMLINKS), N(MOVE_MOUNT_T_AUTOMOUNTS),
	      N(MOVE_MOUNT_T_EMPTY_PATH), N(MOVE_MOUNT_SET_GROUP), V(MOVE_MOUNT_BENEATH, 0x200));
static const struct names pick_flags =
	NAMES("FSPICK_???", N(FSPICK_CLOEXEC), N(FSPICK_SYMLINK_NOFOLLOW), N(FSPICK_NO_AUTOMOUNT),
	      N(FSPICK_EMPTY_PATH));
static const struct names setattr_flags = NAMES(
	"AT_???", N(AT_SYMLINK_NOFOLLOW), N(AT_NO_AUTOMOUNT), N(AT_EMPTY_PATH), N(AT_RECURSIVE));
static const struct names fsmount_attributes =
	NAMES("MOUNT_ATTR_???", N(MOUNT_ATTR_RDONLY), N(MOUNT_ATTR_NOSUID), N(MOUNT_ATTR_NODEV),
	      N(MOUNT_ATTR_NOEXEC), N(MOUNT_ATTR_NOATIME), N(MOUNT_ATTR_STRICTATIME),
	      N(MOUNT_ATTR_NODIRATIME));
static const struct type t_attributes = FLAGS(
	NAMES("MOUNT_ATTR_???", N(MOUNT_ATTR_RDONLY), N(MOUNT_ATTR_NOSUID), N(MOUNT_ATTR_NODEV),
	      N(MOUNT_ATTR_NOEXEC), N(MOUNT_ATTR_NOATIME), N(MOUNT_ATTR_STRICTATIME),
	      N(MOUNT_ATTR_NODIRATIME), N(MOUNT_ATTR_IDMAP), N(MOUNT_ATTR_NOSYMFOLLOW)));
static const struct type t_propagation =
	ENUM(NAMES("MS_???", N(MS_UNBINDABLE), N(MS_PRIVATE), N(MS_SLAVE), N(MS_SHARED)));

static void show_userns(struct decoder *d, uint64_t fd)
{
	const struct uapi_mount_attr *attr = d->parent;

	if (fd <= INT32_MAX && (attr->attr_set | attr->attr_clr) & MOUNT_ATTR_IDMAP)
		put_fd(d, fd);
	else
		put_uint(d, fd);
}

#define MOUNT_ATTR (attr, IN(t_mount_attr)), (size, t_ulong)

static const struct type t_mount_attr =
	TYPE(FIELDS(struct uapi_mount_attr, (attr_set, t_attributes), (attr_clr, t_attributes),
		    (propagation, t_propagation),
		    (userns_fd, CUSTOM(64, show_userns, .flags = TYPE_FD))),
	     GROWABLE(ARG(4), MOUNT_ATTR_SIZE_VER0));

SYSCALL(open_tree, AT_FILE, r_fd, (dirfd, t_dirfd), (path, AT_PATH(2)), (flags, t_tree_flags));
SYSCALL(open_tree_attr, AT_FILE, r_fd, (dirfd, t_dirfd), (path, AT_PATH(2)), (flags, t_tree_flags),
	MOUNT_ATTR);
SYSCALL(move_mount, AT_FILE, r_int, (from_dirfd, t_dirfd), (from_path, t_path), (to_dirfd, t_dirfd),
	(to_path, t_path), (flags, FLAGS(move_flags)));
SYSCALL(mount_setattr, AT_FILE, r_int, (dirfd, t_dirfd), (path, AT_PATH(2)),
	(flags, FLAGS(setattr_flags)), MOUNT_ATTR);
SYSCALL(fsopen, CLASS_DESC, r_fd, (fsname, t_string),
	(flags, FLAGS(NAMES("FSOPEN_???", N(FSOPEN_CLOEXEC)))));
SYSCALL(fspick, AT_FILE, r_fd, (dirfd, t_dirfd), (path, t_path), (flags, FLAGS(pick_flags)));
SYSCALL(fsmount, CLASS_DESC, r_fd, (fsfd, t_fd),
	(flags, FLAGS(NAMES("FSMOUNT_???", N(FSMOUNT_CLOEXEC)))),
	(attr_flags, FLAGS(fsmount_attributes)));

static const struct names config_commands =
	NAMES("FSCONFIG_???", N(FSCONFIG_SET_FLAG), N(FSCONFIG_SET_STRING), N(FSCONFIG_SET_BINARY),
	      N(FSCONFIG_SET_PATH), N(FSCONFIG_SET_PATH_EMPTY), N(FSCONFIG_SET_FD),
	      N(FSCONFIG_CMD_CREATE), N(FSCONFIG_CMD_RECONFIGURE), V(FSCONFIG_CMD_CREATE_EXCL, 8));
static const struct type t_setting = IN(STRING(.max = 256, .flags = TYPE_TEXT));

#define SETTING(value_type, aux_type) PARAMS((key, t_setting), (value, value_type), (aux, aux_type))

SYSCALL(fsconfig, AT_FILE, r_int, (fd, t_fd), (cmd, ENUM(config_commands)),
	(setting,
	 SWITCH(ARG32(1), PARAMS((key, t_addr), (value, t_addr), (aux, t_int)),
		(FSCONFIG_SET_FLAG, SETTING(t_addr, t_int)),
		(FSCONFIG_SET_STRING, SETTING(t_setting, t_int)),
		(FSCONFIG_SET_BINARY, SETTING(IN(BYTES(ARG32(4), .flags = TYPE_HEX)), t_int)),
		(FSCONFIG_SET_PATH, SETTING(t_path, t_dirfd)),
		(FSCONFIG_SET_PATH_EMPTY, SETTING(t_path, t_dirfd)),
		(FSCONFIG_SET_FD, SETTING(t_addr, t_fd)))));

struct mount_request {
	uint32_t size, mnt_ns_fd;
	uint64_t mnt_id, param, mnt_ns_id;
};

struct mount_status {
	uint32_t size, mnt_opts;
	uint64_t mask;
	uint32_t sb_dev_major, sb_dev_minor;
	uint64_t sb_magic;
	uint32_t sb_flags, fs_type;
	uint64_t mnt_id, mnt_parent_id;
	uint32_t mnt_id_old, mnt_parent_id_old;
	uint64_t mnt_attr, mnt_propagation, mnt_peer_group, mnt_master, propagate_from;
	uint32_t mnt_root, mnt_point;
	uint64_t mnt_ns_id;
	uint32_t fs_subtype, sb_source, opt_num, opt_array, opt_sec_num, opt_sec_array;
	uint64_t supported_mask;
	uint32_t mnt_uidmap_num, mnt_uidmap, mnt_gidmap_num, mnt_gidmap;
};

enum status_part {
	SB_BASIC = 1 << 0,
	MNT_BASIC = 1 << 1,
	PROPAGATE_FROM = 1 << 2,
	MNT_ROOT = 1 << 3,
	MNT_POINT = 1 << 4,
	FS_TYPE = 1 << 5,
	MNT_NS_ID = 1 << 6,
	MNT_OPTS = 1 << 7,
	FS_SUBTYPE = 1 << 8,
	SB_SOURCE = 1 << 9,
	OPT_ARRAY = 1 << 10,
	OPT_SEC_ARRAY = 1 << 11,
	SUPPORTED_MASK = 1 << 12,
	MNT_UIDMAP = 1 << 13,
	MNT_GIDMAP = 1 << 14,
};

/* clang-format off */
#define PART(name) { "STATMOUNT_" #name, name }
/* clang-format on */

static const struct type t_status_mask = FLAGS64(
	NAMES("STATMOUNT_???", PART(SB_BASIC), PART(MNT_BASIC), PART(PROPAGATE_FROM),
	      PART(MNT_ROOT), PART(MNT_POINT), PART(FS_TYPE), PART(MNT_NS_ID), PART(MNT_OPTS),
	      PART(FS_SUBTYPE), PART(SB_SOURCE), PART(OPT_ARRAY), PART(OPT_SEC_ARRAY),
	      PART(SUPPORTED_MASK), PART(MNT_UIDMAP), PART(MNT_GIDMAP)));

/* The strings follow the fixed part, whose members hold their offsets. */
#define STATUS_FIXED 512
#define STATUS_MAX 8192

static void show_status_string(struct decoder *d, uint64_t offset)
{
	uint64_t size = MIN(d->regs->args[2], STATUS_MAX);

	if (STATUS_FIXED + offset < size)
		put_string_at(d, d->regs->args[1] + STATUS_FIXED + offset,
			      size - STATUS_FIXED - offset, TYPE_WHOLE);
	else
		put_hex(d, offset);
}

/* The variant is the offset of the member that counts them. */
static void show_status_list(struct decoder *d, uint64_t offset)
{
	uint32_t count = load_uint((const char *)d->parent + d->type->variant, sizeof(count));
	uint64_t size = MIN(d->regs->args[2], STATUS_MAX);
	char byte = 0;

	put_open(d, GROUP_ARRAY);
	for (uint32_t i = 0; i < count; i++) {
		if (byte || STATUS_FIXED + offset >= size || decode_enough(d, i)) {
			put_more(d);
			break;
		}
		show_status_string(d, offset);
		for (byte = 1; byte && STATUS_FIXED + offset < size; offset++)
			if (decode_read(d, d->regs->args[1] + STATUS_FIXED + offset, &byte, 1))
				break;
	}
	put_close(d);
}

#define STATUS_LIST(count) \
	CUSTOM(32, show_status_list, .variant = offsetof(struct mount_status, count))

#define IN_PART(part, member, type) \
	(member, TYPE(CASES(SIBLING(struct mount_status, mask), type, (0, t_none)), .mask = (part)))

static const struct type t_status_string = CUSTOM(32, show_status_string);
static const struct type t_status = STRUCT(
	struct mount_status, (size, t_uint), IN_PART(MNT_OPTS, mnt_opts, t_status_string),
	(mask, t_status_mask), IN_PART(SB_BASIC, sb_dev_major, t_uint),
	IN_PART(SB_BASIC, sb_dev_minor, t_uint), IN_PART(SB_BASIC, sb_magic, t_file_system),
	IN_PART(SB_BASIC, sb_flags, FLAGS(mount_flags)), IN_PART(FS_TYPE, fs_type, t_status_string),
	IN_PART(MNT_BASIC, mnt_id, t_hex64), IN_PART(MNT_BASIC, mnt_parent_id, t_hex64),
	IN_PART(MNT_BASIC, mnt_id_old, t_hex), IN_PART(MNT_BASIC, mnt_parent_id_old, t_hex),
	IN_PART(MNT_BASIC, mnt_attr, t_attributes),
	IN_PART(MNT_BASIC, mnt_propagation, FLAGS(mount_flags)),
	IN_PART(MNT_BASIC, mnt_peer_group, t_hex64), IN_PART(MNT_BASIC, mnt_master, t_hex64),
	IN_PART(PROPAGATE_FROM, propagate_from, t_hex64),
	IN_PART(MNT_ROOT, mnt_root, t_status_string),
	IN_PART(MNT_POINT, mnt_point, t_status_string), IN_PART(MNT_NS_ID, mnt_ns_id, t_hex64),
	IN_PART(FS_SUBTYPE, fs_subtype, t_status_string),
	IN_PART(SB_SOURCE, sb_source, t_status_string), IN_PART(OPT_ARRAY, opt_num, t_uint),
	IN_PART(OPT_ARRAY, opt_array, STATUS_LIST(opt_num)),
	IN_PART(OPT_SEC_ARRAY, opt_sec_num, t_uint),
	IN_PART(OPT_SEC_ARRAY, opt_sec_array, STATUS_LIST(opt_sec_num)),
	IN_PART(SUPPORTED_MASK, supported_mask, t_status_mask),
	IN_PART(MNT_UIDMAP, mnt_uidmap_num, t_uint),
	IN_PART(MNT_UIDMAP, mnt_uidmap, STATUS_LIST(mnt_uidmap_num)),
	IN_PART(MNT_GIDMAP, mnt_gidmap_num, t_uint),
	IN_PART(MNT_GIDMAP, mnt_gidmap, STATUS_LIST(mnt_gidmap_num)));

static void show_status(struct decoder *d, uint64_t addr)
{
	struct mount_status status;
	size_t size = MIN(d->regs->args[2], sizeof(status));

	if (decode_fetch(d, addr, &status, size))
		put_data(d, &t_status, &status, size);
}

#define MOUNT_REQUEST_FIRST_SIZE 24
#define MOUNT_REQUEST(id, parameter)                                                     \
	IN(STRUCT(struct mount_request, (size, t_uint), (mnt_ns_fd, t_fd), (mnt_id, id), \
		  (param, parameter),                                                    \
		  (mnt_ns_id, SWITCH(SIBLING(struct mount_request, size), t_hex64,       \
				     (MOUNT_REQUEST_FIRST_SIZE, t_none)))))

SYSCALL(statmount, 0, r_int, (req, MOUNT_REQUEST(t_hex64, t_status_mask)),
	(buf, OUT(BYTES(ARG(2), .flags = TYPE_WHOLE, .max = STATUS_MAX), .show = show_status)),
	(bufsize, t_ulong),
	(flags, FLAGS(NAMES("STATMOUNT_???", V(STATMOUNT_BY_FD, 1), V(FSMOUNT_NAMESPACE, 2)))));
SYSCALL(listmount, 0, r_int,
	(req, MOUNT_REQUEST(ENUM(NAMES(NULL, V(LSMT_ROOT, UINT64_MAX))), t_hex64)),
	(mnt_ids, OUT(ARRAY(t_hex64, RET()))), (nr_mnt_ids, t_ulong),
	(flags, FLAGS(NAMES("LISTMOUNT_???", V(LISTMOUNT_REVERSE, 1)))));
