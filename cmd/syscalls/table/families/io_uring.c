/* io_uring's three calls, and those of its operations that stand for no call. */
#include "cmd/syscalls/table/uapi/io_uring.h"
#include "cmd/syscalls/table/families/families.h"

#include <errno.h>

#include <linux/io_uring.h>

static const struct names setup_flags =
	NAMES("IORING_SETUP_???", N(IORING_SETUP_IOPOLL), N(IORING_SETUP_SQPOLL),
	      N(IORING_SETUP_SQ_AFF), N(IORING_SETUP_CQSIZE), N(IORING_SETUP_CLAMP),
	      N(IORING_SETUP_ATTACH_WQ), N(IORING_SETUP_R_DISABLED), N(IORING_SETUP_SUBMIT_ALL),
	      N(IORING_SETUP_COOP_TASKRUN), N(IORING_SETUP_TASKRUN_FLAG), N(IORING_SETUP_SQE128),
	      N(IORING_SETUP_CQE32), N(IORING_SETUP_SINGLE_ISSUER), N(IORING_SETUP_DEFER_TASKRUN),
	      V(IORING_SETUP_NO_MMAP, 0x4000), V(IORING_SETUP_REGISTERED_FD_ONLY, 0x8000),
	      V(IORING_SETUP_NO_SQARRAY, 0x10000), V(IORING_SETUP_HYBRID_IOPOLL, 0x20000),
	      V(IORING_SETUP_CQE_MIXED, 0x40000), V(IORING_SETUP_SQE_MIXED, 0x80000),
	      V(IORING_SETUP_SQ_REWIND, 0x100000));
static const struct names features = NAMES(
	"IORING_FEAT_???", N(IORING_FEAT_SINGLE_MMAP), N(IORING_FEAT_NODROP),
	N(IORING_FEAT_SUBMIT_STABLE), N(IORING_FEAT_RW_CUR_POS), N(IORING_FEAT_CUR_PERSONALITY),
	N(IORING_FEAT_FAST_POLL), N(IORING_FEAT_POLL_32BITS), N(IORING_FEAT_SQPOLL_NONFIXED),
	N(IORING_FEAT_EXT_ARG), N(IORING_FEAT_NATIVE_WORKERS), N(IORING_FEAT_RSRC_TAGS),
	N(IORING_FEAT_CQE_SKIP), N(IORING_FEAT_LINKED_FILE), V(IORING_FEAT_REG_REG_RING, 0x2000),
	V(IORING_FEAT_RECVSEND_BUNDLE, 0x4000), V(IORING_FEAT_MIN_TIMEOUT, 0x8000),
	V(IORING_FEAT_RW_ATTR, 0x10000), V(IORING_FEAT_NO_IOWAIT, 0x20000));
static const struct names enter_flags =
	NAMES("IORING_ENTER_???", N(IORING_ENTER_GETEVENTS), N(IORING_ENTER_SQ_WAKEUP),
	      N(IORING_ENTER_SQ_WAIT), N(IORING_ENTER_EXT_ARG), N(IORING_ENTER_REGISTERED_RING),
	      V(IORING_ENTER_ABS_TIMER, 0x20), V(IORING_ENTER_EXT_ARG_REG, 0x40),
	      V(IORING_ENTER_NO_IOWAIT, 0x80));
