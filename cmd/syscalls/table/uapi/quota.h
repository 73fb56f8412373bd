/* The structures of quotactl(), as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_fs_disk_quota {
	int8_t d_version, d_flags;
	uint16_t d_fieldmask;
	uint32_t d_id;
	uint64_t d_blk_hardlimit, d_blk_softlimit, d_ino_hardlimit, d_ino_softlimit, d_bcount,
		d_icount;
	int32_t d_itimer, d_btimer;
	uint16_t d_iwarns, d_bwarns;
	int8_t d_itimer_hi, d_btimer_hi, d_rtbtimer_hi, d_padding2;
	uint64_t d_rtb_hardlimit, d_rtb_softlimit, d_rtbcount;
	int32_t d_rtbtimer;
	uint16_t d_rtbwarns;
	int16_t d_padding3;
	char d_padding4[8];
};

struct uapi_fs_qfilestatv {
	uint64_t qfs_ino, qfs_nblks;
	uint32_t qfs_nextents, qfs_pad;
};

struct uapi_fs_quota_statv {
	int8_t qs_version;
	uint8_t qs_pad1;
	uint16_t qs_flags;
	uint32_t qs_incoredqs;
	struct uapi_fs_qfilestatv qs_uquota, qs_gquota, qs_pquota;
	int32_t qs_btimelimit, qs_itimelimit, qs_rtbtimelimit;
	uint16_t qs_bwarnlimit, qs_iwarnlimit, qs_rtbwarnlimit, qs_pad3;
	uint32_t qs_pad4;
	uint64_t qs_pad2[7];
};

struct uapi_if_dqinfo {
	uint64_t dqi_bgrace, dqi_igrace;
	uint32_t dqi_flags, dqi_valid;
};

struct uapi_if_nextdqblk {
	uint64_t dqb_bhardlimit, dqb_bsoftlimit, dqb_curspace, dqb_ihardlimit, dqb_isoftlimit,
		dqb_curinodes, dqb_btime, dqb_itime;
	uint32_t dqb_valid, dqb_id;
};
