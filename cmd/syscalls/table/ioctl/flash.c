/* The ioctls of raw flash (MTD) and of the volumes on it (UBI). */
#include "cmd/syscalls/table/uapi/flash.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <mtd/mtd-abi.h>
#include <mtd/ubi-user.h>

static const struct names chips =
	NAMES("MTD_???", N(MTD_ABSENT), N(MTD_RAM), N(MTD_ROM), N(MTD_NORFLASH), N(MTD_NANDFLASH),
	      N(MTD_DATAFLASH), N(MTD_UBIVOLUME), N(MTD_MLCNANDFLASH));
static const struct names chip_flags =
	NAMES("MTD_???", N(MTD_WRITEABLE), N(MTD_BIT_WRITEABLE), N(MTD_NO_ERASE),
	      N(MTD_POWERUP_LOCK), N(MTD_SLC_ON_MLC_EMULATION));
static const struct names write_modes =
	NAMES("MTD_OPS_???", N(MTD_OPS_PLACE_OOB), N(MTD_OPS_AUTO_OOB), N(MTD_OPS_RAW));
static const struct names file_modes =
	NAMES("MTD_FILE_MODE_???", N(MTD_FILE_MODE_NORMAL), N(MTD_FILE_MODE_OTP_FACTORY),
	      N(MTD_FILE_MODE_OTP_USER), N(MTD_FILE_MODE_RAW));
static const struct names otp_modes =
	NAMES("MTD_OTP_???", N(MTD_OTP_OFF), N(MTD_OTP_FACTORY), N(MTD_OTP_USER));
static const struct names ecc_modes =
	NAMES("MTD_NANDECC_???", N(MTD_NANDECC_OFF), N(MTD_NANDECC_PLACE), N(MTD_NANDECC_AUTOPLACE),
	      N(MTD_NANDECC_PLACEONLY), N(MTD_NANDECC_AUTOPL_USR));

struct spare_area_64 {
	uint32_t start, length;
	uint64_t ptr;
};

struct spare_area_32 {
	uint32_t start, length, ptr;
};

static const struct type t_chip = STRUCT(
	struct uapi_mtd_info_user, (type, ENUM(chips)), (flags, FLAGS(chip_flags)), (size, t_hex),
	(erasesize, t_hex), (writesize, t_hex), (oobsize, t_hex), (padding, t_hex));
static const struct type t_range =
	IN(STRUCT(struct uapi_erase_info_user, (start, t_hex), (length, t_hex)));
static const struct type t_range64 =
	IN(STRUCT(struct uapi_erase_info_user64, (start, t_hex), (length, t_hex)));
static const struct type t_spare =
	IN(ABI_STRUCT(spare_area, (start, t_hex), (length, t_hex), (ptr, t_addr)));
static const struct type t_spare64 =
	IN(STRUCT(struct uapi_mtd_oob_buf64, (start, t_hex), (length, t_hex), (usr_ptr, t_addr)));
static const struct type t_write =
	STRUCT(struct uapi_mtd_write_req, (start, t_hex), (len, t_hex), (ooblen, t_hex),
	       (usr_data, t_addr), (usr_oob, t_addr), (mode, ENUM(write_modes)));
static const struct type t_region =
	STRUCT(struct uapi_region_info_user, GIVEN(regionindex, t_hex), FILLED(offset, t_hex),
	       FILLED(erasesize, t_hex), FILLED(numblocks, t_hex));
static const struct type t_otp =
	STRUCT(struct uapi_otp_info, (start, t_hex), (length, t_hex), (locked, t_uint));
static const struct type t_old_layout =
	STRUCT(struct uapi_nand_oobinfo, (useecc, ENUM(ecc_modes)), (eccbytes, t_hex),
	       (oobfree, ARRAY(ARRAY(t_hex, CONST(2)), CONST(8))), (eccpos, t_reserved));
static const struct type t_layout = STRUCT(
	struct uapi_nand_ecclayout_user, (eccbytes, t_hex), (eccpos, t_reserved), (oobavail, t_hex),
	(oobfree,
	 ARRAY(STRUCT(struct uapi_nand_oobfree, (offset, t_hex), (length, t_hex)), CONST(8))));
static const struct type t_errors = STRUCT(struct uapi_mtd_ecc_stats, (corrected, t_hex),
					   (failed, t_hex), (badblocks, t_hex), (bbtblocks, t_hex));

static const struct names volume_types =
	NAMES("UBI_???_VOLUME", N(UBI_DYNAMIC_VOLUME), N(UBI_STATIC_VOLUME));
static const struct names volume_flags = NAMES("UBI_VOL_???", N(UBI_VOL_SKIP_CRC_CHECK_FLG));
static const struct names properties = NAMES("UBI_VOL_PROP_???", N(UBI_VOL_PROP_DIRECT_WRITE));
static const struct names lifetimes =
	NAMES("UBI_???", V(UBI_LONGTERM, 1), V(UBI_SHORTTERM, 2), V(UBI_UNKNOWN, 3));

struct renaming {
	int32_t vol_id;
	int16_t name_len;
	int8_t padding[2];
	char name[UBI_MAX_VOLUME_NAME + 1];
};

