/* The ioctls of btrfs. */
#include "cmd/syscalls/table/uapi/btrfs.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <linux/btrfs.h>
#include <linux/btrfs_tree.h>

static const struct names objects = DECIMAL_NAMES(
	NULL, N(UINT64_MAX), N(BTRFS_ROOT_TREE_OBJECTID), N(BTRFS_EXTENT_TREE_OBJECTID),
	N(BTRFS_CHUNK_TREE_OBJECTID), N(BTRFS_DEV_TREE_OBJECTID), N(BTRFS_FS_TREE_OBJECTID),
	N(BTRFS_ROOT_TREE_DIR_OBJECTID), N(BTRFS_CSUM_TREE_OBJECTID), N(BTRFS_QUOTA_TREE_OBJECTID),
	N(BTRFS_UUID_TREE_OBJECTID), N(BTRFS_FREE_SPACE_TREE_OBJECTID),
	N(BTRFS_BLOCK_GROUP_TREE_OBJECTID), V(BTRFS_RAID_STRIPE_TREE_OBJECTID, 0xc),
	V(BTRFS_REMAP_TREE_OBJECTID, 0xd), N(BTRFS_BALANCE_OBJECTID), N(BTRFS_ORPHAN_OBJECTID),
	N(BTRFS_TREE_LOG_OBJECTID), N(BTRFS_TREE_LOG_FIXUP_OBJECTID), N(BTRFS_TREE_RELOC_OBJECTID),
	N(BTRFS_DATA_RELOC_TREE_OBJECTID), N(BTRFS_EXTENT_CSUM_OBJECTID),
	N(BTRFS_FREE_SPACE_OBJECTID), N(BTRFS_FREE_INO_OBJECTID), N(BTRFS_FIRST_FREE_OBJECTID),
	N(BTRFS_LAST_FREE_OBJECTID));
static const struct names keys = DECIMAL_NAMES(
	NULL, N(UINT32_MAX), N(BTRFS_INODE_ITEM_KEY), N(BTRFS_INODE_REF_KEY),
	N(BTRFS_INODE_EXTREF_KEY), N(BTRFS_XATTR_ITEM_KEY), N(BTRFS_VERITY_DESC_ITEM_KEY),
	N(BTRFS_VERITY_MERKLE_ITEM_KEY), N(BTRFS_ORPHAN_ITEM_KEY), N(BTRFS_DIR_LOG_ITEM_KEY),
	N(BTRFS_DIR_LOG_INDEX_KEY), N(BTRFS_DIR_ITEM_KEY), N(BTRFS_DIR_INDEX_KEY),
	N(BTRFS_EXTENT_DATA_KEY), N(BTRFS_EXTENT_CSUM_KEY), N(BTRFS_ROOT_ITEM_KEY),
	N(BTRFS_ROOT_BACKREF_KEY), N(BTRFS_ROOT_REF_KEY), N(BTRFS_EXTENT_ITEM_KEY),
	N(BTRFS_METADATA_ITEM_KEY), V(BTRFS_EXTENT_OWNER_REF_KEY, 0xac),
	N(BTRFS_TREE_BLOCK_REF_KEY), N(BTRFS_EXTENT_DATA_REF_KEY), V(BTRFS_EXTENT_REF_V0_KEY, 180),
	N(BTRFS_SHARED_BLOCK_REF_KEY), N(BTRFS_SHARED_DATA_REF_KEY), N(BTRFS_BLOCK_GROUP_ITEM_KEY),
	N(BTRFS_FREE_SPACE_INFO_KEY), N(BTRFS_FREE_SPACE_EXTENT_KEY),
	N(BTRFS_FREE_SPACE_BITMAP_KEY), N(BTRFS_DEV_EXTENT_KEY), N(BTRFS_DEV_ITEM_KEY),
	N(BTRFS_CHUNK_ITEM_KEY), V(BTRFS_RAID_STRIPE_KEY, 0xe6), V(BTRFS_IDENTITY_REMAP_KEY, 0xea),
	V(BTRFS_REMAP_KEY, 0xeb), V(BTRFS_REMAP_BACKREF_KEY, 0xec), N(BTRFS_QGROUP_STATUS_KEY),
	N(BTRFS_QGROUP_INFO_KEY), N(BTRFS_QGROUP_LIMIT_KEY), N(BTRFS_QGROUP_RELATION_KEY),
	N(BTRFS_TEMPORARY_ITEM_KEY), N(BTRFS_PERSISTENT_ITEM_KEY), N(BTRFS_DEV_REPLACE_KEY),
	N(BTRFS_UUID_KEY_SUBVOL), N(BTRFS_UUID_KEY_RECEIVED_SUBVOL), N(BTRFS_STRING_ITEM_KEY));
