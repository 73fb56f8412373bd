/* The ioctls of block devices: those of all, and of loop and network devices. */
#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "cmd/syscalls/table/uapi/ioctl.h"

#include <linux/blkpg.h>
#include <linux/blktrace_api.h>
#include <linux/blkzoned.h>
#include <linux/fs.h>
#include <linux/loop.h>
#include <linux/nbd.h>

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
	}

BLOCK_STRUCTS(64, uint64_t, uint64_t, uint64_t);
BLOCK_STRUCTS(32, uint32_t, compat_u64, uint16_t);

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

/* Network block devices */

static const struct names nbd_flags = NAMES(
	"NBD_IOC_FLAG_???", N(NBD_FLAG_HAS_FLAGS), N(NBD_FLAG_READ_ONLY), N(NBD_FLAG_SEND_FLUSH),
	N(NBD_FLAG_SEND_FUA), V(NBD_FLAG_ROTATIONAL, 0x10), N(NBD_FLAG_SEND_TRIM),
	V(NBD_FLAG_SEND_WRITE_ZEROES, 0x40), V(NBD_FLAG_SEND_DF, 0x80), N(NBD_FLAG_CAN_MULTI_CONN),
	V(NBD_FLAG_SEND_RESIZE, 0x200), V(NBD_FLAG_SEND_CACHE, 0x400));

/* clang-format off */
const struct type t_ioctl_nbd = REQUESTS(t_ioctl_unknown,
	(NBD_SET_SOCK, t_fd),
	(NBD_SET_FLAGS, FLAGS_LONG(nbd_flags)),
	(NBD_SET_BLKSIZE, t_ulong),
	(NBD_SET_SIZE, t_ulong),
	(NBD_SET_SIZE_BLOCKS, t_ulong),
	(NBD_SET_TIMEOUT, t_ulong),
	(NBD_DO_IT, t_none),
	(NBD_DISCONNECT, t_none),
	(NBD_CLEAR_SOCK, t_none),
	(NBD_CLEAR_QUE, t_none),
	(NBD_PRINT_DEBUG, t_none));
/* clang-format on */
