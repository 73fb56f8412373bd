/* The status of files and file systems. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/fcntl.h>
#include <linux/magic.h>
#include <linux/stat.h>

#define CHARACTER_DEVICE 0020000
#define BLOCK_DEVICE 0060000

const struct type t_at_flags =
	FLAGS(NAMES("AT_???", N(AT_SYMLINK_NOFOLLOW), N(AT_REMOVEDIR), N(AT_SYMLINK_FOLLOW),
		    N(AT_NO_AUTOMOUNT), N(AT_EMPTY_PATH), N(AT_RECURSIVE)));

/* Seconds, which the nanoseconds of the same size follow; the date shows both. */
static void show_stat_time(struct decoder *d, const void *data, size_t size)
{
	put_int(d, load_int(data, size));
	put_date(d, load_int(data, size), load_uint((const char *)data + size, size), 9);
}

static const struct type t_stat_time = TYPE(.kind = KIND_BYTES, .show_data = show_stat_time);

#define FOR_DEVICES(mode, device, other)                                             \
	TYPE(CASES(mode, other, (CHARACTER_DEVICE, device), (BLOCK_DEVICE, device)), \
	     .mask = FILE_TYPE_MASK)
#define STAT_FIELDS(mode)                                                                    \
	VERBOSE(st_dev, t_dev), VERBOSE(st_ino, t_u64), (st_mode, t_file_mode),              \
		VERBOSE(st_nlink, t_u64), VERBOSE(st_uid, t_uint), VERBOSE(st_gid, t_uint),  \
		VERBOSE(st_blksize, t_u64), VERBOSE(st_blocks, t_u64),                       \
		(st_rdev, FOR_DEVICES(mode, t_dev, t_none)),                                 \
		(st_size, FOR_DEVICES(mode, t_none, t_u64)), VERBOSE(st_atime, t_stat_time), \
		VERBOSE(st_atime_nsec, t_u64), VERBOSE(st_mtime, t_stat_time),               \
		VERBOSE(st_mtime_nsec, t_u64), VERBOSE(st_ctime, t_stat_time),               \
		VERBOSE(st_ctime_nsec, t_u64)
#define OLD_MODE SIBLING(struct old_stat_32, st_mode)

static const struct type t_stat = OUT(ABI_STRUCT(stat, STAT_FIELDS(ABI_SIBLING(stat, st_mode))));
static const struct type t_stat64 =
	OUT(STRUCT(struct stat64_32, STAT_FIELDS(SIBLING(struct stat64_32, st_mode))));
static const struct type t_old_stat =
	OUT(STRUCT(struct old_stat_32, VERBOSE(st_dev, t_dev), VERBOSE(st_ino, t_u64),
		   (st_mode, t_file_mode), VERBOSE(st_nlink, t_u64), VERBOSE(st_uid, t_uint),
		   VERBOSE(st_gid, t_uint), (st_rdev, FOR_DEVICES(OLD_MODE, t_dev, t_none)),
		   (st_size, FOR_DEVICES(OLD_MODE, t_none, t_u64)), VERBOSE(st_atime, t_time),
		   VERBOSE(st_mtime, t_time), VERBOSE(st_ctime, t_time)));

#define STAT_CALLS(stat, lstat, fstat, buffer)                                                \
	SYSCALL(stat, CLASS_FILE | CLASS_STAT | CLASS_ANY_STAT, r_int, (path, t_path),        \
		(statbuf, buffer));                                                           \
	SYSCALL(lstat, CLASS_FILE | CLASS_LSTAT | CLASS_ANY_STAT, r_int, (path, t_link_path), \
		(statbuf, buffer));                                                           \
	SYSCALL(fstat, CLASS_DESC | CLASS_FSTAT | CLASS_ANY_STAT, r_int, (fd, t_fd),          \
		(statbuf, buffer))
#define STAT_AT (CLASS_DESC | CLASS_FILE | CLASS_FSTAT | CLASS_ANY_STAT)