static const struct names groups = NAMES(
	"BTRFS_BLOCK_GROUP_???", N(BTRFS_BLOCK_GROUP_DATA), N(BTRFS_BLOCK_GROUP_SYSTEM),
	N(BTRFS_BLOCK_GROUP_METADATA), N(BTRFS_BLOCK_GROUP_RAID0), N(BTRFS_BLOCK_GROUP_RAID1),
	N(BTRFS_BLOCK_GROUP_DUP), N(BTRFS_BLOCK_GROUP_RAID10), N(BTRFS_BLOCK_GROUP_RAID5),
	N(BTRFS_BLOCK_GROUP_RAID6), N(BTRFS_BLOCK_GROUP_RAID1C3), N(BTRFS_BLOCK_GROUP_RAID1C4),
	V(BTRFS_BLOCK_GROUP_REMAPPED, 0x800), V(BTRFS_BLOCK_GROUP_METADATA_REMAP, 0x1000),
	N(BTRFS_SPACE_INFO_GLOBAL_RSV), N(BTRFS_AVAIL_ALLOC_BIT_SINGLE));
static const struct names subvolume_flags =
	NAMES("BTRFS_SUBVOL_???", N(BTRFS_SUBVOL_CREATE_ASYNC), N(BTRFS_SUBVOL_RDONLY),
	      N(BTRFS_SUBVOL_QGROUP_INHERIT));
static const struct names removal_flags =
	NAMES("BTRFS_SUBVOL_???", N(BTRFS_DEVICE_SPEC_BY_ID), N(BTRFS_SUBVOL_SPEC_BY_ID));
static const struct names limit_flags = NAMES(
	"BTRFS_QGROUP_LIMIT_???", N(BTRFS_QGROUP_LIMIT_MAX_RFER), N(BTRFS_QGROUP_LIMIT_MAX_EXCL),
	N(BTRFS_QGROUP_LIMIT_RSV_RFER), N(BTRFS_QGROUP_LIMIT_RSV_EXCL),
	N(BTRFS_QGROUP_LIMIT_RFER_CMPR), N(BTRFS_QGROUP_LIMIT_EXCL_CMPR));
static const struct names inherit_flags =
	NAMES("BTRFS_QGROUP_INHERIT_???", N(BTRFS_QGROUP_INHERIT_SET_LIMITS));
static const struct names quota_commands =
	NAMES("BTRFS_QUOTA_CTL_???", N(BTRFS_QUOTA_CTL_ENABLE), N(BTRFS_QUOTA_CTL_DISABLE),
	      N(BTRFS_QUOTA_CTL_RESCAN__NOTUSED), V(BTRFS_QUOTA_CTL_ENABLE_SIMPLE_QUOTA, 4));
static const struct names balance_flags =
	NAMES("BTRFS_BALANCE_???", N(BTRFS_BALANCE_DATA), N(BTRFS_BALANCE_SYSTEM),
	      N(BTRFS_BALANCE_METADATA), N(BTRFS_BALANCE_FORCE), N(BTRFS_BALANCE_RESUME));
static const struct names balance_filters = NAMES(
	"BTRFS_BALANCE_ARGS_???", N(BTRFS_BALANCE_ARGS_PROFILES), N(BTRFS_BALANCE_ARGS_USAGE),
	N(BTRFS_BALANCE_ARGS_DEVID), N(BTRFS_BALANCE_ARGS_DRANGE), N(BTRFS_BALANCE_ARGS_VRANGE),
	N(BTRFS_BALANCE_ARGS_LIMIT), N(BTRFS_BALANCE_ARGS_LIMIT_RANGE),
	N(BTRFS_BALANCE_ARGS_STRIPES_RANGE), N(BTRFS_BALANCE_ARGS_CONVERT),
	N(BTRFS_BALANCE_ARGS_SOFT), N(BTRFS_BALANCE_ARGS_USAGE_RANGE));
