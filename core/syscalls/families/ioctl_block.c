/* The ioctls of block devices: those of all, and of loop devices and SCSI. */
#include "core/syscalls/families/ioctl.h"
#include "core/syscalls/uapi/ioctl.h"

#include <linux/blkpg.h>
#include <linux/blktrace_api.h>
#include <linux/blkzoned.h>
#include <linux/fs.h>
#include <linux/loop.h>
#include <scsi/sg.h>

#define BLOCK_STRUCTS(abi, word, u64, old_dev)                                     \
	struct partition_##abi {                                                   \
		u64 start, length;                                                 \
		int32_t pno;                                                       \
		char devname[BLKPG_DEVNAMELTH], volname[BLKPG_VOLNAMELTH];         \
	};                                                                         \
	struct blkpg_##abi {                                                       \
		int32_t op, flags, datalen;                                        \
		word data;                                                         \
	};                                                                         \
	struct trace_##abi {                                                       \
		char name[BLKTRACE_BDEV_SIZE];                                     \
		uint16_t act_mask;                                                 \
		uint32_t buf_size, buf_nr;                                         \
		u64 start_lba, end_lba;                                            \
		uint32_t pid;                                                      \
	};                                                                         \
	struct loop_##abi {                                                        \
		int32_t lo_number;                                                 \
		old_dev lo_device;                                                 \
		word lo_inode;                                                     \
		old_dev lo_rdevice;                                                \
		int32_t lo_offset, lo_encrypt_type, lo_encrypt_key_size, lo_flags; \
		char lo_name[LO_NAME_SIZE], lo_encrypt_key[LO_KEY_SIZE];           \
		word lo_init[2];                                                   \
		char reserved[4];                                                  \
	};                                                                         \
	struct sg_##abi {                                                          \
		int32_t interface_id, dxfer_direction;                             \
		uint8_t cmd_len, mx_sb_len;                                        \
		uint16_t iovec_count;                                              \
		uint32_t dxfer_len;                                                \
		word dxferp, cmdp, sbp;                                            \
		uint32_t timeout, flags, pack_id;                                  \
		word usr_ptr;                                                      \
		uint8_t status, masked_status, msg_status, sb_len_wr;              \
		uint16_t host_status, driver_status;                               \
		int32_t resid;                                                     \
		uint32_t duration, info;                                           \
	}

BLOCK_STRUCTS(64, uint64_t, uint64_t, uint64_t);
BLOCK_STRUCTS(32, uint32_t, packed_u64, uint16_t);

static const struct names partition_actions = NAMES(
	"BLKPG_???", N(BLKPG_ADD_PARTITION), N(BLKPG_DEL_PARTITION), N(BLKPG_RESIZE_PARTITION));

static const struct type t_partition =
	ABI_STRUCT(partition, (start, t_s64), (length, t_s64), (pno, t_int), (devname, t_chars),
		   (volname, t_chars));
static const struct type t_blkpg = ABI_STRUCT(blkpg, (op, ENUM(partition_actions)), (flags, t_int),
					      (datalen, t_int), (data, IN(t_partition)));
static const struct type t_trace = COMPLETED(ABI_STRUCT(
	trace, GIVEN(act_mask, t_uint), GIVEN(buf_size, t_uint), GIVEN(buf_nr, t_uint),
	GIVEN(start_lba, t_u64), GIVEN(end_lba, t_u64), GIVEN(pid, t_pid), FILLED(name, t_chars)));
static const struct type t_range = IN(ARRAY(t_u64, CONST(2), .flags = TYPE_WHOLE));