STAT_CALLS(stat, lstat, fstat, t_stat);
STAT_CALLS(stat64, lstat64, fstat64, t_stat64);
STAT_CALLS(oldstat, oldlstat, oldfstat, t_old_stat);
SYSCALL(newfstatat, STAT_AT, r_int, (dirfd, t_dirfd), (path, AT_PATH(3)), (statbuf, t_stat),
	(flags, t_at_flags));
SYSCALL(fstatat64, STAT_AT, r_int, (dirfd, t_dirfd), (path, AT_PATH(3)), (statbuf, t_stat64),
	(flags, t_at_flags));

static const struct names statx_sync = NAMES("AT_STATX_???", N(AT_STATX_SYNC_AS_STAT),
					     N(AT_STATX_FORCE_SYNC), N(AT_STATX_DONT_SYNC));
static const struct type t_statx_mask = FLAGS(NAMES(
	"STATX_???", N(STATX_ALL), N(STATX_BASIC_STATS), N(STATX_TYPE), N(STATX_MODE),
	N(STATX_NLINK), N(STATX_UID), N(STATX_GID), N(STATX_ATIME), N(STATX_MTIME), N(STATX_CTIME),
	N(STATX_INO), N(STATX_SIZE), N(STATX_BLOCKS), N(STATX_BTIME), N(STATX_MNT_ID),
	N(STATX_DIOALIGN), V(STATX_MNT_ID_UNIQUE, 0x4000), V(STATX_SUBVOL, 0x8000),
	V(STATX_WRITE_ATOMIC, 0x10000), V(STATX_DIO_READ_ALIGN, 0x20000)));
static const struct type t_statx_attributes =
	FLAGS(NAMES("STATX_ATTR_???", N(STATX_ATTR_COMPRESSED), N(STATX_ATTR_IMMUTABLE),
		    N(STATX_ATTR_APPEND), N(STATX_ATTR_NODUMP), N(STATX_ATTR_ENCRYPTED),
		    N(STATX_ATTR_AUTOMOUNT), N(STATX_ATTR_MOUNT_ROOT), N(STATX_ATTR_VERITY),
		    N(STATX_ATTR_DAX), V(STATX_ATTR_WRITE_ATOMIC, 0x400000)));

static void show_statx_flags(struct decoder *d, uint64_t flags)
{
	put_open(d, GROUP_FLAGS);
	put_flags(d, &statx_sync, flags & AT_STATX_SYNC_TYPE);
	if (flags & ~AT_STATX_SYNC_TYPE)
		put_flags(d, &(struct names){ t_at_flags.names->list },
			  flags & ~AT_STATX_SYNC_TYPE);
	put_close(d);
}

static const struct type t_statx_time =
	DATED(struct uapi_statx_timestamp, (tv_sec, t_s64), (tv_nsec, t_uint));

/* A member that the kernel has filled in only if it says so in the mask. */
#define IF_SET(bits, type) \
	TYPE(CASES(SIBLING(struct uapi_statx, stx_mask), type, (0, t_none)), .mask = (bits))

static const struct type t_statx = STRUCT(
	struct uapi_statx, (stx_mask, t_statx_mask), VERBOSE(stx_blksize, t_uint),
	(stx_attributes, t_statx_attributes), VERBOSE(stx_nlink, IF_SET(STATX_NLINK, t_uint)),
	VERBOSE(stx_uid, IF_SET(STATX_UID, t_uid)), VERBOSE(stx_gid, IF_SET(STATX_GID, t_uid)),
	(stx_mode, IF_SET(STATX_TYPE | STATX_MODE, t_file_mode)),
	VERBOSE(stx_ino, IF_SET(STATX_INO, t_u64)), (stx_size, IF_SET(STATX_SIZE, t_u64)),
	VERBOSE(stx_blocks, IF_SET(STATX_BLOCKS, t_u64)),
	VERBOSE(stx_attributes_mask, t_statx_attributes),
	VERBOSE(stx_atime, IF_SET(STATX_ATIME, t_statx_time)),
	VERBOSE(stx_btime, IF_SET(STATX_BTIME, t_statx_time)),
	VERBOSE(stx_ctime, IF_SET(STATX_CTIME, t_statx_time)),
	VERBOSE(stx_mtime, IF_SET(STATX_MTIME, t_statx_time)), VERBOSE(stx_rdev_major, t_uint),
	VERBOSE(stx_rdev_minor, t_uint), VERBOSE(stx_dev_major, t_uint),
	VERBOSE(stx_dev_minor, t_uint), VERBOSE(stx_mnt_id, IF_SET(STATX_MNT_ID | 0x4000, t_hex64)),
	VERBOSE(stx_dio_mem_align, IF_SET(STATX_DIOALIGN, t_uint)),
	VERBOSE(stx_dio_offset_align, IF_SET(STATX_DIOALIGN, t_uint)));