/* The variant is the offset of the member that has its length. */
static void show_name(struct decoder *d, const void *name, size_t room)
{
	int64_t stated = load_int((const char *)d->parent + d->type->variant, sizeof(int16_t));
	size_t size = MIN(MAX(stated, 0), UBI_MAX_VOLUME_NAME);

	put_chars(d, name, size + 1);
}

static const struct type t_renaming =
	STRUCT(struct renaming, (vol_id, t_int), (name_len, t_int),
	       (name, HELD(show_name, .variant = offsetof(struct renaming, name_len))));

static void show_renamings(struct decoder *d, const void *data, size_t size)
{
	int64_t count = load_int(d->parent, sizeof(int32_t));

	put_elements(d, &t_renaming, data, MIN(size, MAX(count, 0) * sizeof(struct renaming)),
		     NULL);
}

/* The kernel answers in the first member, with the number that it chose. */
static void show_numbered(struct decoder *d, uint64_t addr)
{
	if (!d->exiting)
		d->half_shown = put_target(d, d->type->target, addr);
	else if (!d->error)
		put_target(put_arrow(d), &t_int, addr);
}

static const struct type t_attach =
	STRUCT(struct uapi_ubi_attach_req, (ubi_num, t_int), (mtd_num, t_int),
	       (vid_hdr_offset, t_int), (max_beb_per1024, t_int));
static const struct type t_volume =
	STRUCT(struct uapi_ubi_mkvol_req, (vol_id, t_int), (alignment, t_int), (bytes, t_s64),
	       (vol_type, ENUM(volume_types)), (flags, FLAGS(volume_flags)), (name_len, t_int),
	       (name, HELD(show_name, .variant = offsetof(struct uapi_ubi_mkvol_req, name_len))));
static const struct type t_resize =
	STRUCT(struct uapi_ubi_rsvol_req, (bytes, t_s64), (vol_id, t_int));
static const struct type t_rename =
	STRUCT(struct uapi_ubi_rnvol_req, (count, t_int), (ents, HELD(show_renamings)));
static const struct type t_change = STRUCT(struct uapi_ubi_leb_change_req, (lnum, t_int),
					   (bytes, t_int), (dtype, ENUM(lifetimes)));
static const struct type t_map =
	STRUCT(struct uapi_ubi_map_req, (lnum, t_int), (dtype, ENUM(lifetimes)));
static const struct type t_property =
	STRUCT(struct uapi_ubi_set_vol_prop_req, (property, ENUM(properties)), (value, t_hex));

/* clang-format off */
static const struct type t_ubi = REQUESTS(t_ioctl_unknown,
	(UBI_IOCATT, INOUT(t_attach, .show = show_numbered)),
	(UBI_IOCMKVOL, INOUT(t_volume, .show = show_numbered)),
	(UBI_IOCRSVOL, IN(t_resize)),
	(UBI_IOCRNVOL, IN(t_rename)),
	(UBI_IOCEBCH, IN(t_change)),
	(UBI_IOCEBMAP, IN(t_map)),
	(UBI_IOCSETVOLPROP, IN(t_property)),
	(UBI_IOCVOLUP, IN(t_s64)),
	(UBI_IOCDET, t_set_int),
	(UBI_IOCRMVOL, t_set_int),
	(UBI_IOCEBER, t_set_int),
	(UBI_IOCEBISMAP, t_set_int),
	(UBI_IOCEBUNMAP, t_set_int),
	(UBI_IOCRPEB, t_set_int),
	(UBI_IOCSPEB, t_set_int),
	(UBI_IOCVOLCRBLK, t_none),
	(UBI_IOCVOLRMBLK, t_none));

const struct type t_ioctl_flash = REQUESTS(t_ubi,
	(MEMGETINFO, OUT(t_chip)),
	(MEMERASE, t_range),
	(MEMLOCK, t_range),
	(MEMUNLOCK, t_range),
	(MEMISLOCKED, t_range),
	(MEMERASE64, t_range64),
	(MEMREADOOB, t_spare, ONLY_64),
	(MEMWRITEOOB, t_spare, ONLY_64),
	(SIZED(MEMREADOOB, sizeof(struct spare_area_32)), t_spare, ONLY_32),
	(SIZED(MEMWRITEOOB, sizeof(struct spare_area_32)), t_spare, ONLY_32),
	(MEMREADOOB64, t_spare64),
	(MEMWRITEOOB64, t_spare64),
	(MEMWRITE, IN(t_write)),
	(MEMGETREGIONCOUNT, t_get_int),
	(MEMGETREGIONINFO, COMPLETED(t_region)),
	(MEMGETOOBSEL, OUT(t_old_layout)),
	(MEMGETBADBLOCK, t_set_u64),
	(MEMSETBADBLOCK, t_set_u64),
	(ECCGETLAYOUT, OUT(t_layout)),
	(ECCGETSTATS, OUT(t_errors)),
	(OTPSELECT, IN(ENUM(otp_modes))),
	(OTPGETREGIONCOUNT, t_get_uint),
	(OTPGETREGIONINFO, OUT(t_otp)),
	(OTPLOCK, IN(t_otp)),
	(MTDFILEMODE, ENUM_LONG(file_modes)));
/* clang-format on */