/* clang-format off */
const struct type t_ioctl_block = REQUESTS(t_ioctl_unknown,
	BY_WORD(BLKGETSIZE64, t_get_u64),
	BY_WORD(BLKBSZGET, t_get_int),
	BY_WORD(BLKBSZSET, t_set_int),
	(BLKGETSIZE, OUT(t_ulong)),
	(BLKSSZGET, t_get_int),
	(BLKPBSZGET, t_get_uint),
	(BLKIOMIN, t_get_uint),
	(BLKIOOPT, t_get_uint),
	(BLKALIGNOFF, t_get_int),
	(BLKROGET, t_get_int),
	(BLKROSET, t_set_int),
	(BLKRAGET, OUT(t_long)),
	(BLKRASET, t_ulong),
	(BLKFRAGET, OUT(t_long)),
	(BLKFRASET, t_ulong),
	(BLKSECTGET, OUT(t_u16)),
	(BLKROTATIONAL, OUT(t_u16)),
	(BLKDISCARDZEROES, t_get_uint),
	(BLKGETDISKSEQ, t_get_u64),
	(BLKGETZONESZ, t_get_uint),
	(BLKGETNRZONES, t_get_uint),
	(BLKDISCARD, t_range),
	(BLKSECDISCARD, t_range),
	(BLKZEROOUT, t_range),
	(BLKPG, IN(t_blkpg)),
	(BLKRRPART, t_none),
	(BLKFLSBUF, t_none),
	(BLKTRACESETUP, t_trace, ONLY_64),
	(SIZED(BLKTRACESETUP, sizeof(struct trace_32)), t_trace, ONLY_32),
	(BLKTRACESTART, t_none),
	(BLKTRACESTOP, t_none),
	(BLKTRACETEARDOWN, t_none));
/* clang-format on */

/* Loop devices */

static const struct names loop_flags =
	NAMES("LO_FLAGS_???", N(LO_FLAGS_READ_ONLY), V(LO_FLAGS_USE_AOPS, 2), N(LO_FLAGS_AUTOCLEAR),
	      N(LO_FLAGS_PARTSCAN), N(LO_FLAGS_DIRECT_IO));
static const struct names ciphers =
	NAMES("LO_CRYPT_???", N(LO_CRYPT_NONE), N(LO_CRYPT_XOR), N(LO_CRYPT_DES), N(LO_CRYPT_FISH2),
	      N(LO_CRYPT_BLOW), N(LO_CRYPT_CAST128), N(LO_CRYPT_IDEA), N(LO_CRYPT_DUMMY),
	      N(LO_CRYPT_SKIPJACK), N(LO_CRYPT_CRYPTOAPI));

static void show_init(struct decoder *d, const void *data, size_t size)
{
	put_elements(d, size == 16 ? &t_hex64 : &t_hex, data, size, NULL);
}

/* Without -v the members about encryption are shown only where there is some. */
#define IF_ENCRYPTED(selector, type) SWITCH(selector, type, (LO_CRYPT_NONE, t_none))
#define ALWAYS(selector, type) type

#define OLD_STATUS(about_cipher)                                                           \
	ABI_STRUCT(loop, (lo_number, t_int), (lo_device, t_dev, .when = IF_VERBOSE),       \
		   (lo_inode, t_ulong, .when = IF_VERBOSE),                                \
		   (lo_rdevice, t_dev, .when = IF_VERBOSE), (lo_offset, t_hex),            \
		   (lo_encrypt_type, about_cipher(OLD_CIPHER, ENUM(ciphers))),             \
		   (lo_encrypt_key_size, about_cipher(OLD_CIPHER, t_uint)),                \
		   (lo_flags, FLAGS(loop_flags)), (lo_name, t_chars),                      \
		   (lo_encrypt_key,                                                        \
		    about_cipher(OLD_CIPHER, BYTES(ABI_SIBLING(loop, lo_encrypt_key_size), \
						   .flags = TYPE_WHOLE))),                 \
		   (lo_init, HELD(show_init), .when = IF_VERBOSE),                         \
		   (reserved, ARRAY(t_hex8, CONST(4)), .when = IF_VERBOSE))
#define OLD_CIPHER ABI_SIBLING(loop, lo_encrypt_type)

#define STATUS(about_cipher)                                                                       \
	STRUCT(struct uapi_loop_info64, (lo_device, t_dev, .when = IF_VERBOSE),                    \
	       (lo_inode, t_u64, .when = IF_VERBOSE), (lo_rdevice, t_dev, .when = IF_VERBOSE),     \
	       (lo_offset, t_hex), (lo_sizelimit, t_u64, .when = IF_VERBOSE), (lo_number, t_uint), \
	       (lo_encrypt_type, about_cipher(CIPHER, ENUM(ciphers))),                             \
	       (lo_encrypt_key_size, about_cipher(CIPHER, t_uint)), (lo_flags, FLAGS(loop_flags)), \
	       (lo_file_name, t_chars), (lo_crypt_name, about_cipher(CIPHER, t_chars)),            \
	       (lo_encrypt_key,                                                                    \
		about_cipher(CIPHER, BYTES(SIBLING(struct uapi_loop_info64, lo_encrypt_key_size),  \
					   .flags = TYPE_WHOLE))),                                 \
	       (lo_init, HELD(show_init), .when = IF_VERBOSE))