SYSCALL(statx, STAT_AT, r_int, (dirfd, t_dirfd), (path, AT_PATH(2)),
	(flags, CUSTOM(32, show_statx_flags)), (mask, t_statx_mask), (statxbuf, OUT(t_statx)));

static const struct names file_systems = NAMES(
	NULL, N(ADFS_SUPER_MAGIC), N(AFFS_SUPER_MAGIC), N(AFS_SUPER_MAGIC), N(AFS_FS_MAGIC),
	N(AUTOFS_SUPER_MAGIC), N(CEPH_SUPER_MAGIC), N(CODA_SUPER_MAGIC), N(CRAMFS_MAGIC),
	N(CRAMFS_MAGIC_WEND), N(DEBUGFS_MAGIC), N(SECURITYFS_MAGIC), N(SELINUX_MAGIC),
	N(SMACK_MAGIC), N(RAMFS_MAGIC), N(TMPFS_MAGIC), N(HUGETLBFS_MAGIC), N(SQUASHFS_MAGIC),
	N(ECRYPTFS_SUPER_MAGIC), N(EFS_SUPER_MAGIC), N(EROFS_SUPER_MAGIC_V1), N(EXT2_SUPER_MAGIC),
	N(XENFS_SUPER_MAGIC), N(BTRFS_SUPER_MAGIC), N(NILFS_SUPER_MAGIC), N(F2FS_SUPER_MAGIC),
	N(HPFS_SUPER_MAGIC), N(ISOFS_SUPER_MAGIC), N(JFFS2_SUPER_MAGIC), N(XFS_SUPER_MAGIC),
	N(PSTOREFS_MAGIC), N(EFIVARFS_MAGIC), N(HOSTFS_SUPER_MAGIC), N(OVERLAYFS_SUPER_MAGIC),
	N(FUSE_SUPER_MAGIC), N(MINIX_SUPER_MAGIC), N(MINIX_SUPER_MAGIC2), N(MINIX2_SUPER_MAGIC),
	N(MINIX2_SUPER_MAGIC2), N(MINIX3_SUPER_MAGIC), N(MSDOS_SUPER_MAGIC), N(EXFAT_SUPER_MAGIC),
	N(NCP_SUPER_MAGIC), N(NFS_SUPER_MAGIC), N(OCFS2_SUPER_MAGIC), N(OPENPROM_SUPER_MAGIC),
	N(QNX4_SUPER_MAGIC), N(QNX6_SUPER_MAGIC), N(REISERFS_SUPER_MAGIC), N(SMB_SUPER_MAGIC),
	N(CIFS_SUPER_MAGIC), N(SMB2_SUPER_MAGIC), N(CGROUP_SUPER_MAGIC), N(CGROUP2_SUPER_MAGIC),
	N(RDTGROUP_SUPER_MAGIC), N(TRACEFS_MAGIC), N(V9FS_MAGIC), N(BDEVFS_MAGIC), N(DAXFS_MAGIC),
	N(BINFMTFS_MAGIC), N(DEVPTS_SUPER_MAGIC), N(BINDERFS_SUPER_MAGIC), N(FUTEXFS_SUPER_MAGIC),
	N(PIPEFS_MAGIC), N(PROC_SUPER_MAGIC), N(SOCKFS_MAGIC), N(SYSFS_MAGIC),
	N(USBDEVICE_SUPER_MAGIC), N(MTD_INODE_FS_MAGIC), N(ANON_INODE_FS_MAGIC),
	N(BTRFS_TEST_MAGIC), N(NSFS_MAGIC), N(BPF_FS_MAGIC), N(AAFS_MAGIC), N(ZONEFS_MAGIC),
	N(UDF_SUPER_MAGIC), N(DMA_BUF_MAGIC), N(DEVMEM_MAGIC), N(SECRETMEM_MAGIC),
	V(GUEST_MEMFD_MAGIC, 0x474d454d), V(NULL_FS_MAGIC, 0x4e554c4c),
	V(FAIL_FS_MAGIC, 0x4641494c), V(MQUEUE_MAGIC, 0x19800202), V(CONFIGFS_MAGIC, 0x62656570),
	V(FUSE_CTL_SUPER_MAGIC, 0x65735543), V(GFS2_MAGIC, 0x1161970),
	V(JFS_SUPER_MAGIC, 0x3153464a), V(NTFS_SB_MAGIC, 0x5346544e), V(HFS_SUPER_MAGIC, 0x4244),
	V(HFSPLUS_SUPER_MAGIC, 0x482b), V(UBIFS_SUPER_MAGIC, 0x24051905),
	V(ZFS_SUPER_MAGIC, 0x2fc12fc1), V(VBOXSF_SUPER_MAGIC, 0x786f4256),
	V(BCACHEFS_SUPER_MAGIC, 0xca451a4e), V(PID_FS_MAGIC, 0x50494446));