static const struct names registrations = NAMES(
	"IORING_REGISTER_???", N(IORING_REGISTER_BUFFERS), N(IORING_UNREGISTER_BUFFERS),
	N(IORING_REGISTER_FILES), N(IORING_UNREGISTER_FILES), N(IORING_REGISTER_EVENTFD),
	N(IORING_UNREGISTER_EVENTFD), N(IORING_REGISTER_FILES_UPDATE),
	N(IORING_REGISTER_EVENTFD_ASYNC), N(IORING_REGISTER_PROBE), N(IORING_REGISTER_PERSONALITY),
	N(IORING_UNREGISTER_PERSONALITY), N(IORING_REGISTER_RESTRICTIONS),
	N(IORING_REGISTER_ENABLE_RINGS), N(IORING_REGISTER_FILES2),
	N(IORING_REGISTER_FILES_UPDATE2), N(IORING_REGISTER_BUFFERS2),
	N(IORING_REGISTER_BUFFERS_UPDATE), N(IORING_REGISTER_IOWQ_AFF),
	N(IORING_UNREGISTER_IOWQ_AFF), N(IORING_REGISTER_IOWQ_MAX_WORKERS),
	N(IORING_REGISTER_RING_FDS), N(IORING_UNREGISTER_RING_FDS), N(IORING_REGISTER_PBUF_RING),
	N(IORING_UNREGISTER_PBUF_RING), N(IORING_REGISTER_SYNC_CANCEL),
	N(IORING_REGISTER_FILE_ALLOC_RANGE), V(IORING_REGISTER_PBUF_STATUS, 26),
	V(IORING_REGISTER_NAPI, 27), V(IORING_UNREGISTER_NAPI, 28), V(IORING_REGISTER_CLOCK, 29),
	V(IORING_REGISTER_CLONE_BUFFERS, 30), V(IORING_REGISTER_SEND_MSG_RING, 31),
	V(IORING_REGISTER_ZCRX_IFQ, 32), V(IORING_REGISTER_RESIZE_RINGS, 33),
	V(IORING_REGISTER_MEM_REGION, 34), V(IORING_REGISTER_QUERY, 35),
	V(IORING_REGISTER_ZCRX_CTRL, 36), V(IORING_REGISTER_BPF_FILTER, 37));
const struct names uring_opcodes = DECIMAL_NAMES(
	"IORING_OP_???", N(IORING_OP_NOP), N(IORING_OP_READV), N(IORING_OP_WRITEV),
	N(IORING_OP_FSYNC), N(IORING_OP_READ_FIXED), N(IORING_OP_WRITE_FIXED),
	N(IORING_OP_POLL_ADD), N(IORING_OP_POLL_REMOVE), N(IORING_OP_SYNC_FILE_RANGE),
	N(IORING_OP_SENDMSG), N(IORING_OP_RECVMSG), N(IORING_OP_TIMEOUT),
	N(IORING_OP_TIMEOUT_REMOVE), N(IORING_OP_ACCEPT), N(IORING_OP_ASYNC_CANCEL),
	N(IORING_OP_LINK_TIMEOUT), N(IORING_OP_CONNECT), N(IORING_OP_FALLOCATE),
	N(IORING_OP_OPENAT), N(IORING_OP_CLOSE), N(IORING_OP_FILES_UPDATE), N(IORING_OP_STATX),
	N(IORING_OP_READ), N(IORING_OP_WRITE), N(IORING_OP_FADVISE), N(IORING_OP_MADVISE),
	N(IORING_OP_SEND), N(IORING_OP_RECV), N(IORING_OP_OPENAT2), N(IORING_OP_EPOLL_CTL),
	N(IORING_OP_SPLICE), N(IORING_OP_PROVIDE_BUFFERS), N(IORING_OP_REMOVE_BUFFERS),
	N(IORING_OP_TEE), N(IORING_OP_SHUTDOWN), N(IORING_OP_RENAMEAT), N(IORING_OP_UNLINKAT),
	N(IORING_OP_MKDIRAT), N(IORING_OP_SYMLINKAT), N(IORING_OP_LINKAT), N(IORING_OP_MSG_RING),
	N(IORING_OP_FSETXATTR), N(IORING_OP_SETXATTR), N(IORING_OP_FGETXATTR),
	N(IORING_OP_GETXATTR), N(IORING_OP_SOCKET), N(IORING_OP_URING_CMD), N(IORING_OP_SEND_ZC),
	N(IORING_OP_SENDMSG_ZC), V(IORING_OP_READ_MULTISHOT, 49), V(IORING_OP_WAITID, 50),
	V(IORING_OP_FUTEX_WAIT, 51), V(IORING_OP_FUTEX_WAKE, 52), V(IORING_OP_FUTEX_WAITV, 53),
	V(IORING_OP_FIXED_FD_INSTALL, 54), V(IORING_OP_FTRUNCATE, 55), V(IORING_OP_BIND, 56),
	V(IORING_OP_LISTEN, 57), V(IORING_OP_RECV_ZC, 58), V(IORING_OP_EPOLL_WAIT, 59),
	V(IORING_OP_READV_FIXED, 60), V(IORING_OP_WRITEV_FIXED, 61), V(IORING_OP_PIPE, 62),
	V(IORING_OP_NOP128, 63), V(IORING_OP_URING_CMD128, 64));
