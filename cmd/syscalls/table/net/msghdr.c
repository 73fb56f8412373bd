/* sendmsg, recvmsg and their batched forms. */
#include "cmd/syscalls/table/net/socket.h"

#include <sys/socket.h>

/* The kernel takes no more messages in one call. */
#define BATCH_MAX 1024

/* These declare what is read; put_message() shows it. */
/* clang-format off */
static const struct type t_msghdr = ABI_STRUCT(msghdr,
	(msg_name, IN(OPAQUE_BYTES(ABI_SIBLING(msghdr, msg_namelen), SOCKADDR_MAX))),
	(msg_iov, IN(IOVEC(ABI_SIBLING(msghdr, msg_iovlen), .flags = TYPE_SOCKET_DATA))),
	(msg_control, IN(BYTES(ABI_SIBLING(msghdr, msg_controllen), .max = CONTROL_MAX,
			       .flags = TYPE_WHOLE | TYPE_CONTROL))));
/* clang-format on */

static const struct type t_batch = ARRAY(ABI_STRUCT(mmsghdr, (msg_hdr, t_msghdr)), ARG32(2),
					 .max = BATCH_MAX * sizeof(struct mmsghdr_64));

static struct mmsghdr_64 widen(const struct decoder *d, const struct mmsghdr_64 *raw)
{
	struct mmsghdr_32 narrow;
	const struct msghdr_32 *hdr = &narrow.msg_hdr;

	if (d->regs->abi != ABI_COMPAT)
		return *raw;
	memcpy(&narrow, raw, sizeof(narrow));
	return (struct mmsghdr_64){ { hdr->msg_name, hdr->msg_namelen, hdr->msg_iov,
				      hdr->msg_iovlen, hdr->msg_control, hdr->msg_controllen,
				      hdr->msg_flags },
				    narrow.msg_len };
}

/* The room that the caller offered for the address, before the kernel overwrote it. */
static bool room_for_name(struct decoder *d, uint64_t addr, int32_t *room)
{
	return !decode_before(d, addr + LAYOUT_OFFSET(d->regs->abi, msghdr, msg_namelen), room,
			      sizeof(*room));
}

/* `room` is msg_namelen at entry, and `total` bounds the data. */
static void put_message(struct decoder *d, const struct msghdr_64 *hdr, int32_t room,
			uint64_t total)
{
	int error = TAKE(d->error, 0), family;

	put_open(d, GROUP_STRUCT);
	family = put_sockaddr_at(member(d, "msg_name"), hdr->msg_name, MIN(room, hdr->msg_namelen));
	put_int(member(d, "msg_namelen"), room);
	if (room != hdr->msg_namelen)
		put_int(put_arrow(d), hdr->msg_namelen);
	/* strace takes the data for netlink only if the address is. */
	put_iovec_at(member(d, "msg_iov"), hdr->msg_iov, hdr->msg_iovlen, total,
		     family == AF_NETLINK ? put_payload_at : NULL);
	put_uint(member(d, "msg_iovlen"), hdr->msg_iovlen);
	if (hdr->msg_controllen)
		put_control_at(member(d, "msg_control"), hdr->msg_control, hdr->msg_controllen);
	put_uint(member(d, "msg_controllen"), hdr->msg_controllen);
	put_value(member(d, "msg_flags"), &t_msg_flags, hdr->msg_flags);
	put_close(d);
	d->error = error;
}

static void show_sent(struct decoder *d, uint64_t addr)
{
	struct mmsghdr_64 message = {};

	if (!decode_fetch(d, addr, &message, ABI_SIZE(d, msghdr)))
		return;
	message = widen(d, &message);
	put_message(d, &message.msg_hdr, message.msg_hdr.msg_namelen, UINT64_MAX);
}

static void show_received(struct decoder *d, uint64_t addr)
{
	struct mmsghdr_64 message = {};
	int32_t room;

	if (decode_terse(d) || !room_for_name(d, addr, &room)) {
		put_addr(d, addr);
	} else if (d->error) {
		put_open(d, GROUP_STRUCT);
		put_int(member(d, "msg_namelen"), room);
		put_close(d);
	} else if (decode_fetch(d, addr, &message, ABI_SIZE(d, msghdr))) {
		message = widen(d, &message);
		put_message(d, &message.msg_hdr, room, d->regs->ret);
	}
}

