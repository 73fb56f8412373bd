/* The ioctls of SCSI devices, through sg and bsg. */
#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "cmd/syscalls/table/uapi/ioctl.h"

#include <errno.h>
#include <scsi/sg.h>

#include <linux/bsg.h>

#define SG_STRUCT(abi, word)                                          \
	struct sg_##abi {                                             \
		int32_t interface_id, dxfer_direction;                \
		uint8_t cmd_len, mx_sb_len;                           \
		uint16_t iovec_count;                                 \
		uint32_t dxfer_len;                                   \
		word dxferp, cmdp, sbp;                               \
		uint32_t timeout, flags, pack_id;                     \
		word usr_ptr;                                         \
		uint8_t status, masked_status, msg_status, sb_len_wr; \
		uint16_t host_status, driver_status;                  \
		int32_t resid;                                        \
		uint32_t duration, info;                              \
	}

SG_STRUCT(64, uint64_t);
SG_STRUCT(32, uint32_t);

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
	if (d->json)
		put_word(d, id == 'Q' ? "Q" : "S");
	else
		put_char(d, id);
}

#define COMMAND_BYTES(length) IN(BYTES(ABI_SIBLING(sg, length), .flags = TYPE_HEX))
#define TRANSFER(...) SWITCH(ABI_SIBLING(sg, dxfer_direction), t_none, __VA_ARGS__)
#define GOING(direction) ((uint32_t)SG_DXFER_##direction, t_transfer)

/* A buffer, or a vector of `count` of them, of which the device has left `missing` bytes unused. */
static void put_transfer(struct decoder *d, uint64_t addr, uint32_t count, uint32_t size,
			 int32_t missing)
{
	if (missing > 0 && (uint32_t)missing <= size)
		size -= missing;
	if (count)
		put_iovec_at(d, addr, count, size, NULL);
	else
		put_buffer_at(d, addr, size, TYPE_HEX);
}

static void show_transfer(struct decoder *d, uint64_t addr)
{
	put_transfer(d, addr, ABI_UINT(d, sg, d->parent, iovec_count),
		     ABI_UINT(d, sg, d->parent, dxfer_len),
		     d->exiting ? ABI_INT(d, sg, d->parent, resid) : 0);
}

static const struct type t_transfer =
	TYPE(CASES(ABI_SIBLING(sg, iovec_count),
		   IN(IOVEC(ABI_SIBLING(sg, iovec_count)), .show = show_transfer),
		   (0, IN(BYTES(ABI_SIBLING(sg, dxfer_len)), .show = show_transfer))));

static const struct type t_command = ABI_STRUCT(
	sg, GIVEN(interface_id, CUSTOM(32, show_interface)),
	GIVEN(dxfer_direction, ENUM(directions)), GIVEN(cmd_len, t_uint),
	GIVEN(cmdp, COMMAND_BYTES(cmd_len)), GIVEN(mx_sb_len, t_uint), GIVEN(iovec_count, t_uint),
	GIVEN(dxfer_len, t_uint), GIVEN(timeout, t_uint), GIVEN(flags, FLAGS(command_flags)),
	GIVEN(dxferp, TRANSFER(GOING(TO_DEV), GOING(TO_FROM_DEV))),
	FILLED(dxferp, TRANSFER(GOING(FROM_DEV))), FILLED(status, t_hex),
	FILLED(masked_status, t_hex), FILLED(msg_status, t_hex), FILLED(sb_len_wr, t_uint),
	FILLED(sbp, COMMAND_BYTES(sb_len_wr)), FILLED(host_status, t_hex),
	FILLED(driver_status, t_hex), FILLED(resid, t_int), FILLED(duration, t_uint),
	FILLED(info, FLAGS(command_info)));

static const struct names protocols = NAMES("BSG_PROTOCOL_???", N(BSG_PROTOCOL_SCSI));
static const struct names subprotocols =
	NAMES("BSG_SUB_PROTOCOL_???", N(BSG_SUB_PROTOCOL_SCSI_CMD), N(BSG_SUB_PROTOCOL_SCSI_TMF),
	      N(BSG_SUB_PROTOCOL_SCSI_TRANSPORT));
static const struct names queue_flags =
	NAMES("BSG_FLAG_???", N(BSG_FLAG_Q_AT_TAIL), N(BSG_FLAG_Q_AT_HEAD));

static void show_sent(struct decoder *d, uint64_t addr)
{
	const struct uapi_sg_io_v4 *request = d->parent;

	put_transfer(d, addr, request->dout_iovec_count, request->dout_xfer_len, 0);
}