static const struct names probe_flags = NAMES("IO_URING_OP_???", N(IO_URING_OP_SUPPORTED));
static const struct names restrictions = NAMES(
	"IORING_RESTRICTION_???", N(IORING_RESTRICTION_REGISTER_OP), N(IORING_RESTRICTION_SQE_OP),
	N(IORING_RESTRICTION_SQE_FLAGS_ALLOWED), N(IORING_RESTRICTION_SQE_FLAGS_REQUIRED));
const struct names uring_entry_flags = NAMES("IOSQE_???", N(IOSQE_FIXED_FILE), N(IOSQE_IO_DRAIN),
					     N(IOSQE_IO_LINK), N(IOSQE_IO_HARDLINK), N(IOSQE_ASYNC),
					     N(IOSQE_BUFFER_SELECT), N(IOSQE_CQE_SKIP_SUCCESS));
static const struct names resource_flags =
	NAMES("IORING_RSRC_REGISTER_???", N(IORING_RSRC_REGISTER_SPARSE));
static const struct names workers = DECIMAL_NAMES("IO_WQ_???", N(IO_WQ_BOUND), N(IO_WQ_UNBOUND));

static const struct type t_sq_offsets =
	STRUCT(struct uapi_io_sqring_offsets, (head, t_uint), (tail, t_uint), (ring_mask, t_uint),
	       (ring_entries, t_uint), (flags, t_uint), (dropped, t_uint), (array, t_uint),
	       RESERVED(resv1, t_hex), RESERVED(resv2, t_hex));
static const struct type t_cq_offsets =
	STRUCT(struct uapi_io_cqring_offsets, (head, t_uint), (tail, t_uint), (ring_mask, t_uint),
	       (ring_entries, t_uint), (overflow, t_uint), (cqes, t_uint), (flags, t_uint),
	       RESERVED(resv1, t_hex), RESERVED(resv2, t_hex));
static const struct type t_shared_queue =
	TYPE(CASES(SIBLING(struct uapi_io_uring_params, flags), t_fd, (0, t_none)),
	     .mask = IORING_SETUP_ATTACH_WQ);

static const struct type t_params = STRUCT(
	struct uapi_io_uring_params, GIVEN(flags, FLAGS(setup_flags)), GIVEN(sq_thread_cpu, t_hex),
	GIVEN(sq_thread_idle, t_uint), GIVEN(wq_fd, t_shared_queue),
	GIVEN(resv, t_reserved, IF_NONZERO), FILLED(sq_entries, t_uint), FILLED(cq_entries, t_uint),
	FILLED(features, FLAGS(features)), FILLED(sq_off, t_sq_offsets),
	FILLED(cq_off, t_cq_offsets));

SYSCALL(io_uring_setup, CLASS_DESC | CALL_SUBMITS, r_fd, (entries, t_uint),
	(params, COMPLETED(t_params)));
SYSCALL(io_uring_enter, CLASS_DESC | CLASS_SIGNAL | CALL_SUBMITS, r_int, (fd, t_fd),
	(to_submit, t_uint), (min_complete, t_uint), (flags, FLAGS(enter_flags)),
	(sig, SWITCH(ARG(5), t_addr, (8, IN(t_sigset)))), (size, t_ulong));

static const struct type t_file =
	OR_SPECIAL(t_fd, NAMES(NULL, N(IORING_REGISTER_FILES_SKIP)), .flags = TYPE_FD);

static const struct type t_files_update =
	STRUCT(struct uapi_io_uring_files_update, (offset, t_uint), RESERVED(resv, t_hex),
	       (fds, IN(ARRAY(t_file, ARG32(3)))));

#define COUNTED(c_type, of) IN(ARRAY(of, SIBLING(c_type, nr)))
#define RESOURCES(of)                                                                 \
	IN(TYPE(FIELDS(struct uapi_io_uring_rsrc_register, (nr, t_uint),              \
		       (flags, FLAGS(resource_flags)), RESERVED(resv2, t_hex),        \
		       (data, COUNTED(struct uapi_io_uring_rsrc_register, of)),       \
		       (tags, COUNTED(struct uapi_io_uring_rsrc_register, t_hex64))), \
		LENGTH(ARG32(3)), .min_size = 32, .max = 4096))
