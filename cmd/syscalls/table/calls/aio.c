/* The kernel's asynchronous I/O from before io_uring. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/aio_abi.h>

static const struct names commands =
	DECIMAL_NAMES("IOCB_CMD_???", N(IOCB_CMD_PREAD), N(IOCB_CMD_PWRITE), N(IOCB_CMD_FSYNC),
		      N(IOCB_CMD_FDSYNC), V(IOCB_CMD_PREADX, 4), N(IOCB_CMD_POLL), N(IOCB_CMD_NOOP),
		      N(IOCB_CMD_PREADV), N(IOCB_CMD_PWRITEV));
static const struct names request_flags =
	NAMES("IOCB_FLAG_???", N(IOCB_FLAG_RESFD), N(IOCB_FLAG_IOPRIO));

#define OF(member) SIBLING(struct uapi_iocb, member)
#define IF_FLAG(flag, type, otherwise) \
	TYPE(CASES(OF(aio_flags), type, (0, otherwise)), .mask = (flag))
#define IF_TRANSFER(type)                                                                   \
	SWITCH(OF(aio_lio_opcode), t_none, (IOCB_CMD_PREAD, type), (IOCB_CMD_PWRITE, type), \
	       (IOCB_CMD_PREADV, type), (IOCB_CMD_PWRITEV, type))
#define BY_BUFFER(with, without) SWITCH(OF(aio_buf), with, (0, without))
#define HEADER                                                                                    \
	(aio_data, t_hex64), (aio_key, t_uint, .when = IF_NONZERO),                               \
		(aio_rw_flags, t_rw_flags, .when = IF_NONZERO), (aio_lio_opcode, ENUM(commands)), \
		(aio_reqprio, IF_FLAG(IOCB_FLAG_IOPRIO, t_ioprio,                                 \
				      SWITCH(OF(aio_reqprio), t_s16, (0, t_none)))),              \
		(aio_fildes, t_fd)

static const struct type t_buffer =
	SWITCH(OF(aio_lio_opcode), t_none, (IOCB_CMD_PREAD, t_hex64),
	       (IOCB_CMD_PWRITE, IN(BYTES(OF(aio_nbytes)))),
	       (IOCB_CMD_PREADV, BY_BUFFER(IN(ARRAY(t_iov_range, OF(aio_nbytes))), t_hex64)),
	       (IOCB_CMD_PWRITEV, BY_BUFFER(IN(IOVEC(OF(aio_nbytes))), t_hex64)),
	       (IOCB_CMD_POLL, t_poll_events));
static const struct type t_request = STRUCT(
	struct uapi_iocb, HEADER, (aio_buf, t_buffer),
	(aio_nbytes, SWITCH(OF(aio_lio_opcode), t_none, (IOCB_CMD_PREAD, t_u64),
			    (IOCB_CMD_PWRITE, t_u64), (IOCB_CMD_PREADV, BY_BUFFER(t_none, t_u64)),
			    (IOCB_CMD_PWRITEV, BY_BUFFER(t_none, t_u64)))),
	(aio_offset, IF_TRANSFER(t_s64)), (aio_flags, FLAGS(request_flags), .when = IF_NONZERO),
	(aio_resfd, IF_FLAG(IOCB_FLAG_RESFD, t_fd, SWITCH(OF(aio_resfd), t_hex, (0, t_none)))));
static const struct type t_event =
	STRUCT(struct uapi_io_event, (data, t_hex64), (obj, t_hex64), (res, t_s64), (res2, t_s64));

#define EVENTS(timespec)                                                                        \
	(ctx_id, t_addr), (min_nr, t_long), (nr, t_long), (events, OUT(ARRAY(t_event, RET()))), \
		(timeout, IN(timespec))

SYSCALL(io_setup, CLASS_MEMORY, r_int, (nr_events, t_uint), (ctx_idp, OUT(t_addr)));
SYSCALL(io_destroy, CLASS_MEMORY, r_int, (ctx_id, t_addr));
SYSCALL(io_submit, 0, r_int, (ctx_id, t_addr), (nr, t_long),
	(iocbpp, IN(ARRAY(IN(t_request), ARG(1)))));
SYSCALL(io_cancel, 0, r_int, (ctx_id, t_addr), (iocb, IN(STRUCT(struct uapi_iocb, HEADER))),
	(result, OUT(t_event)));
SYSCALL(io_getevents, 0, r_int, EVENTS(t_timespec));
SYSCALL(io_pgetevents, 0, r_int, EVENTS(t_timespec), (usig, IN(t_sigset_argument)));
SYSCALL(io_pgetevents_time64, 0, r_int, EVENTS(t_timespec64), (usig, IN(t_sigset_argument)));