const struct type t_file_system = ENUM(file_systems);

#define ST_VALID 0x20

static const struct names mount_options =
	NAMES("ST_???", V(ST_VALID, 0x20), V(ST_RDONLY, 1), V(ST_NOSUID, 2), V(ST_NODEV, 4),
	      V(ST_NOEXEC, 8), V(ST_SYNCHRONOUS, 0x10), V(ST_MANDLOCK, 0x40), V(ST_NOATIME, 0x400),
	      V(ST_NODIRATIME, 0x800), V(ST_RELATIME, 0x1000), V(ST_NOSYMFOLLOW, 0x2000));

struct fsid {
	uint32_t val[2];
};

#define STATFS(tag)                                                                                \
	OUT(ABI_STRUCT(                                                                            \
		tag, (f_type, t_file_system), (f_bsize, t_u64), (f_blocks, t_u64),                 \
		(f_bfree, t_u64), (f_bavail, t_u64), (f_files, t_u64), (f_ffree, t_u64),           \
		(f_fsid, STRUCT(struct fsid, (val, ARRAY(t_hex, CONST(2), .flags = TYPE_WHOLE)))), \
		(f_namelen, t_u64), (f_frsize, t_u64),                                             \
		(f_flags,                                                                          \
		 TYPE(CASES(ABI_SIBLING(tag, f_flags), FLAGS(mount_options), (0, t_none)),         \
		      .mask = ST_VALID))))

static const struct type t_statfs = STATFS(statfs);

static const struct type t_statfs64 = STATFS(statfs64);
static const struct type t_sized_statfs64 =
	SWITCH(ARG(1), OUT(t_none), (sizeof(struct statfs64_32), t_statfs64));

#define BY_PATH (CLASS_FILE | CLASS_STATFS | CLASS_ANY_STATFS)
#define BY_FD (CLASS_DESC | CLASS_FSTATFS | CLASS_ANY_STATFS)

SYSCALL(statfs, BY_PATH, r_int, (path, t_path), (buf, t_statfs));
SYSCALL(fstatfs, BY_FD, r_int, (fd, t_fd), (buf, t_statfs));
SYSCALL(statfs64, BY_PATH, r_int, (path, t_path), (size, t_ulong), (buf, t_sized_statfs64));
SYSCALL(fstatfs64, BY_FD, r_int, (fd, t_fd), (size, t_ulong), (buf, t_sized_statfs64));
SYSCALL(ustat, CLASS_ANY_STATFS, r_int, (dev, t_dev),
	(ubuf, OUT(ABI_STRUCT(ustat, (f_tfree, t_uint), (f_tinode, t_ulong)))));