static const struct names balance_states =
	NAMES("BTRFS_BALANCE_STATE_???", N(BTRFS_BALANCE_STATE_RUNNING),
	      N(BTRFS_BALANCE_STATE_PAUSE_REQ), N(BTRFS_BALANCE_STATE_CANCEL_REQ));
static const struct names balance_commands =
	NAMES("BTRFS_BALANCE_CTL_???", N(BTRFS_BALANCE_CTL_PAUSE), N(BTRFS_BALANCE_CTL_CANCEL));
static const struct names defrag_flags = NAMES(
	"BTRFS_DEFRAG_RANGE_???", N(BTRFS_DEFRAG_RANGE_COMPRESS), N(BTRFS_DEFRAG_RANGE_START_IO),
	V(BTRFS_DEFRAG_RANGE_COMPRESS_LEVEL, 4), V(BTRFS_DEFRAG_RANGE_NOCOMPRESS, 8));
static const struct names compressions =
	NAMES("BTRFS_COMPRESS_???", V(BTRFS_COMPRESS_NONE, 0), V(BTRFS_COMPRESS_ZLIB, 1),
	      V(BTRFS_COMPRESS_LZO, 2), V(BTRFS_COMPRESS_ZSTD, 3));
static const struct names scrub_flags = NAMES("BTRFS_SCRUB_???", N(BTRFS_SCRUB_READONLY));
static const struct names send_flags =
	NAMES("BTRFS_SEND_FLAGS_???", N(BTRFS_SEND_FLAG_NO_FILE_DATA),
	      N(BTRFS_SEND_FLAG_OMIT_STREAM_HEADER), N(BTRFS_SEND_FLAG_OMIT_END_CMD),
	      N(BTRFS_SEND_FLAG_VERSION), N(BTRFS_SEND_FLAG_COMPRESSED));
static const struct names logical_flags =
	NAMES("BTRFS_LOGICAL_INO_ARGS_???", N(BTRFS_LOGICAL_INO_ARGS_IGNORE_OFFSET));
static const struct names info_flags =
	NAMES("BTRFS_FS_INFO_FLAG_???", N(BTRFS_FS_INFO_FLAG_CSUM_INFO),
	      N(BTRFS_FS_INFO_FLAG_GENERATION), N(BTRFS_FS_INFO_FLAG_METADATA_UUID));
static const struct names checksums =
	NAMES("BTRFS_CSUM_TYPE_???", N(BTRFS_CSUM_TYPE_CRC32), N(BTRFS_CSUM_TYPE_XXHASH),
	      N(BTRFS_CSUM_TYPE_SHA256), N(BTRFS_CSUM_TYPE_BLAKE2));
static const struct names stats_flags = NAMES("BTRFS_DEV_STATS_???", N(BTRFS_DEV_STATS_RESET));
static const struct names counters =
	DECIMAL_NAMES(NULL, N(BTRFS_DEV_STAT_WRITE_ERRS), N(BTRFS_DEV_STAT_READ_ERRS),
		      N(BTRFS_DEV_STAT_FLUSH_ERRS), N(BTRFS_DEV_STAT_CORRUPTION_ERRS),
		      N(BTRFS_DEV_STAT_GENERATION_ERRS));
static const struct names compatible = NAMES("BTRFS_FEATURE_COMPAT_???", {});
static const struct names read_only =
	NAMES("BTRFS_FEATURE_COMPAT_RO_???", N(BTRFS_FEATURE_COMPAT_RO_FREE_SPACE_TREE),
	      N(BTRFS_FEATURE_COMPAT_RO_FREE_SPACE_TREE_VALID), N(BTRFS_FEATURE_COMPAT_RO_VERITY),
	      N(BTRFS_FEATURE_COMPAT_RO_BLOCK_GROUP_TREE));
