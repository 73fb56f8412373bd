/* The socket calls, but for those of options and of struct msghdr. */
#include "cmd/syscalls/table/net/socket.h"

#include "cmd/syscalls/table/uapi/netlink.h"

#include <sys/socket.h>

#include <linux/caif/caif_socket.h>
#include <linux/can.h>
#include <linux/nfc.h>
#include <linux/phonet.h>

static const struct names socket_flags = NAMES("SOCK_???", N(SOCK_CLOEXEC), N(SOCK_NONBLOCK));

static void show_type(struct decoder *d, uint64_t type)
{
	if (!(type & ~0xfUL)) {
		put_enum(d,
			 &(struct names){ socket_types.list, type ? socket_types.unknown : NULL },
			 type);
		return;
	}
	put_open(d, GROUP_FLAGS);
	if (names_find(&socket_types, type & 0xf)) {
		put_enum(d, &socket_types, type & 0xf);
		type &= ~0xfUL;
	}
	put_flags(d, &socket_flags, type);
	put_close(d);
}

static const struct names ax25_protocols = NAMES(
	"AX25_P_???", V(AX25_P_ROSE, 0x01), V(AX25_P_VJCOMP, 0x06), V(AX25_P_VJUNCOMP, 0x07),
	V(AX25_P_SEGMENT, 0x08), V(AX25_P_TEXNET, 0xc3), V(AX25_P_LQ, 0xc4), V(AX25_P_ATALK, 0xca),
	V(AX25_P_ATALK_ARP, 0xcb), V(AX25_P_IP, 0xcc), V(AX25_P_ARP, 0xcd), V(AX25_P_FLEXNET, 0xce),
	V(AX25_P_NETROM, 0xcf), V(AX25_P_TEXT, 0xf0));

static void show_ax25_protocol(struct decoder *d, uint64_t protocol)
{
	put_explained(d, &ax25_protocols, protocol);
}

static const struct names bluetooth_protocols =
	NAMES("BTPROTO_???", V(BTPROTO_L2CAP, 0), V(BTPROTO_HCI, 1), V(BTPROTO_SCO, 2),
	      V(BTPROTO_RFCOMM, 3), V(BTPROTO_BNEP, 4), V(BTPROTO_CMTP, 5), V(BTPROTO_HIDP, 6),
	      V(BTPROTO_AVDTP, 7));
static const struct names can_protocols =
	NAMES("CAN_???", N(CAN_RAW), N(CAN_BCM), N(CAN_TP16), N(CAN_TP20), N(CAN_MCNET),
	      N(CAN_ISOTP), N(CAN_J1939));
static const struct names irda_protocols =
	NAMES("IRDAPROTO_???", V(IRDAPROTO_UNITDATA, 0), V(IRDAPROTO_ULTRA, 1));
static const struct names isdn_protocols = NAMES(
	"ISDN_P_???", V(ISDN_P_BASE, 0), V(ISDN_P_TE_S0, 1), V(ISDN_P_NT_S0, 2), V(ISDN_P_TE_E1, 3),
	V(ISDN_P_NT_E1, 4), V(ISDN_P_LAPD_TE, 0x10), V(ISDN_P_LAPD_NT, 0x11), V(ISDN_P_B_RAW, 0x21),
	V(ISDN_P_B_HDLC, 0x22), V(ISDN_P_B_X75SLP, 0x23), V(ISDN_P_B_L2DTMF, 0x24),
	V(ISDN_P_B_L2DSP, 0x25), V(ISDN_P_B_L2DSPHDLC, 0x26));
static const struct names phonet_protocols =
	NAMES("PN_PROTO_???", N(PN_PROTO_TRANSPORT), N(PN_PROTO_PHONET), N(PN_PROTO_PIPE));
static const struct names caif_protocols =
	NAMES("CAIFPROTO_???", N(CAIFPROTO_AT), N(CAIFPROTO_DATAGRAM), N(CAIFPROTO_DATAGRAM_LOOP),
	      N(CAIFPROTO_UTIL), N(CAIFPROTO_RFM), N(CAIFPROTO_DEBUG));