/* The first `count` messages, of which the kernel has dealt with `done`. */
static void put_batch(struct decoder *d, uint64_t addr, uint32_t count, uint32_t done,
		      bool received)
{
	size_t size = ABI_SIZE(d, mmsghdr);
	struct mmsghdr_64 raw = {};

	if (addr && !count) {
		put_open(d, GROUP_ARRAY);
		put_close(d);
		return;
	}
	if (!decode_fetch_always(d, addr, &raw, size))
		return;
	put_open(d, GROUP_ARRAY);
	for (uint32_t i = 0; i < count; i++, addr += size) {
		struct mmsghdr_64 message;
		int32_t room;
		int err;

		if (i == BATCH_MAX || decode_enough(d, i) || i == (uint32_t)d->regs->args[2]) {
			put_more(d);
			break;
		}
		err = i ? decode_read(d, addr, &raw, size) : 0;
		if (err) {
			put_more_unread(d, addr, err);
			break;
		}
		message = widen(d, &raw);
		if (!received || !room_for_name(d, addr, &room))
			room = message.msg_hdr.msg_namelen;
		put_open(d, GROUP_STRUCT);
		put_message(member(d, "msg_hdr"), &message.msg_hdr, room,
			    received ? message.msg_len : UINT64_MAX);
		if (i < done)
			put_uint(member(d, "msg_len"), message.msg_len);
		put_close(d);
	}
	put_close(d);
}

static void show_sent_batch(struct decoder *d, uint64_t addr)
{
	put_batch(d, addr, d->regs->args[2], d->error ? 0 : d->regs->ret, false);
}

static void show_received_batch(struct decoder *d, uint64_t addr)
{
	if (d->error)
		put_addr(d, addr);
	else
		put_batch(d, addr, d->regs->ret, d->regs->ret, true);
}

/* The kernel leaves the remaining time in it. */
static const struct type *timeout_type(const struct decoder *d)
{
	return d->arguments.list[d->arguments.count - 1].type->target;
}

static void show_timeout(struct decoder *d, uint64_t addr)
{
	size_t size = type_size(timeout_type(d), d->regs->abi);
	uint64_t before[2];
	int err = addr ? decode_before(d, addr, before, size) : 0;

	if (!addr || err || decode_terse(d))
		put_unread(d, addr, err);
	else
		put_data(d, timeout_type(d), before, size);
}

static void note_time_left(struct decoder *d)
{
	if (!d->regs->ret) {
		put_note_word(d, "outcome", "Timeout");
	} else if (d->regs->args[4] && !decode_terse(d)) {
		put_open(d, GROUP_NOTE);
		put_target(note_part(d, "left"), timeout_type(d), d->regs->args[4]);
		put_close(d);
	}
}

static const struct result r_batch = { &t_ulong, note_time_left };

SYSCALL(sendmsg, CLASS_NETWORK | CALL_WRITES | CALL_MSGHDR, r_int, (fd, t_fd),
	(msg, IN(t_msghdr, .show = show_sent)), (flags, t_msg_flags));
SYSCALL(recvmsg, CLASS_NETWORK | CALL_READS | CALL_MSGHDR, r_int, (fd, t_fd),
	(msg, UPDATE(t_msghdr, .show = show_received)), (flags, t_msg_flags));
SYSCALL(sendmmsg, CLASS_NETWORK | CALL_WRITES | CALL_MMSGHDR, r_int, (fd, t_fd),
	(msgvec, OUT(t_batch, .flags = TYPE_ON_ERROR, .show = show_sent_batch)), (vlen, t_uint),
	(flags, t_msg_flags));

#define RECVMMSG(name, timespec)                                                        \
	SYSCALL(name, CLASS_NETWORK | CALL_READS | CALL_MMSGHDR, r_batch, (fd, t_fd),   \
		(msgvec, UPDATE(t_batch, .show = show_received_batch)), (vlen, t_uint), \
		(flags, t_msg_flags), (timeout, UPDATE(timespec, .show = show_timeout)))

RECVMMSG(recvmmsg, t_timespec);
RECVMMSG(recvmmsg_time64, t_timespec64);