static const struct names incompatible =
	NAMES("BTRFS_FEATURE_INCOMPAT_???", N(BTRFS_FEATURE_INCOMPAT_MIXED_BACKREF),
	      N(BTRFS_FEATURE_INCOMPAT_DEFAULT_SUBVOL), N(BTRFS_FEATURE_INCOMPAT_MIXED_GROUPS),
	      N(BTRFS_FEATURE_INCOMPAT_COMPRESS_LZO), N(BTRFS_FEATURE_INCOMPAT_COMPRESS_ZSTD),
	      N(BTRFS_FEATURE_INCOMPAT_BIG_METADATA), N(BTRFS_FEATURE_INCOMPAT_EXTENDED_IREF),
	      N(BTRFS_FEATURE_INCOMPAT_RAID56), N(BTRFS_FEATURE_INCOMPAT_SKINNY_METADATA),
	      N(BTRFS_FEATURE_INCOMPAT_NO_HOLES), N(BTRFS_FEATURE_INCOMPAT_METADATA_UUID),
	      N(BTRFS_FEATURE_INCOMPAT_RAID1C34), N(BTRFS_FEATURE_INCOMPAT_ZONED),
	      N(BTRFS_FEATURE_INCOMPAT_EXTENT_TREE_V2),
	      V(BTRFS_FEATURE_INCOMPAT_RAID_STRIPE_TREE, 0x4000),
	      V(BTRFS_FEATURE_INCOMPAT_SIMPLE_QUOTA, 0x10000),
	      V(BTRFS_FEATURE_INCOMPAT_REMAP_TREE, 0x20000));
static const struct names replace_commands =
	NAMES("BTRFS_IOCTL_DEV_REPLACE_CMD_???", N(BTRFS_IOCTL_DEV_REPLACE_CMD_START),
	      N(BTRFS_IOCTL_DEV_REPLACE_CMD_STATUS), N(BTRFS_IOCTL_DEV_REPLACE_CMD_CANCEL));
static const struct names replace_modes =
	NAMES("BTRFS_IOCTL_DEV_REPLACE_CONT_READING_FROM_SRCDEV_MODE_???",
	      N(BTRFS_IOCTL_DEV_REPLACE_CONT_READING_FROM_SRCDEV_MODE_ALWAYS),
	      N(BTRFS_IOCTL_DEV_REPLACE_CONT_READING_FROM_SRCDEV_MODE_AVOID));
static const struct names replace_results =
	NAMES("BTRFS_IOCTL_DEV_REPLACE_RESULT_???", N(BTRFS_IOCTL_DEV_REPLACE_RESULT_NO_ERROR),
	      N(BTRFS_IOCTL_DEV_REPLACE_RESULT_NOT_STARTED),
	      N(BTRFS_IOCTL_DEV_REPLACE_RESULT_ALREADY_STARTED),
	      N(BTRFS_IOCTL_DEV_REPLACE_RESULT_SCRUB_INPROGRESS));
static const struct names replace_states = NAMES(
	"BTRFS_IOCTL_DEV_REPLACE_STATE_???", N(BTRFS_IOCTL_DEV_REPLACE_STATE_NEVER_STARTED),
	N(BTRFS_IOCTL_DEV_REPLACE_STATE_STARTED), N(BTRFS_IOCTL_DEV_REPLACE_STATE_FINISHED),
	N(BTRFS_IOCTL_DEV_REPLACE_STATE_CANCELED), N(BTRFS_IOCTL_DEV_REPLACE_STATE_SUSPENDED));

/* An unsigned number, by its name if it has one. */
static void show_known(struct decoder *d, uint64_t value)
{
	const char *name = names_find(d->type->names, value);

	if (!name) {
		put_uint(d, value);
	} else if (put_symbolic(d, GROUP_TEXT, value, FORMAT_UNSIGNED)) {
		put_raw(d, name);
		put_close(d);
	}
}

static void show_uuid(struct decoder *d, const void *data, size_t size)
{
	put_open(d, GROUP_TEXT);
	for (size_t i = 0; i < size; i++)
		put_rawf(d, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
			 ((const uint8_t *)data)[i]);
	put_close(d);
}

static const struct type t_bound = CUSTOM(64, show_known, .names = &NAMES(NULL, N(UINT64_MAX)));
static const struct type t_object = CUSTOM(64, show_known, .names = &objects);
static const struct type t_key = CUSTOM(32, show_known, .names = &keys);
static const struct type t_uuid = HELD(show_uuid);

/* Subvolumes */

#define VOLUME(member) SIBLING(struct uapi_btrfs_ioctl_vol_args_v2, member)
#define IF_INHERITS(type) IF_ANY(VOLUME(flags), BTRFS_SUBVOL_QGROUP_INHERIT, type)
#define BY_ID (BTRFS_DEVICE_SPEC_BY_ID | BTRFS_SUBVOL_SPEC_BY_ID)