static void show_received(struct decoder *d, uint64_t addr)
{
	const struct uapi_sg_io_v4 *request = d->parent;

	put_transfer(d, addr, request->din_iovec_count, request->din_xfer_len, request->din_resid);
}

#define OF(member) SIBLING(struct uapi_sg_io_v4, member)
#define DATA(way, hook)                                                                 \
	SWITCH(OF(way##_iovec_count), IN(IOVEC(OF(way##_iovec_count)), .show = (hook)), \
	       (0, IN(BYTES(OF(way##_xfer_len)), .show = (hook))))

static const struct type t_request = STRUCT(
	struct uapi_sg_io_v4, GIVEN(guard, CUSTOM(32, show_interface)),
	GIVEN(protocol, ENUM(protocols)), GIVEN(subprotocol, ENUM(subprotocols)),
	GIVEN(request_len, t_uint), GIVEN(request, IN(BYTES(OF(request_len), .flags = TYPE_HEX))),
	GIVEN(request_tag, t_hex), GIVEN(request_attr, t_uint), GIVEN(request_priority, t_uint),
	GIVEN(request_extra, t_uint), GIVEN(max_response_len, t_uint),
	GIVEN(dout_iovec_count, t_uint), GIVEN(dout_xfer_len, t_uint),
	GIVEN(din_iovec_count, t_uint), GIVEN(din_xfer_len, t_uint),
	GIVEN(dout_xferp, DATA(dout, show_sent)), GIVEN(timeout, t_uint),
	GIVEN(flags, FLAGS(queue_flags)), GIVEN(usr_ptr, t_hex), FILLED(response_len, t_uint),
	FILLED(response, IN(BYTES(OF(response_len), .flags = TYPE_HEX))),
	FILLED(din_xferp, DATA(din, show_received)), FILLED(driver_status, t_hex),
	FILLED(transport_status, t_hex), FILLED(device_status, t_hex), FILLED(retry_delay, t_uint),
	FILLED(info, FLAGS(command_info)), FILLED(duration, t_uint), FILLED(din_resid, t_int),
	FILLED(dout_resid, t_int), FILLED(generated_tag, t_hex));

/* The first member says which layout it has. */
static const struct type t_any_command = SWITCH(DEREF(2), t_command, ('Q', t_request));

/* Data that goes both ways was the last member to be shown at entry. */
static void put_returned(struct decoder *d, uint64_t addr)
{
	struct sg_64 command;

	if (decode_read(d, addr, &command, ABI_SIZE(d, sg)) || command.interface_id != 'S' ||
	    command.dxfer_direction != SG_DXFER_TO_FROM_DEV ||
	    command.dxfer_len == ABI_UINT(d, sg, &command, resid))
		return;
	put_raw(put_arrow(d), "dxferp=");
	put_transfer(d, ABI_UINT(d, sg, &command, dxferp), command.iovec_count, command.dxfer_len,
		     ABI_INT(d, sg, &command, resid));
}

static void put_partial_command(struct decoder *d, uint64_t addr, uint32_t id)
{
	put_open(d, GROUP_STRUCT);
	show_interface(member(d, id == 'S' ? "interface_id" : "guard"), id);
	put_addr(unlabelled(d, "rest"), addr + sizeof(id));
	put_close(d);
}

static void show_command(struct decoder *d, uint64_t addr)
{
	/* A command that failed still has a status. */
	int error = TAKE(d->error, 0);
	struct uapi_sg_io_v4 larger;
	uint32_t id;

	if (d->exiting && d->saved[0])
		put_returned(d, addr);
	if (d->exiting || decode_terse(d) || decode_read(d, addr, &id, sizeof(id)))
		show_completed(d, addr);
	else if (id != 'S' && id != 'Q')
		put_target(d, &t_uint, addr);
	else if (decode_read(d, addr, &larger, id == 'S' ? ABI_SIZE(d, sg) : sizeof(larger)) ==
		 -EFAULT)
		put_partial_command(d, addr, id);
	else
		show_completed(d, addr);
	d->error = error;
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
	(SG_IO, INOUT(t_any_command, .show = show_command)),
	(SG_SCSI_RESET, IN(CUSTOM(32, show_reset))),
	(SG_GET_SCSI_ID, OUT(t_scsi_id)),
	(SG_GET_VERSION_NUM, t_get_int),
	(SG_GET_TIMEOUT, t_none),
	(SG_GET_REQUEST_TABLE, t_addr),
	(0x2289, t_get_int), /* SG_GET_ACCESS_COUNT */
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