#define RESOURCES_UPDATE(of)                                                                       \
	IN(TYPE(FIELDS(struct uapi_io_uring_rsrc_update2, (offset, t_uint), RESERVED(resv, t_hex), \
		       (data, COUNTED(struct uapi_io_uring_rsrc_update2, of)),                     \
		       (tags, COUNTED(struct uapi_io_uring_rsrc_update2, t_hex64)), (nr, t_uint),  \
		       RESERVED(resv2, t_hex)),                                                    \
		LENGTH(ARG32(3)), .min_size = 32, .max = 4096))

static const struct type t_probed =
	STRUCT(struct uapi_io_uring_probe_op, (op, ENUM(uring_opcodes)), RESERVED(resv, t_hex),
	       (flags, FLAGS(probe_flags)), RESERVED(resv2, t_hex));
static const struct type t_probe =
	STRUCT(struct uapi_io_uring_probe, (last_op, ENUM(uring_opcodes)), (ops_len, t_uint),
	       RESERVED(resv, t_hex), RESERVED(resv2, t_reserved));

#define PROBED_MAX 256
#define PROBE_MAX \
	(sizeof(struct uapi_io_uring_probe) + PROBED_MAX * sizeof(struct uapi_io_uring_probe_op))

/* The kernel wants it cleared, so at entry it is worth showing only if it is not. */
static void show_probe(struct decoder *d, uint64_t addr)
{
	size_t header = sizeof(struct uapi_io_uring_probe),
	       each = sizeof(struct uapi_io_uring_probe_op);
	size_t count = MIN((uint32_t)d->regs->args[3], PROBED_MAX), known;
	uint64_t *shown = &d->saved[0];
	char probe[PROBE_MAX];

	if (!d->exiting && (decode_terse(d) || decode_read(d, addr, probe, header + count * each) ||
			    all_zero(probe, header + count * each)))
		return;
	if (*shown && d->error)
		return;
	if (!decode_fetch(*shown ? put_arrow(d) : d, addr, probe, header + count * each))
		return;
	*shown = true;
	known = d->exiting ? (uint8_t)probe[offsetof(struct uapi_io_uring_probe, ops_len)] : count;
	put_open(d, GROUP_STRUCT);
	put_fields(d, &t_probe, probe, header);
	if (d->regs->args[3]) {
		put_open(member(d, "ops"), GROUP_ARRAY);
		for (size_t i = 0; i < known; i++) {
			if (i == count || decode_enough(d, i)) {
				put_more(d);
				break;
			}
			put_element(d, &t_probed, probe + header + i * each, NULL, i);
		}
		put_close(d);
	}
	put_close(d);
}

static void show_restriction(struct decoder *d, const void *data, size_t size)
{
	const struct uapi_io_uring_restriction *rule = data;

	put_open(d, GROUP_STRUCT);
	put_enum(member(d, "opcode"), &restrictions, rule->opcode);
	if (rule->opcode == IORING_RESTRICTION_REGISTER_OP)
		put_enum(member(d, "register_op"), &registrations, rule->register_op);
	else if (rule->opcode == IORING_RESTRICTION_SQE_OP)
		put_enum(member(d, "sqe_op"),
			 &(struct names){ uring_opcodes.list, uring_opcodes.unknown },
			 rule->sqe_op);
	else if (rule->opcode <= IORING_RESTRICTION_SQE_FLAGS_REQUIRED)
		put_flags(member(d, "sqe_flags"), &uring_entry_flags, rule->sqe_flags);
	else
		put_rawf(d, " /* op: %#x */", rule->register_op);
	if (rule->resv)
		put_hex(member(d, "resv"), rule->resv);
	if (!all_zero(rule->resv2, sizeof(rule->resv2)))
		put_data(member(d, "resv2"), &t_reserved, rule->resv2, sizeof(rule->resv2));
	put_close(d);
}

static void show_cpus(struct decoder *d, const void *data, size_t size)
{
	put_cpus(d, data, size, false);
}

static const struct type t_restriction = TYPE(
	FIELDS(struct uapi_io_uring_restriction, (opcode, t_uint)), .show_data = show_restriction);
