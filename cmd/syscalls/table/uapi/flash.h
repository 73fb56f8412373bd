/* The structures of the requests of MTD and UBI devices, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_erase_info_user {
	uint32_t start, length;
};

struct uapi_erase_info_user64 {
	uint64_t start, length;
};

struct uapi_mtd_oob_buf64 {
	uint64_t start;
	uint32_t pad, length;
	uint64_t usr_ptr;
};

struct uapi_mtd_write_req {
	uint64_t start, len, ooblen, usr_data, usr_oob;
	uint8_t mode, padding[7];
};

struct uapi_mtd_info_user {
	uint8_t type;
	uint32_t flags, size, erasesize, writesize, oobsize;
	uint64_t padding;
};

struct uapi_region_info_user {
	uint32_t offset, erasesize, numblocks, regionindex;
};

struct uapi_otp_info {
	uint32_t start, length, locked;
};

struct uapi_nand_oobinfo {
	uint32_t useecc, eccbytes, oobfree[8][2], eccpos[32];
};

struct uapi_nand_oobfree {
	uint32_t offset, length;
};

struct uapi_nand_ecclayout_user {
	uint32_t eccbytes, eccpos[64], oobavail;
	struct uapi_nand_oobfree oobfree[8];
};

struct uapi_mtd_ecc_stats {
	uint32_t corrected, failed, badblocks, bbtblocks;
};

struct uapi_ubi_attach_req {
	int32_t ubi_num, mtd_num, vid_hdr_offset;
	int16_t max_beb_per1024;
	int8_t disable_fm, padding[9];
};

struct uapi_ubi_mkvol_req {
	int32_t vol_id, alignment;
	int64_t bytes;
	int8_t vol_type;
	uint8_t flags;
	int16_t name_len;
	int8_t padding2[4];
	char name[128];
} __attribute__((packed));

struct uapi_ubi_rsvol_req {
	int64_t bytes;
	int32_t vol_id;
} __attribute__((packed));

struct uapi_ubi_leb_change_req {
	int32_t lnum, bytes;
	int8_t dtype, padding[7];
} __attribute__((packed));

struct uapi_ubi_map_req {
	int32_t lnum;
	int8_t dtype, padding[3];
} __attribute__((packed));

struct uapi_ubi_set_vol_prop_req {
	uint8_t property, padding[7];
	uint64_t value;
} __attribute__((packed));

struct uapi_ubi_rnvol_req {
	int32_t count;
	int8_t padding1[12];
	struct {
		int32_t vol_id;
		int16_t name_len;
		int8_t padding2[2];
		char name[128];
	} ents[32];
} __attribute__((packed));