static void show_subvolume_flags(struct decoder *d, const void *data, size_t size)
{
	put_flags(d, &subvolume_flags, load_uint(data, size));
}

static const struct type t_subvolume_flags = OPAQUE(uint64_t, show_subvolume_flags);
static const struct type t_limit =
	STRUCT(struct uapi_btrfs_qgroup_limit, (flags, FLAGS(limit_flags)), (max_rfer, t_u64),
	       (max_excl, t_u64), (rsv_rfer, t_u64), (rsv_excl, t_u64));
static const struct type t_inherit =
	TYPE(FIELDS(struct uapi_btrfs_qgroup_inherit, (flags, FLAGS(inherit_flags)),
		    (num_qgroups, t_u64), (num_ref_copies, t_u64), (num_excl_copies, t_u64),
		    (lim, t_limit), TRAILER(flags, qgroups, IF_VERBOSE)),
	     .target = &ARRAY(t_u64, SIBLING(struct uapi_btrfs_qgroup_inherit, num_qgroups)));
static const struct type t_volume =
	IN(STRUCT(struct uapi_btrfs_ioctl_vol_args, (fd, t_fd), (name, t_chars)));
static const struct type t_creation = INOUT(STRUCT(
	struct uapi_btrfs_ioctl_vol_args_v2, GIVEN(fd, t_fd), GIVEN(flags, FLAGS(subvolume_flags)),
	GIVEN(size, IF_INHERITS(t_u64)), GIVEN(qgroup_inherit, IF_INHERITS(IN(t_inherit))),
	GIVEN(name, t_chars), FILLED(transid, t_u64)));
static const struct type t_removal =
	IN(STRUCT(struct uapi_btrfs_ioctl_vol_args_v2, (fd, t_fd), (flags, FLAGS(removal_flags)),
		  (devid, IF_ANY(VOLUME(flags), BTRFS_DEVICE_SPEC_BY_ID, t_u64)),
		  (subvolid, IF_ANY(VOLUME(flags), BTRFS_SUBVOL_SPEC_BY_ID, t_u64)),
		  (name, TYPE(CASES(VOLUME(flags), t_none, (0, t_chars)), .mask = BY_ID))));

static const struct type t_moment =
	DATED(struct uapi_btrfs_ioctl_timespec, (sec, t_u64), (nsec, t_uint));
static const struct type t_received =
	STRUCT(struct uapi_btrfs_ioctl_received_subvol_args, GIVEN(uuid, t_uuid),
	       GIVEN(stransid, t_u64), GIVEN(stime, t_moment), GIVEN(flags, t_u64),
	       FILLED(rtransid, t_u64), FILLED(rtime, t_moment));
static const struct type t_send =
	STRUCT(struct uapi_btrfs_ioctl_send_args, (send_fd, t_fd), (clone_sources_count, t_u64),
	       (clone_sources,
		IN(ARRAY(t_object, SIBLING(struct uapi_btrfs_ioctl_send_args, clone_sources_count)),
		   .flags = TYPE_IF_VERBOSE)),
	       (parent_root, t_object), (flags, FLAGS(send_flags)));

/* Searches */

static const struct type t_search_key = STRUCT(
	struct uapi_btrfs_ioctl_search_key, GIVEN(tree_id, t_object), GIVEN(min_objectid, t_object),
	GIVEN(max_objectid, t_object), GIVEN(min_offset, t_bound), GIVEN(max_offset, t_bound),
	GIVEN(min_transid, t_bound), GIVEN(max_transid, t_bound), GIVEN(min_type, t_key),
	GIVEN(max_type, t_key), (nr_items, t_uint));
static const struct type t_search =
	STRUCT(struct uapi_btrfs_ioctl_search_args, (key, t_search_key),
	       FILLED(buf, BYTES(CONST(sizeof(((struct uapi_btrfs_ioctl_search_args *)0)->buf))),
		      IF_VERBOSE));
static const struct type t_search_v2 =
	STRUCT(struct uapi_btrfs_ioctl_search_args_v2, (key, t_search_key), (buf_size, t_u64));
static const struct type t_lookup =
	STRUCT(struct uapi_btrfs_ioctl_ino_lookup_args, (treeid, t_object),
	       GIVEN(objectid, t_object), FILLED(name, t_chars));
