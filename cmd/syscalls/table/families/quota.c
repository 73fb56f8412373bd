/* Disk quotas. */
#include "cmd/syscalls/table/uapi/quota.h"
#include "cmd/syscalls/table/families/families.h"

#include <linux/dqblk_xfs.h>
#include <linux/quota.h>

static const struct names commands =
	NAMES("Q_???", V(Q_V1_QUOTAON, 0x100), V(Q_V1_QUOTAOFF, 0x200), V(Q_V1_GETQUOTA, 0x300),
	      V(Q_V1_SETQUOTA, 0x400), V(Q_V1_SETUSE, 0x500), V(Q_V1_SYNC, 0x600),
	      V(Q_SETQLIM, 0x700), V(Q_V1_GETSTATS, 0x800), V(Q_V2_GETINFO, 0x900),
	      V(Q_V2_SETINFO, 0xa00), V(Q_V2_SETGRACE, 0xb00), V(Q_V2_SETFLAGS, 0xc00),
	      V(Q_V2_GETQUOTA, 0xd00), V(Q_V2_SETQUOTA, 0xe00), V(Q_V2_SETUSE, 0xf00),
	      V(Q_V1_RSQUASH, 0x1000), V(Q_V2_GETSTATS, 0x1100), N(Q_SYNC), N(Q_QUOTAON),
	      N(Q_QUOTAOFF), N(Q_GETFMT), N(Q_GETINFO), N(Q_SETINFO), N(Q_GETQUOTA), N(Q_SETQUOTA),
	      N(Q_GETNEXTQUOTA), N(Q_XQUOTAON), N(Q_XQUOTAOFF), N(Q_XGETQUOTA), N(Q_XSETQLIM),
	      N(Q_XGETQSTAT), N(Q_XQUOTARM), N(Q_XQUOTASYNC), N(Q_XGETQSTATV), N(Q_XGETNEXTQUOTA));
static const struct names owners = NAMES("???QUOTA", N(USRQUOTA), N(GRPQUOTA), N(PRJQUOTA));
static const struct names formats = NAMES("QFMT_VFS_???", N(QFMT_VFS_OLD), N(QFMT_VFS_V0),
					  N(QFMT_OCFS2), N(QFMT_VFS_V1), V(QFMT_SHMEM, 5));
static const struct names limit_fields =
	NAMES("QIF_???", N(QIF_BLIMITS), N(QIF_SPACE), N(QIF_ILIMITS), N(QIF_INODES), N(QIF_BTIME),
	      N(QIF_ITIME));
static const struct names info_fields =
	NAMES("IIF_???", N(IIF_BGRACE), N(IIF_IGRACE), N(IIF_FLAGS));
static const struct names info_flags = NAMES("DQF_???", N(DQF_ROOT_SQUASH), N(DQF_SYS_FILE));
static const struct names xfs_states =
	NAMES("FS_QUOTA_???", N(FS_QUOTA_UDQ_ACCT), N(FS_QUOTA_UDQ_ENFD), N(FS_QUOTA_GDQ_ACCT),
	      N(FS_QUOTA_GDQ_ENFD), N(FS_QUOTA_PDQ_ACCT), N(FS_QUOTA_PDQ_ENFD));
static const struct names xfs_owners =
	NAMES("FS_???_QUOTA", N(FS_USER_QUOTA), N(FS_PROJ_QUOTA), N(FS_GROUP_QUOTA));

static void show_command(struct decoder *d, uint64_t command)
{
	if (!put_symbolic(d, GROUP_TEXT, command, FORMAT_UNSIGNED))
		return;
	put_raw(d, "QCMD(");
	put_enum(d, &commands, command >> SUBCMDSHIFT);
	put_raw(d, ", ");
	put_enum(d, &owners, command & SUBCMDMASK);
	put_raw(d, ")");
	put_close(d);
}

#define DETAIL(name, type) (name, type, .when = IF_VERBOSE)
#define LIMITS                                                                            \
	(dqb_bhardlimit, t_u64), (dqb_bsoftlimit, t_u64), (dqb_curspace, t_u64),          \
		(dqb_ihardlimit, t_u64), (dqb_isoftlimit, t_u64), (dqb_curinodes, t_u64), \
		DETAIL(dqb_btime, t_u64), DETAIL(dqb_itime, t_u64),                       \
		DETAIL(dqb_valid, FLAGS(limit_fields))

/* The compat ABI need not pad it to a multiple of eight. */
struct limits {
	compat_u64 dqb_bhardlimit, dqb_bsoftlimit, dqb_curspace, dqb_ihardlimit, dqb_isoftlimit;
	compat_u64 dqb_curinodes, dqb_btime, dqb_itime;
	uint32_t dqb_valid;
};

#define XFS_STRUCTS(abi, u64)                                                         \
	struct file_##abi {                                                           \
		u64 qfs_ino, qfs_nblks;                                               \
		uint32_t qfs_nextents;                                                \
	};                                                                            \
	struct state_##abi {                                                          \
		int8_t qs_version;                                                    \
		uint16_t qs_flags;                                                    \
		int8_t qs_pad;                                                        \
		struct file_##abi qs_uquota, qs_gquota;                               \
		uint32_t qs_incoredqs, qs_btimelimit, qs_itimelimit, qs_rtbtimelimit; \
		uint16_t qs_bwarnlimit, qs_iwarnlimit;                                \
	}