static const struct names nfc_protocols =
	NAMES("NFC_SOCKPROTO_???", N(NFC_SOCKPROTO_RAW), N(NFC_SOCKPROTO_LLCP));
static const struct names kcm_protocols = NAMES("KCMPROTO_???", V(KCMPROTO_CONNECTED, 0));
static const struct names smc_protocols =
	NAMES("SMCPROTO_???", V(SMCPROTO_SMC, 0), V(SMCPROTO_SMC6, 1));

static const struct type t_type = CUSTOM(32, show_type);

/* clang-format off */
static const struct type t_protocol = SWITCH(ARG32(0), t_ulong,
	(AF_INET, t_ip_protocol),
	(AF_INET6, t_ip_protocol),
	(AF_NETLINK, t_netlink_protocol),
	(AF_PACKET, CUSTOM(32, put_protocol)),
	(AF_AX25, CUSTOM(32, show_ax25_protocol)),
	(AF_IRDA, ENUM(irda_protocols)),
	(AF_CAN, ENUM(can_protocols)),
	(AF_BLUETOOTH, ENUM(bluetooth_protocols)),
	(AF_RXRPC, t_family),
	(AF_ISDN, ENUM(isdn_protocols)),
	(AF_PHONET, ENUM(phonet_protocols)),
	(AF_CAIF, ENUM(caif_protocols)),
	(AF_NFC, ENUM(nfc_protocols)),
	(AF_KCM, ENUM(kcm_protocols)),
	(AF_SMC, ENUM(smc_protocols)));
/* clang-format on */

static const struct names msg_flags =
	NAMES("MSG_???", N(MSG_OOB), N(MSG_PEEK), N(MSG_DONTROUTE), N(MSG_CTRUNC),
	      V(MSG_PROBE, 0x10), N(MSG_TRUNC), N(MSG_DONTWAIT), N(MSG_EOR), N(MSG_WAITALL),
	      N(MSG_FIN), N(MSG_SYN), N(MSG_CONFIRM), N(MSG_RST), N(MSG_ERRQUEUE), N(MSG_NOSIGNAL),
	      N(MSG_MORE), N(MSG_WAITFORONE), V(MSG_SENDPAGE_NOTLAST, 0x20000), N(MSG_BATCH),
	      V(MSG_NO_SHARED_FRAGS, 0x80000), N(MSG_ZEROCOPY), N(MSG_FASTOPEN),
	      N(MSG_CMSG_CLOEXEC), V(MSG_CMSG_COMPAT, 0x80000000));
static const struct names shutdown_modes = NAMES("SHUT_???", N(SHUT_RD), N(SHUT_WR), N(SHUT_RDWR));

const struct type t_msg_flags = FLAGS(msg_flags);

bool socklen_filled(struct decoder *d, unsigned int arg, int *length)
{
	int room;

	if (d->error || decode_before(d, d->regs->args[arg], &room, sizeof(room)) ||
	    decode_read(d, d->regs->args[arg], length, sizeof(*length)))
		return false;
	*length = MIN(*length, room);
	return true;
}

const struct type t_socklen = UPDATE(t_int);

struct address_ids {
	uint16_t family;
	int32_t nl_pid, unused, sxdp_shared_umem_fd;
};

#define IN_FAMILY(af, type) SWITCH(SIBLING(struct address_ids, family), t_none, (af, type))

static const struct type t_address_ids =
	STRUCT(struct address_ids, (nl_pid, IN_FAMILY(AF_NETLINK, t_pid)),
	       (sxdp_shared_umem_fd, IN_FAMILY(AF_XDP, t_fd)));

static void show_given_address(struct decoder *d, uint64_t addr)
{
	put_sockaddr_at(d, addr, d->regs->args[d->type->target->length.arg]);
}

static void show_filled_address(struct decoder *d, uint64_t addr)
{
	int size;

	put_sockaddr_at(d, addr, socklen_filled(d, d->type->target->length.arg, &size) ? size : 0);
}