static const struct type t_found =
	IN(STRUCT(struct uapi_btrfs_data_container, (bytes_left, t_uint), (bytes_missing, t_uint),
		  (elem_cnt, t_uint), (elem_missed, t_uint)));
static const struct type t_paths =
	STRUCT(struct uapi_btrfs_ioctl_ino_path_args, GIVEN(inum, t_u64), GIVEN(size, t_u64),
	       GIVEN(fspath, t_addr), FILLED(fspath, t_found));
static const struct type t_inodes =
	STRUCT(struct uapi_btrfs_ioctl_logical_ino_args, GIVEN(logical, t_u64), GIVEN(size, t_u64),
	       GIVEN(reserved, t_reserved64, IF_NONZERO), GIVEN(flags, FLAGS(logical_flags)),
	       GIVEN(inodes, t_addr), FILLED(inodes, t_found));

/* Devices and space */

static const struct type t_space =
	STRUCT(struct uapi_btrfs_ioctl_space_info, (flags, FLAGS(groups)), (total_bytes, t_u64),
	       (used_bytes, t_u64));

#define SPACES(member) SIBLING(struct uapi_btrfs_ioctl_space_args, member)

static const struct type t_spaces = TYPE(
	FIELDS(struct uapi_btrfs_ioctl_space_args, GIVEN(space_slots, t_u64),
	       FILLED(total_spaces, t_u64), TRAILER(space_slots, spaces, IF_EXITING | IF_VERBOSE)),
	.target = &IF_ANY(SPACES(space_slots), 0, ARRAY(t_space, SPACES(total_spaces))));
static const struct type t_device =
	STRUCT(struct uapi_btrfs_ioctl_dev_info_args, GIVEN(devid, t_dev),
	       (uuid, t_uuid, .when = IF_NONZERO), FILLED(bytes_used, t_u64),
	       FILLED(total_bytes, t_u64), FILLED(path, t_chars));
static const struct type t_device_stats =
	STRUCT(struct uapi_btrfs_ioctl_get_dev_stats, GIVEN(devid, t_dev), (nr_items, t_u64),
	       (flags, FLAGS(stats_flags)),
	       FILLED(values, ARRAY(t_u64, SIBLING(struct uapi_btrfs_ioctl_get_dev_stats, nr_items),
				    .names = &counters)));

#define IF_ASKED(flag, type)                                                                    \
	IF_ANY(SIBLING(struct uapi_btrfs_ioctl_fs_info_args, flags), BTRFS_FS_INFO_FLAG_##flag, \
	       type)

static const struct type t_info = STRUCT(
	struct uapi_btrfs_ioctl_fs_info_args, (max_id, t_u64), (num_devices, t_u64), (fsid, t_uuid),
	(nodesize, t_uint), (sectorsize, t_uint), (clone_alignment, t_uint),
	(csum_type, IF_ASKED(CSUM_INFO, ENUM(checksums))), (csum_size, IF_ASKED(CSUM_INFO, t_uint)),
	(flags, FLAGS(info_flags)), (generation, IF_ASKED(GENERATION, t_u64)),
	(metadata_uuid, IF_ASKED(METADATA_UUID, t_uuid)));
static const struct type t_features =
	STRUCT(struct uapi_btrfs_ioctl_feature_flags, (compat_flags, FLAGS(compatible)),
	       (compat_ro_flags, FLAGS(read_only)), (incompat_flags, FLAGS(incompatible)));

/* Maintenance */

static const struct type t_filters =
	STRUCT(struct uapi_btrfs_balance_args, (profiles, FLAGS(groups)), (usage, t_bound),
	       (devid, t_dev), (pstart, t_bound), (pend, t_bound), (vstart, t_bound),
	       (vend, t_bound), (target, t_bound), (flags, FLAGS(balance_filters)));

#define BALANCED(name, kind)                                                                      \
	(name, IF_ANY(SIBLING(struct uapi_btrfs_ioctl_balance_args, flags), BTRFS_BALANCE_##kind, \
		      t_filters))

static const struct type t_balance =
	STRUCT(struct uapi_btrfs_ioctl_balance_args, (flags, FLAGS(balance_flags)),
	       FILLED(state, FLAGS(balance_states)), BALANCED(data, DATA), BALANCED(meta, METADATA),
	       BALANCED(sys, SYSTEM));
