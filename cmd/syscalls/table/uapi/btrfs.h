/* The structures of btrfs's requests, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_btrfs_ioctl_vol_args {
	int64_t fd;
	char name[4088];
};

struct uapi_btrfs_qgroup_limit {
	uint64_t flags, max_rfer, max_excl, rsv_rfer, rsv_excl;
};

struct uapi_btrfs_qgroup_inherit {
	uint64_t flags, num_qgroups, num_ref_copies, num_excl_copies;
	struct uapi_btrfs_qgroup_limit lim;
	uint64_t qgroups[];
};

struct uapi_btrfs_ioctl_qgroup_limit_args {
	uint64_t qgroupid;
	struct uapi_btrfs_qgroup_limit lim;
};

struct uapi_btrfs_ioctl_vol_args_v2 {
	int64_t fd;
	uint64_t transid, flags;
	union {
		struct {
			uint64_t size;
			uint64_t qgroup_inherit;
		};
		uint64_t unused[4];
	};
	union {
		char name[4040];
		uint64_t devid, subvolid;
	};
};

struct uapi_btrfs_scrub_progress {
	uint64_t data_extents_scrubbed, tree_extents_scrubbed, data_bytes_scrubbed,
		tree_bytes_scrubbed, read_errors, csum_errors, verify_errors, no_csum,
		csum_discards, super_errors, malloc_errors, uncorrectable_errors, corrected_errors,
		last_physical, unverified_errors;
};

struct uapi_btrfs_ioctl_scrub_args {
	uint64_t devid, start, end, flags;
	struct uapi_btrfs_scrub_progress progress;
	uint64_t unused[109];
};

struct uapi_btrfs_ioctl_dev_replace_start_params {
	uint64_t srcdevid, cont_reading_from_srcdev_mode;
	uint8_t srcdev_name[1025], tgtdev_name[1025];
};

struct uapi_btrfs_ioctl_dev_replace_status_params {
	uint64_t replace_state, progress_1000, time_started, time_stopped, num_write_errors,
		num_uncorrectable_read_errors;
};

struct uapi_btrfs_ioctl_dev_replace_args {
	uint64_t cmd, result;
	union {
		struct uapi_btrfs_ioctl_dev_replace_start_params start;
		struct uapi_btrfs_ioctl_dev_replace_status_params status;
	};
	uint64_t spare[64];
};

struct uapi_btrfs_ioctl_dev_info_args {
	uint64_t devid;
	uint8_t uuid[16];
	uint64_t bytes_used, total_bytes, unused[379];
	uint8_t path[1024];
};

struct uapi_btrfs_ioctl_fs_info_args {
	uint64_t max_id, num_devices;
	uint8_t fsid[16];
	uint32_t nodesize, sectorsize, clone_alignment;
	uint16_t csum_type, csum_size;
	uint64_t flags, generation;
	uint8_t metadata_uuid[16], reserved[944];
};

struct uapi_btrfs_ioctl_feature_flags {
	uint64_t compat_flags, compat_ro_flags, incompat_flags;
};

struct uapi_btrfs_balance_args {
	uint64_t profiles;
	union {
		uint64_t usage;
		struct {
			uint32_t usage_min, usage_max;
		};
	};
	uint64_t devid, pstart, pend, vstart, vend, target, flags;
	union {
		uint64_t limit;
		struct {
			uint32_t limit_min, limit_max;
		};
	};
	uint32_t stripes_min, stripes_max;
	uint64_t unused[6];
} __attribute__((packed));

struct uapi_btrfs_balance_progress {
	uint64_t expected, considered, completed;
};

struct uapi_btrfs_ioctl_balance_args {
	uint64_t flags, state;
	struct uapi_btrfs_balance_args data, meta, sys;
	struct uapi_btrfs_balance_progress stat;
	uint64_t unused[72];
};

struct uapi_btrfs_ioctl_ino_lookup_args {
	uint64_t treeid, objectid;
	char name[4080];
};

struct uapi_btrfs_ioctl_search_key {
	uint64_t tree_id, min_objectid, max_objectid, min_offset, max_offset, min_transid,
		max_transid;
	uint32_t min_type, max_type, nr_items, unused;
	uint64_t unused1, unused2, unused3, unused4;
};

struct uapi_btrfs_ioctl_search_args {
	struct uapi_btrfs_ioctl_search_key key;
	char buf[3992];
};

struct uapi_btrfs_ioctl_search_args_v2 {
	struct uapi_btrfs_ioctl_search_key key;
	uint64_t buf_size;
};

struct uapi_btrfs_ioctl_defrag_range_args {
	uint64_t start, len, flags;
	uint32_t extent_thresh, compress_type, unused[4];
};

struct uapi_btrfs_ioctl_space_info {
	uint64_t flags, total_bytes, used_bytes;
};

struct uapi_btrfs_ioctl_space_args {
	uint64_t space_slots, total_spaces;
	struct uapi_btrfs_ioctl_space_info spaces[];
};

struct uapi_btrfs_data_container {
	uint32_t bytes_left, bytes_missing, elem_cnt, elem_missed;
	uint64_t val[];
};

struct uapi_btrfs_ioctl_ino_path_args {
	uint64_t inum, size, reserved[4], fspath;
};

struct uapi_btrfs_ioctl_logical_ino_args {
	uint64_t logical, size, reserved[3], flags, inodes;
};

struct uapi_btrfs_ioctl_get_dev_stats {
	uint64_t devid, nr_items, flags, values[5], unused[121];
};

struct uapi_btrfs_ioctl_quota_ctl_args {
	uint64_t cmd, status;
};

struct uapi_btrfs_ioctl_quota_rescan_args {
	uint64_t flags, progress, reserved[6];
};

struct uapi_btrfs_ioctl_qgroup_assign_args {
	uint64_t assign, src, dst;
};

struct uapi_btrfs_ioctl_qgroup_create_args {
	uint64_t create, qgroupid;
};

struct uapi_btrfs_ioctl_timespec {
	uint64_t sec;
	uint32_t nsec;
};

struct uapi_btrfs_ioctl_received_subvol_args {
	char uuid[16];
	uint64_t stransid, rtransid;
	struct uapi_btrfs_ioctl_timespec stime, rtime;
	uint64_t flags, reserved[16];
};

struct uapi_btrfs_ioctl_send_args {
	int64_t send_fd;
	uint64_t clone_sources_count;
	uint64_t clone_sources;
	uint64_t parent_root, flags;
	uint32_t version;
	uint8_t reserved[28];
};