/* The address is in register `n`, and its length or a pointer to that in the next. */
#define ADDRESS(length) OPAQUE_BYTES(length, SOCKADDR_MAX, .target = &t_address_ids)
#define ADDRESS_TYPES(n)                                                                         \
	static const struct type t_address_in_##n =                                              \
		IN(ADDRESS(ARG32((n) + 1)), .show = show_given_address);                         \
	static const struct type t_address_out_##n =                                             \
		SWITCH(ARG(n),                                                                   \
		       PARAMS((addr, OUT(ADDRESS(DEREF((n) + 1)), .show = show_filled_address)), \
			      (addrlen, t_socklen)),                                             \
		       (0, PARAMS((addr, t_addr), (addrlen, t_addr))))

ADDRESS_TYPES(1);
ADDRESS_TYPES(4);

static void show_sent(struct decoder *d, uint64_t addr)
{
	put_payload_at(d, addr, d->regs->args[2]);
}

/* With MSG_TRUNC the result is the length of the datagram, not of what was copied. */
static void show_received(struct decoder *d, uint64_t addr)
{
	const struct sys_regs *regs = d->regs;
	/* An io_uring operation can leave both buffer and length to the kernel. */
	bool fills = regs->operation && !regs->args[2] && !(regs->args[3] & MSG_TRUNC);

	if (d->error)
		put_addr(d, addr);
	else
		put_payload_at(d, addr,
			       MIN((uint64_t)regs->ret, fills ? UINT64_MAX : regs->args[2]));
}

static const struct type t_port_id = STRUCT(struct uapi_nlmsghdr, (nlmsg_pid, t_pid));
static const struct type t_sent =
	IN(BYTES(ARG(2), .flags = TYPE_SOCKET_DATA, .target = &t_port_id), .show = show_sent);
static const struct type t_received =
	OUT(BYTES(RET(), .flags = TYPE_SOCKET_DATA, .target = &t_port_id), .show = show_received);

SYSCALL(socket, CLASS_NETWORK, r_fd, (domain, t_family), (type, t_type), (protocol, t_protocol));
SYSCALL(socketpair, CLASS_NETWORK, r_int, (domain, t_family), (type, t_type), (protocol, t_ulong),
	(sv, OUT(ARRAY(t_fd, CONST(2), .flags = TYPE_WHOLE))));
SYSCALL(bind, CLASS_NETWORK, r_int, (fd, t_fd), (addr, t_address_in_1), (addrlen, t_int));
SYSCALL(connect, CLASS_NETWORK, r_int, (fd, t_fd), (addr, t_address_in_1), (addrlen, t_int));
SYSCALL(listen, CLASS_NETWORK, r_int, (fd, t_fd), (backlog, t_int));
SYSCALL(accept, CLASS_NETWORK, r_fd, (fd, t_fd), (addr, t_address_out_1));
SYSCALL(accept4, CLASS_NETWORK, r_fd, (fd, t_fd), (addr, t_address_out_1),
	(flags, FLAGS(socket_flags), AT(3)));
SYSCALL(getsockname, CLASS_NETWORK, r_int, (fd, t_fd), (addr, t_address_out_1));
SYSCALL(getpeername, CLASS_NETWORK, r_int, (fd, t_fd), (addr, t_address_out_1));
SYSCALL(shutdown, CLASS_NETWORK, r_int, (fd, t_fd), (how, ENUM(shutdown_modes)));
SYSCALL(send, CLASS_NETWORK | CALL_WRITES, r_int, (fd, t_fd), (buf, t_sent), (len, t_ulong),
	(flags, t_msg_flags));
SYSCALL(sendto, CLASS_NETWORK | CALL_WRITES, r_int, (fd, t_fd), (buf, t_sent), (len, t_ulong),
	(flags, t_msg_flags), (addr, t_address_in_4), (addrlen, t_int));
SYSCALL(recv, CLASS_NETWORK | CALL_READS, r_int, (fd, t_fd), (buf, t_received), (len, t_ulong),
	(flags, t_msg_flags));
SYSCALL(recvfrom, CLASS_NETWORK | CALL_READS, r_int, (fd, t_fd), (buf, t_received), (len, t_ulong),
	(flags, t_msg_flags), (addr, t_address_out_4));