XFS_STRUCTS(64, uint64_t);
XFS_STRUCTS(32, compat_u64);

#define GRACES                                                                 \
	DETAIL(qs_btimelimit, t_int), DETAIL(qs_itimelimit, t_int),            \
		DETAIL(qs_rtbtimelimit, t_int), DETAIL(qs_bwarnlimit, t_uint), \
		DETAIL(qs_iwarnlimit, t_uint)

static const struct type t_limits = STRUCT(struct limits, LIMITS);
static const struct type t_next_limits = STRUCT(struct uapi_if_nextdqblk, LIMITS, (dqb_id, t_uint));
static const struct type t_info =
	STRUCT(struct uapi_if_dqinfo, (dqi_bgrace, t_u64), (dqi_igrace, t_u64),
	       (dqi_flags, FLAGS(info_flags)), (dqi_valid, FLAGS(info_fields)));
static const struct type t_xfs_limits = STRUCT(
	struct uapi_fs_disk_quota, (d_version, t_int), (d_flags, FLAGS(xfs_owners)),
	(d_fieldmask, t_hex), (d_id, t_uint), (d_blk_hardlimit, t_u64), (d_blk_softlimit, t_u64),
	(d_ino_hardlimit, t_u64), (d_ino_softlimit, t_u64), (d_bcount, t_u64), (d_icount, t_u64),
	DETAIL(d_itimer, t_int), DETAIL(d_btimer, t_int), DETAIL(d_iwarns, t_uint),
	DETAIL(d_bwarns, t_uint), DETAIL(d_rtb_hardlimit, t_u64), DETAIL(d_rtb_softlimit, t_u64),
	DETAIL(d_rtbcount, t_u64), DETAIL(d_rtbtimer, t_int), DETAIL(d_rtbwarns, t_uint));
static const struct type t_file =
	ABI_STRUCT(file, (qfs_ino, t_u64), (qfs_nblks, t_u64), (qfs_nextents, t_uint));
static const struct type t_state = ABI_STRUCT(
	state, (qs_version, t_int), DETAIL(qs_flags, FLAGS(xfs_states)), DETAIL(qs_uquota, t_file),
	DETAIL(qs_gquota, t_file), DETAIL(qs_incoredqs, t_uint), GRACES);
static const struct type t_state_v =
	STRUCT(struct uapi_fs_quota_statv, (qs_version, t_int), DETAIL(qs_flags, FLAGS(xfs_states)),
	       DETAIL(qs_incoredqs, t_uint), DETAIL(qs_uquota, t_file), DETAIL(qs_gquota, t_file),
	       DETAIL(qs_pquota, t_file), GRACES);

#define COMMAND(name) ((uint32_t)(name) << SUBCMDSHIFT)
#define WITH_ID(type) PARAMS((id, t_uid), (addr, type))
#define WITHOUT_ID(type) PARAMS((id, t_none), (addr, type))

/* clang-format off */
#define OPERANDS(command) TYPE(CASES(ARG32(command), WITH_ID(t_addr), \
	(COMMAND(Q_SYNC), t_none), \
	(COMMAND(Q_QUOTAON), PARAMS((id, ENUM(formats)), (addr, t_path))), \
	(COMMAND(Q_QUOTAOFF), t_none), \
	(COMMAND(Q_GETFMT), WITHOUT_ID(OUT(ENUM(formats)))), \
	(COMMAND(Q_GETINFO), WITHOUT_ID(OUT(t_info))), \
	(COMMAND(Q_SETINFO), WITHOUT_ID(IN(t_info))), \
	(COMMAND(Q_GETQUOTA), WITH_ID(OUT(t_limits))), \
	(COMMAND(Q_SETQUOTA), WITH_ID(IN(t_limits))), \
	(COMMAND(Q_GETNEXTQUOTA), WITH_ID(OUT(t_next_limits))), \
	(COMMAND(Q_XQUOTAON), WITHOUT_ID(IN(FLAGS(xfs_states)))), \
	(COMMAND(Q_XQUOTAOFF), WITHOUT_ID(IN(FLAGS(xfs_states)))), \
	(COMMAND(Q_XGETQUOTA), WITH_ID(OUT(t_xfs_limits))), \
	(COMMAND(Q_XGETNEXTQUOTA), WITH_ID(OUT(t_xfs_limits))), \
	(COMMAND(Q_XSETQLIM), WITH_ID(IN(t_xfs_limits))), \
	(COMMAND(Q_XGETQSTAT), WITHOUT_ID(OUT(t_state))), \
	(COMMAND(Q_XGETQSTATV), WITHOUT_ID(OUT(t_state_v))), \
	(COMMAND(Q_XQUOTARM), WITHOUT_ID(IN(FLAGS(xfs_owners)))), \
	(COMMAND(Q_XQUOTASYNC), t_none)), .mask = ~(uint32_t)SUBCMDMASK)
/* clang-format on */

SYSCALL(quotactl, CLASS_FILE, r_int, (cmd, CUSTOM(32, show_command)), (special, t_path),
	(operands, OPERANDS(0)));
SYSCALL(quotactl_fd, CLASS_DESC, r_int, (fd, t_fd), (cmd, CUSTOM(32, show_command)),
	(operands, OPERANDS(1)));