#define CIPHER SIBLING(struct uapi_loop_info64, lo_encrypt_type)

static const struct type old_status[] = { OLD_STATUS(IF_ENCRYPTED), OLD_STATUS(ALWAYS) };
static const struct type status[] = { STATUS(IF_ENCRYPTED), STATUS(ALWAYS) };

static void show_old_status(struct decoder *d, const void *data, size_t size)
{
	put_data(d, &old_status[decode_full(d)], data, size);
}

static void show_status(struct decoder *d, const void *data, size_t size)
{
	put_data(d, &status[decode_full(d)], data, size);
}

static const struct type t_old_status =
	TYPE(ABI_FIELDS(loop, (lo_number, t_int)), .show_data = show_old_status);
static const struct type t_status =
	TYPE(FIELDS(struct uapi_loop_info64, (lo_number, t_uint)), .show_data = show_status);
static const struct type t_config =
	STRUCT(struct uapi_loop_config, (fd, t_fd), (block_size, t_uint), (info, t_status),
	       (__reserved, ARRAY(t_hex64, CONST(8), .flags = TYPE_WHOLE), .when = IF_NONZERO));

/* clang-format off */
const struct type t_ioctl_loop = REQUESTS(t_ioctl_unknown,
	(LOOP_GET_STATUS, OUT(t_old_status)),
	(LOOP_SET_STATUS, IN(t_old_status)),
	(LOOP_GET_STATUS64, OUT(t_status)),
	(LOOP_SET_STATUS64, IN(t_status)),
	(LOOP_CONFIGURE, IN(t_config)),
	(LOOP_SET_FD, t_fd),
	(LOOP_CHANGE_FD, t_fd),
	(LOOP_CLR_FD, t_none),
	(LOOP_SET_CAPACITY, t_none),
	(LOOP_SET_DIRECT_IO, t_ulong),
	(LOOP_SET_BLOCK_SIZE, t_ulong),
	(LOOP_CTL_ADD, t_int),
	(LOOP_CTL_REMOVE, t_int),
	(LOOP_CTL_GET_FREE, t_none));
/* clang-format on */

/* SCSI */

static const struct names directions =
	NAMES("SG_DXFER_???", { "SG_DXFER_NONE", (uint32_t)SG_DXFER_NONE },
	      { "SG_DXFER_TO_DEV", (uint32_t)SG_DXFER_TO_DEV },
	      { "SG_DXFER_FROM_DEV", (uint32_t)SG_DXFER_FROM_DEV },
	      { "SG_DXFER_TO_FROM_DEV", (uint32_t)SG_DXFER_TO_FROM_DEV });
static const struct names command_flags =
	NAMES("SG_FLAG_???", N(SG_FLAG_DIRECT_IO), V(SG_FLAG_UNUSED_LUN_INHIBIT, 2),
	      V(SG_FLAG_MMAP_IO, 4), N(SG_FLAG_NO_DXFER), V(SG_FLAG_Q_AT_TAIL, 0x10),
	      V(SG_FLAG_Q_AT_HEAD, 0x20));
static const struct names command_info =
	NAMES("SG_INFO_???", N(SG_INFO_CHECK), N(SG_INFO_DIRECT_IO), N(SG_INFO_MIXED_IO));

static void show_interface(struct decoder *d, uint64_t id)
{
	put_word(d, d->json ? "S" : "'S'");
}

#define COMMAND_BYTES(length) IN(BYTES(ABI_SIBLING(sg, length), .flags = TYPE_HEX))
#define TRANSFER(...) SWITCH(ABI_SIBLING(sg, dxfer_direction), t_none, __VA_ARGS__)
#define GOING(direction) ((uint32_t)SG_DXFER_##direction, t_transfer)

static const struct type t_transfer =
	SWITCH(ABI_SIBLING(sg, iovec_count), IN(IOVEC(ABI_SIBLING(sg, iovec_count))),
	       (0, COMMAND_BYTES(dxfer_len)));