static const struct type t_defrag = STRUCT(
	struct uapi_btrfs_ioctl_defrag_range_args, (start, t_u64), (len, t_bound),
	(flags, FLAGS(defrag_flags)), (extent_thresh, t_uint), (compress_type, ENUM(compressions)));
static const struct type t_scrubbed =
	STRUCT(struct uapi_btrfs_scrub_progress, (data_extents_scrubbed, t_u64),
	       (tree_extents_scrubbed, t_u64), (data_bytes_scrubbed, t_u64),
	       (tree_bytes_scrubbed, t_u64), (read_errors, t_u64), (csum_errors, t_u64),
	       (verify_errors, t_u64), (no_csum, t_u64), (csum_discards, t_u64),
	       (super_errors, t_u64), (malloc_errors, t_u64), (uncorrectable_errors, t_u64),
	       (corrected_errors, t_u64), (last_physical, t_u64), (unverified_errors, t_u64));
static const struct type t_scrub =
	STRUCT(struct uapi_btrfs_ioctl_scrub_args, GIVEN(devid, t_dev), GIVEN(start, t_u64),
	       GIVEN(end, t_bound), GIVEN(flags, FLAGS(scrub_flags)), FILLED(progress, t_scrubbed));
static const struct type t_scrub_progress = STRUCT(
	struct uapi_btrfs_ioctl_scrub_args, GIVEN(devid, t_dev), FILLED(progress, t_scrubbed));
static void show_thousandths(struct decoder *d, uint64_t part)
{
	put_uint(d, part);
	if (part <= 1000)
		put_rawf(d, " /* %u.%u%% */", (unsigned int)part / 10, (unsigned int)part % 10);
}

static void show_date(struct decoder *d, uint64_t seconds)
{
	put_uint(d, seconds);
	put_date(d, seconds, 0, 0);
}

static const struct type t_date = CUSTOM(64, show_date);
static const struct type t_replace_start =
	STRUCT(struct uapi_btrfs_ioctl_dev_replace_start_params, (srcdevid, t_dev),
	       (cont_reading_from_srcdev_mode, ENUM(replace_modes)), (srcdev_name, t_chars),
	       (tgtdev_name, t_chars));
static const struct type t_replace_status = STRUCT(
	struct uapi_btrfs_ioctl_dev_replace_status_params, (replace_state, ENUM(replace_states)),
	(progress_1000, CUSTOM(64, show_thousandths)), (time_started, t_date),
	(time_stopped, t_date), (num_write_errors, t_u64), (num_uncorrectable_read_errors, t_u64));

