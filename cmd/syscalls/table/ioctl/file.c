/* The ioctls that file systems have in common. */
#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "cmd/syscalls/table/uapi/ioctl.h"

#include <linux/fiemap.h>
#include <linux/fs.h>

static const struct names inode_flags =
	NAMES("FS_???_FL", N(FS_SECRM_FL), N(FS_UNRM_FL), N(FS_COMPR_FL), N(FS_SYNC_FL),
	      N(FS_IMMUTABLE_FL), N(FS_APPEND_FL), N(FS_NODUMP_FL), N(FS_NOATIME_FL),
	      N(FS_DIRTY_FL), N(FS_COMPRBLK_FL), N(FS_NOCOMP_FL), N(FS_ENCRYPT_FL), N(FS_INDEX_FL),
	      N(FS_IMAGIC_FL), N(FS_JOURNAL_DATA_FL), N(FS_NOTAIL_FL), N(FS_DIRSYNC_FL),
	      N(FS_TOPDIR_FL), N(FS_HUGE_FILE_FL), N(FS_EXTENT_FL), N(FS_VERITY_FL),
	      N(FS_EA_INODE_FL), N(FS_EOFBLOCKS_FL), N(FS_NOCOW_FL), N(FS_DAX_FL),
	      N(FS_INLINE_DATA_FL), N(FS_PROJINHERIT_FL), N(FS_CASEFOLD_FL), N(FS_RESERVED_FL));
static const struct type t_get_attributes =
	OUT(STRUCT(struct uapi_fsxattr, (fsx_xflags, t_file_xflags), (fsx_extsize, t_uint),
		   (fsx_nextents, t_uint), (fsx_projid, t_hex), (fsx_cowextsize, t_uint)));
static const struct type t_set_attributes =
	IN(STRUCT(struct uapi_fsxattr, (fsx_xflags, t_file_xflags), (fsx_extsize, t_uint),
		  (fsx_projid, t_hex), (fsx_cowextsize, t_uint)));
static const struct type t_trim =
	STRUCT(struct uapi_fstrim_range, (start, t_hex), (len, t_u64), (minlen, t_u64));
static const struct type t_clone =
	STRUCT(struct uapi_file_clone_range, (src_fd, t_fd), (src_offset, t_u64),
	       (src_length, t_u64), (dest_offset, t_u64));
static const struct type t_label =
	BYTES(CONST(FSLABEL_MAX), .flags = TYPE_WHOLE, .show_data = put_chars);

static const struct names map_flags =
	NAMES("FIEMAP_FLAG_???", N(FIEMAP_FLAG_SYNC), N(FIEMAP_FLAG_XATTR), N(FIEMAP_FLAG_CACHE));
static const struct names extent_flags = NAMES(
	"FIEMAP_EXTENT_???", N(FIEMAP_EXTENT_LAST), N(FIEMAP_EXTENT_UNKNOWN),
	N(FIEMAP_EXTENT_DELALLOC), N(FIEMAP_EXTENT_ENCODED), N(FIEMAP_EXTENT_DATA_ENCRYPTED),
	N(FIEMAP_EXTENT_NOT_ALIGNED), N(FIEMAP_EXTENT_DATA_INLINE), N(FIEMAP_EXTENT_DATA_TAIL),
	N(FIEMAP_EXTENT_UNWRITTEN), N(FIEMAP_EXTENT_MERGED), N(FIEMAP_EXTENT_SHARED));

static const struct type t_extent =
	STRUCT(struct uapi_fiemap_extent, (fe_logical, t_u64), (fe_physical, t_u64),
	       (fe_length, t_u64), (fe_flags, FLAGS(extent_flags)));

static const struct type t_map =
	TYPE(FIELDS(struct uapi_fiemap, GIVEN(fm_start, t_u64), GIVEN(fm_length, t_u64),
		    (fm_flags, FLAGS(map_flags)), GIVEN(fm_extent_count, t_uint),
		    FILLED(fm_mapped_extents, t_uint),
		    TRAILER(fm_flags, fm_extents, IF_EXITING | IF_VERBOSE)),
	     .target = &ARRAY(t_extent, SIBLING(struct uapi_fiemap, fm_mapped_extents)));

static const struct type t_duplicate =
	STRUCT(struct uapi_file_dedupe_range_info, GIVEN(dest_fd, t_fd), GIVEN(dest_offset, t_u64),
	       FILLED(bytes_deduped, t_u64), FILLED(status, t_int));

static const struct type t_dedupe;

static void show_dedupe(struct decoder *d, const void *data, size_t size)
{
	const struct uapi_file_dedupe_range *range = data;
	struct uapi_file_dedupe_range_info info;
	uint64_t addr = d->addr + size;
	int err;

	put_open(d, GROUP_STRUCT);
	put_fields(d, &t_dedupe, data, size);
	put_open(member(d, "info"), GROUP_ARRAY);
	for (unsigned int i = 0; i < range->dest_count; i++, addr += sizeof(info)) {
		if (i == 2 && !decode_full(d)) {
			put_more(d);
			break;
		}
		err = decode_read(d, addr, &info, sizeof(info));
		if (err) {
			put_more_unread(d, addr, err);
			break;
		}
		put_data(d, &t_duplicate, &info, sizeof(info));
	}
	put_close(d);
	put_close(d);
}

static const struct type t_dedupe =
	TYPE(FIELDS(struct uapi_file_dedupe_range, GIVEN(src_offset, t_u64),
		    GIVEN(src_length, t_u64), GIVEN(dest_count, t_uint)),
	     .target = &ARRAY(t_duplicate, SIBLING(struct uapi_file_dedupe_range, dest_count)),
	     .show_data = show_dedupe);

/* clang-format off */
const struct type t_ioctl_file = REQUESTS(t_ioctl_btrfs,
	(FS_IOC_GETFLAGS, OUT(FLAGS(inode_flags))),
	(FS_IOC_SETFLAGS, IN(FLAGS(inode_flags))),
	(FS_IOC32_GETFLAGS, OUT(FLAGS(inode_flags))),
	(FS_IOC32_SETFLAGS, IN(FLAGS(inode_flags))),
	(FS_IOC_FIEMAP, INOUT(t_map)),
	(FS_IOC_FSGETXATTR, t_get_attributes),
	(FS_IOC_FSSETXATTR, t_set_attributes),
	(FS_IOC_GETFSLABEL, OUT(t_label)),
	(FS_IOC_SETFSLABEL, IN(t_label)),
	(FIFREEZE, t_none),
	(FITHAW, t_none),
	(FITRIM, IN(t_trim)),
	(FICLONE, t_int),
	(FICLONERANGE, IN(t_clone)),
	(FIDEDUPERANGE, INOUT(t_dedupe)));
/* clang-format on */