static const struct type t_command = ABI_STRUCT(
	sg, GIVEN(interface_id, CUSTOM(32, show_interface)),
	GIVEN(dxfer_direction, ENUM(directions)), GIVEN(cmd_len, t_uint),
	GIVEN(cmdp, COMMAND_BYTES(cmd_len)), GIVEN(mx_sb_len, t_uint), GIVEN(iovec_count, t_uint),
	GIVEN(dxfer_len, t_uint), GIVEN(timeout, t_uint), GIVEN(flags, FLAGS(command_flags)),
	GIVEN(dxferp, TRANSFER(GOING(TO_DEV), GOING(TO_FROM_DEV))),
	FILLED(dxferp, TRANSFER(GOING(FROM_DEV))),
	(dxferp, TRANSFER(GOING(TO_FROM_DEV)), .when = IF_EXITING, .label = "dxferp_out"),
	FILLED(status, t_hex), FILLED(masked_status, t_hex), FILLED(msg_status, t_hex),
	FILLED(sb_len_wr, t_uint), FILLED(sbp, COMMAND_BYTES(sb_len_wr)),
	FILLED(host_status, t_hex), FILLED(driver_status, t_hex), FILLED(resid, t_int),
	FILLED(duration, t_uint), FILLED(info, FLAGS(command_info)));

/* Its first member says which layout it has, and only sg_io_hdr is described. */
static void show_command(struct decoder *d, uint64_t addr)
{
	uint32_t id;

	if (!d->exiting && !decode_read(d, addr, &id, sizeof(id)) && id != 'S') {
		put_target(d, &t_uint, addr);
	} else {
		/* A command that failed still has a status. */
		int error = TAKE(d->error, 0);

		show_completed(d, addr);
		d->error = error;
	}
}

static const struct names resets =
	NAMES("SG_SCSI_RESET_???", N(SG_SCSI_RESET_NOTHING), N(SG_SCSI_RESET_DEVICE),
	      N(SG_SCSI_RESET_BUS), N(SG_SCSI_RESET_HOST), V(SG_SCSI_RESET_TARGET, 4));

static void show_reset(struct decoder *d, uint64_t how)
{
	put_open(d, GROUP_FLAGS);
	if (how & 0x100)
		put_name(d, "SG_SCSI_RESET_NO_ESCALATE", 0x100);
	put_enum(d, &resets, how & ~0x100UL);
	put_close(d);
}

static const struct type t_scsi_id =
	STRUCT(struct uapi_sg_scsi_id, (host_no, t_int), (channel, t_int), (scsi_id, t_hex),
	       (lun, t_int), (scsi_type, t_hex), (h_cmd_per_lun, t_int), (d_queue_depth, t_int));

/* clang-format off */
const struct type t_ioctl_scsi = REQUESTS(t_ioctl_unknown,
	(SG_IO, INOUT(t_command, .show = show_command)),
	(SG_SCSI_RESET, IN(CUSTOM(32, show_reset))),
	(SG_GET_SCSI_ID, OUT(t_scsi_id)),
	(SG_GET_VERSION_NUM, t_get_int),
	(SG_GET_TIMEOUT, t_none),
	(SG_SET_TIMEOUT, t_set_int),
	(SG_EMULATED_HOST, t_get_int),
	(SG_GET_TRANSFORM, t_get_int),
	(SG_GET_COMMAND_Q, t_get_int),
	(SG_SET_COMMAND_Q, t_set_int),
	(SG_GET_RESERVED_SIZE, t_get_int),
	(SG_SET_RESERVED_SIZE, t_set_int),
	(SG_GET_LOW_DMA, t_get_int),
	(SG_SET_FORCE_LOW_DMA, t_set_int),
	(SG_GET_PACK_ID, t_get_int),
	(SG_SET_FORCE_PACK_ID, t_set_int),
	(SG_GET_NUM_WAITING, t_get_int),
	(SG_GET_SG_TABLESIZE, t_get_int),
	(SG_SET_DEBUG, t_set_int),
	(SG_NEXT_CMD_LEN, t_set_int),
	(SG_GET_KEEP_ORPHAN, t_get_int),
	(SG_SET_KEEP_ORPHAN, t_set_int));
/* clang-format on */