static const struct type t_ring_fd =
	STRUCT(struct uapi_io_uring_rsrc_update, (offset, t_uid /* -1 asks for any free one */),
	       RESERVED(resv, t_hex), (data, t_fd));
static const struct type t_ring_slot = STRUCT(struct uapi_io_uring_rsrc_update, (offset, t_uint),
					      RESERVED(resv, t_hex), RESERVED(data, t_hex));
static const struct type t_buffer_ring =
	STRUCT(struct uapi_io_uring_buf_reg, (ring_addr, t_addr), (ring_entries, t_uint),
	       (bgid, t_uint), RESERVED(pad, t_hex), RESERVED(resv, t_reserved64));

#define LIST(of) IN(ARRAY(of, ARG32(3)))

static void show_worker_limits(struct decoder *d, uint64_t addr)
{
	const struct type *limits = d->type->target;

	if (!d->exiting)
		d->half_shown = put_target(d, limits, addr) && (uint32_t)d->regs->args[3];
	else
		put_target(put_arrow(d), d->error ? &t_none : limits, addr);
}

#define USE_REGISTERED_RING (1U << 31)

static const struct names ring_flag =
	NAMES(NULL, V(IORING_REGISTER_USE_REGISTERED_RING, USE_REGISTERED_RING));

static void show_registration(struct decoder *d, uint64_t opcode)
{
	if (!(opcode & USE_REGISTERED_RING) ||
	    !names_find(&registrations, opcode & ~USE_REGISTERED_RING)) {
		put_enum(d, &registrations, opcode);
	} else if (put_symbolic(d, GROUP_TEXT, opcode, FORMAT_HEX)) {
		put_enum_and_flags(d, &registrations, ~USE_REGISTERED_RING, &ring_flag, opcode);
		put_close(d);
	}
}

/* clang-format off */
static const struct type t_registered = TYPE(CASES(ARG32(1), t_addr,
	(IORING_REGISTER_BUFFERS, LIST(t_iov_range)),
	(IORING_REGISTER_FILES, LIST(t_fd)),
	(IORING_REGISTER_EVENTFD, LIST(t_fd)),
	(IORING_REGISTER_EVENTFD_ASYNC, LIST(t_fd)),
	(IORING_REGISTER_FILES_UPDATE, IN(t_files_update)),
	(IORING_REGISTER_PROBE, INOUT(OPAQUE_BYTES(CONST(PROBE_MAX), 0), .show = show_probe)),
	(IORING_REGISTER_RESTRICTIONS, LIST(t_restriction)),
	(IORING_REGISTER_FILES2, RESOURCES(t_fd)),
	(IORING_REGISTER_FILES_UPDATE2, RESOURCES_UPDATE(t_file)),
	(IORING_REGISTER_BUFFERS2, RESOURCES(t_iov_range)),
	(IORING_REGISTER_BUFFERS_UPDATE, RESOURCES_UPDATE(t_iov_range)),
	(IORING_REGISTER_IOWQ_AFF, IN(BYTES(ARG32(3), .max = 1024, .show_data = show_cpus))),
	(IORING_REGISTER_IOWQ_MAX_WORKERS,
	 INOUT(ARRAY(t_uint, ARG32(3), .names = &workers), .show = show_worker_limits)),
	(IORING_REGISTER_RING_FDS, LIST(t_ring_fd)),
	(IORING_UNREGISTER_RING_FDS, LIST(t_ring_slot)),
	(IORING_REGISTER_PBUF_RING, IN(t_buffer_ring)),
	(IORING_UNREGISTER_PBUF_RING, IN(t_buffer_ring))),
	.mask = ~USE_REGISTERED_RING);
/* clang-format on */

SYSCALL(io_uring_register, CLASS_DESC | CLASS_MEMORY, r_int, (fd, t_fd),
	(opcode, CUSTOM(32, show_registration)), (arg, t_registered), (nr_args, t_uint));

/* Operations */

#define TIMEOUT_IMMEDIATE_ARG 0x80