#define IF_REPLACE(command, type)                                              \
	SWITCH(SIBLING(struct uapi_btrfs_ioctl_dev_replace_args, cmd), t_none, \
	       (BTRFS_IOCTL_DEV_REPLACE_CMD_##command, type))

static const struct type t_replace = STRUCT(
	struct uapi_btrfs_ioctl_dev_replace_args, GIVEN(cmd, ENUM(replace_commands)),
	GIVEN(start, IF_REPLACE(START, t_replace_start)), FILLED(result, ENUM(replace_results)),
	FILLED(status, IF_REPLACE(STATUS, t_replace_status)));

/* clang-format off */
static const struct type t_quotas = REQUESTS(t_ioctl_unknown,
	(BTRFS_IOC_QUOTA_CTL, IN(STRUCT(struct uapi_btrfs_ioctl_quota_ctl_args,
		(cmd, ENUM(quota_commands))))),
	(BTRFS_IOC_QGROUP_ASSIGN, IN(STRUCT(struct uapi_btrfs_ioctl_qgroup_assign_args,
		(assign, t_u64), (src, t_u64), (dst, t_u64)))),
	(BTRFS_IOC_QGROUP_CREATE, IN(STRUCT(struct uapi_btrfs_ioctl_qgroup_create_args,
		(create, t_u64), (qgroupid, t_u64)))),
	(BTRFS_IOC_QGROUP_LIMIT, IN(STRUCT(struct uapi_btrfs_ioctl_qgroup_limit_args,
		(qgroupid, t_u64), (lim, t_limit)))),
	(BTRFS_IOC_QUOTA_RESCAN, IN(STRUCT(struct uapi_btrfs_ioctl_quota_rescan_args,
		(flags, t_u64)))),
	(BTRFS_IOC_QUOTA_RESCAN_STATUS, OUT(STRUCT(struct uapi_btrfs_ioctl_quota_rescan_args,
		(flags, t_u64), (progress, t_object)))),
	(BTRFS_IOC_QUOTA_RESCAN_WAIT, t_none));

static const struct type t_maintenance = REQUESTS(t_quotas,
	(BTRFS_IOC_BALANCE, t_none),
	(BTRFS_IOC_BALANCE_V2, INOUT(t_balance)),
	(BTRFS_IOC_BALANCE_CTL, ENUM(balance_commands)),
	(BTRFS_IOC_BALANCE_PROGRESS, OUT(t_balance)),
	(BTRFS_IOC_DEFRAG, t_none),
	(BTRFS_IOC_DEFRAG_RANGE, IN(t_defrag)),
	(BTRFS_IOC_SCRUB, INOUT(t_scrub)),
	(BTRFS_IOC_SCRUB_PROGRESS, INOUT(t_scrub_progress)),
	(BTRFS_IOC_SCRUB_CANCEL, t_none),
	(BTRFS_IOC_DEV_REPLACE, INOUT(t_replace), ONLY_64));

const struct type t_ioctl_btrfs = REQUESTS(t_maintenance,
	(BTRFS_IOC_SNAP_CREATE, t_volume),
	(BTRFS_IOC_SNAP_DESTROY, t_volume),
	(BTRFS_IOC_SUBVOL_CREATE, t_volume),
	(BTRFS_IOC_RESIZE, t_volume),
	(BTRFS_IOC_SCAN_DEV, t_volume),
	(BTRFS_IOC_FORGET_DEV, t_volume),
	(BTRFS_IOC_ADD_DEV, t_volume),
	(BTRFS_IOC_RM_DEV, t_volume),
	(BTRFS_IOC_DEVICES_READY, t_volume),
	(BTRFS_IOC_SNAP_CREATE_V2, t_creation),
	(BTRFS_IOC_SUBVOL_CREATE_V2, t_creation),
	(BTRFS_IOC_SNAP_DESTROY_V2, t_removal),
	(BTRFS_IOC_RM_DEV_V2, t_removal),
	(BTRFS_IOC_SUBVOL_GETFLAGS, OUT(t_subvolume_flags)),
	(BTRFS_IOC_SUBVOL_SETFLAGS, IN(t_subvolume_flags)),
	(BTRFS_IOC_DEFAULT_SUBVOL, t_set_u64),
	(BTRFS_IOC_SET_RECEIVED_SUBVOL, INOUT(t_received), ONLY_64),
	(BTRFS_IOC_SEND, IN(t_send), ONLY_64),
	(BTRFS_IOC_TREE_SEARCH, INOUT(t_search)),
	(BTRFS_IOC_TREE_SEARCH_V2, INOUT(t_search_v2)),
	(BTRFS_IOC_INO_LOOKUP, INOUT(t_lookup)),
	(BTRFS_IOC_INO_PATHS, INOUT(t_paths)),
	(BTRFS_IOC_LOGICAL_INO, INOUT(t_inodes)),
	(BTRFS_IOC_LOGICAL_INO_V2, INOUT(t_inodes)),
	(BTRFS_IOC_SPACE_INFO, INOUT(t_spaces)),
	(BTRFS_IOC_DEV_INFO, INOUT(t_device)),
	(BTRFS_IOC_GET_DEV_STATS, INOUT(t_device_stats)),
	(BTRFS_IOC_FS_INFO, OUT(t_info)),
	(BTRFS_IOC_GET_FEATURES, OUT(t_features)),
	(BTRFS_IOC_SET_FEATURES, IN(ARRAY(t_features, CONST(2), .flags = TYPE_WHOLE))),
	(BTRFS_IOC_GET_SUPPORTED_FEATURES, OUT(ARRAY(t_features, CONST(3), .flags = TYPE_WHOLE))),
	(BTRFS_IOC_TRANS_START, t_none),
	(BTRFS_IOC_TRANS_END, t_none),
	(BTRFS_IOC_SYNC, t_none),
	(BTRFS_IOC_START_SYNC, t_get_u64),
	(BTRFS_IOC_WAIT_SYNC, t_set_u64));
/* clang-format on */