static const struct type t_timeout_flags = FLAGS(
	NAMES("IORING_TIMEOUT_???", N(IORING_TIMEOUT_ABS), N(IORING_TIMEOUT_UPDATE),
	      N(IORING_TIMEOUT_BOOTTIME), N(IORING_TIMEOUT_REALTIME), N(IORING_LINK_TIMEOUT_UPDATE),
	      N(IORING_TIMEOUT_ETIME_SUCCESS), V(IORING_TIMEOUT_MULTISHOT, 0x40),
	      V(IORING_TIMEOUT_IMMEDIATE_ARG, TIMEOUT_IMMEDIATE_ARG)));
static const struct type t_poll_flags =
	FLAGS(NAMES("IORING_POLL_???", N(IORING_POLL_ADD_MULTI), N(IORING_POLL_UPDATE_EVENTS),
		    N(IORING_POLL_UPDATE_USER_DATA), N(IORING_POLL_ADD_LEVEL)));
static const struct type t_cancel_flags = FLAGS(
	NAMES("IORING_ASYNC_CANCEL_???", N(IORING_ASYNC_CANCEL_ALL), N(IORING_ASYNC_CANCEL_FD),
	      N(IORING_ASYNC_CANCEL_ANY), N(IORING_ASYNC_CANCEL_FD_FIXED),
	      V(IORING_ASYNC_CANCEL_USERDATA, 0x10), V(IORING_ASYNC_CANCEL_OP, 0x20)));
static const struct type t_message =
	ENUM(NAMES("IORING_MSG_???", N(IORING_MSG_DATA), N(IORING_MSG_SEND_FD)));
static const struct type t_cancelled_fd =
	TYPE(CASES(ARG32(0), t_none, (IORING_ASYNC_CANCEL_FD, t_fd),
		   (IORING_ASYNC_CANCEL_FD | IORING_ASYNC_CANCEL_FD_FIXED, t_int)),
	     .mask = IORING_ASYNC_CANCEL_FD | IORING_ASYNC_CANCEL_FD_FIXED);

/* Nanoseconds, or a pointer, as the flags in register `n` say. */
#define TIMEOUT(n) \
	TYPE(CASES(ARG32(n), t_ulong, (0, IN(t_timespec64))), .mask = TIMEOUT_IMMEDIATE_ARG)

SYSCALL(uring_io_uring_op, 0, r_int, (opcode, ENUM(uring_opcodes)), (fd, t_int), (off, t_hex_long),
	(addr, t_addr), (len, t_uint), (flags, t_hex));
SYSCALL(uring_nop, 0, r_int);
SYSCALL(uring_poll_add, CLASS_DESC, r_hex, (fd, t_fd), (events, t_poll_events),
	(flags, t_poll_flags));
SYSCALL(uring_poll_remove, 0, r_int, (user_data, t_hex64), (flags, t_poll_flags));
SYSCALL(uring_timeout, 0, r_int, (timeout, TIMEOUT(2)), (count, t_uint), (flags, t_timeout_flags));
SYSCALL(uring_link_timeout, 0, r_int, (timeout, TIMEOUT(1)), (flags, t_timeout_flags));
SYSCALL(uring_timeout_remove, 0, r_int, (flags, t_timeout_flags), (timeout, TIMEOUT(0)),
	(user_data, t_hex64));
SYSCALL(uring_async_cancel, 0, r_int, (flags, t_cancel_flags), (fd, t_cancelled_fd),
	(user_data, t_hex64));
SYSCALL(uring_files_update, CLASS_DESC, r_int, (fds, IN(ARRAY(t_file, ARG32(1)))), (nr, t_uint),
	(offset, t_int));
SYSCALL(uring_provide_buffers, 0, r_int, (addr, t_addr), (len, t_uint), (nr, t_int), (bgid, t_uint),
	(bid, t_uint));
SYSCALL(uring_remove_buffers, 0, r_int, (nr, t_int), (bgid, t_uint));
SYSCALL(uring_msg_ring, CLASS_DESC, r_int, (fd, t_fd), (command, t_message), (res, t_int),
	(user_data, t_hex64), (flags, t_hex));
SYSCALL(uring_uring_cmd, CLASS_DESC, r_int, (fd, t_fd), (cmd_op, t_hex), (flags, t_hex));
SYSCALL(uring_fixed_fd_install, CLASS_DESC, r_fd, (fd, t_fd), (flags, t_hex));
SYSCALL(uring_recv_zc, CLASS_NETWORK, r_int, (fd, t_fd), (len, t_uint), (ifq, t_uint));
