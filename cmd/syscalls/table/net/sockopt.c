/* getsockopt and setsockopt: the values of options. */
#include "cmd/syscalls/table/net/socket.h"
#include "cmd/syscalls/table/uapi/socket.h"

#include <sys/socket.h>

#include <linux/filter.h>
#include <linux/icmp.h>
#include <linux/if_packet.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/netlink.h>

/* No option that is shown as more than a string is longer. */
#define VALUE_MAX 4096

static const struct type t_linger = STRUCT(struct uapi_linger, (l_onoff, t_int), (l_linger, t_int));
static const struct type t_mreq =
	STRUCT(struct uapi_ip_mreq, (imr_multiaddr, t_ipv4), (imr_interface, t_ipv4));

static void show_mreq6(struct decoder *d, const void *data, size_t size)
{
	put_open(d, GROUP_STRUCT);
	put_ip(d, "ipv6mr_multiaddr", AF_INET6, data, size);
	put_ifindex(member(d, "ipv6mr_interface"), load_uint((const char *)data + 16, 4));
	put_close(d);
}

static const struct type t_mreq6 =
	BYTES(CONST(sizeof(struct uapi_ipv6_mreq)), .show_data = show_mreq6);

struct group_req_64 {
	uint32_t gr_interface;
	uint64_t gr_group[SOCKADDR_MAX / 8];
};

struct group_req_32 {
	uint32_t gr_interface;
	uint32_t gr_group[SOCKADDR_MAX / 4];
};

static const struct type t_group_req =
	ABI_STRUCT(group_req, (gr_interface, t_ifindex), (gr_group, t_sockaddr));

static void show_member_address(struct decoder *d, const void *data, size_t size)
{
	const char *mreq = d->parent;

	put_hwaddr(d, data,
		   MIN(size, load_uint(mreq + offsetof(struct uapi_packet_mreq, mr_alen), 2)));
}

static const struct names membership_types =
	NAMES("PACKET_MR_???", N(PACKET_MR_MULTICAST), N(PACKET_MR_PROMISC), N(PACKET_MR_ALLMULTI),
	      N(PACKET_MR_UNICAST));

static const struct type t_packet_mreq =
	STRUCT(struct uapi_packet_mreq, (mr_ifindex, t_ifindex), (mr_type, ENUM(membership_types)),
	       (mr_alen, t_uint), (mr_address, HELD(show_member_address)));
static const struct type t_ring =
	STRUCT(struct uapi_tpacket_req, (tp_block_size, t_uint), (tp_block_nr, t_uint),
	       (tp_frame_size, t_uint), (tp_frame_nr, t_uint));
static const struct type t_packet_stats = STRUCT(struct uapi_tpacket_stats_v3, (tp_packets, t_uint),
						 (tp_drops, t_uint), (tp_freeze_q_cnt, t_uint));

static const struct names icmp_types =
	NAMES("ICMP_???", N(ICMP_ECHOREPLY), N(ICMP_DEST_UNREACH), N(ICMP_SOURCE_QUENCH),
	      N(ICMP_REDIRECT), N(ICMP_ECHO), N(ICMP_TIME_EXCEEDED), N(ICMP_PARAMETERPROB),
	      N(ICMP_TIMESTAMP), N(ICMP_TIMESTAMPREPLY), N(ICMP_INFO_REQUEST), N(ICMP_INFO_REPLY),
	      N(ICMP_ADDRESS), N(ICMP_ADDRESSREPLY));

static void show_icmp_filter(struct decoder *d, const void *data, size_t size)
{
	uint32_t blocked = UINT32_MAX;

	memcpy(&blocked, data, MIN(size, sizeof(blocked)));
	if (__builtin_popcount(blocked) > 16 && !d->json) {
		put_raw(d, "~");
		blocked = ~blocked;
	}
	put_open(d, GROUP_SET);
	for (unsigned int type = 0; type < 32; type++)
		if (blocked >> type & 1)
			put_enum(d, &icmp_types, type);
	put_close(d);
}

static const struct type t_icmp_filter = HELD(show_icmp_filter, .max = sizeof(uint32_t));

static const struct names rehash_modes =
	DECIMAL_NAMES("SOCK_TXREHASH_???", N(SOCK_TXREHASH_DISABLED), N(SOCK_TXREHASH_ENABLED),
		      N(SOCK_TXREHASH_DEFAULT));

static const struct type t_rehash = ENUM(rehash_modes, .format = FORMAT_SIGNED);

enum use {
	GET = 1,
	SET = 2,
	BOTH = GET | SET
};

/* Which lengths a value may have and still be shown by its type. */
enum fit {
	AT_LEAST,
	EXACTLY,
	ANY_PART, /* a shorter structure shows the members that it has */
};

static const struct option {
	uint32_t level, name;
	enum use use;
	const struct type *type;
	enum fit fit;
} options[] = {
	{ SOL_SOCKET, SO_ERROR, GET, &CUSTOM(32, put_errno), ANY_PART },
	{ SOL_SOCKET, SO_LINGER, GET, &t_linger, ANY_PART },
	{ SOL_SOCKET, SO_LINGER, SET, &t_linger },
	{ SOL_SOCKET, SO_PEERCRED, GET, &t_ucred, ANY_PART },
	{ SOL_SOCKET, SO_ATTACH_FILTER, SET, &t_sock_fprog, EXACTLY },
	{ SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, SET, &t_sock_fprog, EXACTLY },
	{ SOL_SOCKET, SO_TXREHASH, GET, &t_rehash, ANY_PART },
	{ SOL_SOCKET, SO_TXREHASH, SET, &t_rehash },
	{ IPPROTO_IP, IP_ADD_MEMBERSHIP, SET, &t_mreq },
	{ IPPROTO_IP, IP_DROP_MEMBERSHIP, SET, &t_mreq },
	{ IPPROTO_IP, MCAST_JOIN_GROUP, SET, &t_group_req },
	{ IPPROTO_IP, MCAST_LEAVE_GROUP, SET, &t_group_req },
	{ IPPROTO_IPV6, IPV6_ADD_MEMBERSHIP, SET, &t_mreq6 },
	{ IPPROTO_IPV6, IPV6_DROP_MEMBERSHIP, SET, &t_mreq6 },
	{ IPPROTO_IPV6, IPV6_JOIN_ANYCAST, SET, &t_mreq6 },
	{ IPPROTO_IPV6, IPV6_LEAVE_ANYCAST, SET, &t_mreq6 },
	{ IPPROTO_IPV6, MCAST_JOIN_GROUP, SET, &t_group_req },
	{ IPPROTO_IPV6, MCAST_LEAVE_GROUP, SET, &t_group_req },
	{ SOL_RAW, ICMP_FILTER, BOTH, &t_icmp_filter, ANY_PART },
	{ SOL_PACKET, PACKET_ADD_MEMBERSHIP, SET, &t_packet_mreq, EXACTLY },
	{ SOL_PACKET, PACKET_DROP_MEMBERSHIP, SET, &t_packet_mreq, EXACTLY },
	{ SOL_PACKET, PACKET_RX_RING, SET, &t_ring, EXACTLY },
	{ SOL_PACKET, PACKET_TX_RING, SET, &t_ring, EXACTLY },
	{ SOL_PACKET, PACKET_STATISTICS, GET, &t_packet_stats, ANY_PART },
	{ SOL_NETLINK, NETLINK_LIST_MEMBERSHIPS, GET, &ELEMENTS(t_uint, NULL), ANY_PART },
};

/* A structure that the kernel cut short: a member that is only partly there is shown as bytes. */
static void put_part(struct decoder *d, const struct type *type, const char *data, size_t size)
{
	enum abi abi = d->regs->abi;

	put_open(d, GROUP_STRUCT);
	put_fields(d, type, data, size);
	for (const struct field *field = type->fields; field->name; field++)
		if (field->offset[abi] < size && size < field->offset[abi] + field->size[abi])
			put_quoted(member(d, field->name), data + field->offset[abi],
				   size - field->offset[abi], QUOTE_HEX);
	put_close(d);
}

static void put_typed(struct decoder *d, const struct option *option, uint64_t addr, int length)
{
	const struct type *type = option->type;
	int size = type_size(type, d->regs->abi);
	char value[VALUE_MAX];

	if (length <= 0 || (option->fit == EXACTLY && length != size) ||
	    (option->fit == AT_LEAST && length < size)) {
		put_addr(d, addr);
		return;
	}
	length = MIN(length, size ?: (int)type->max ?: VALUE_MAX);
	if (!decode_fetch(d, addr, value, length))
		return;
	if (length < size && type_is_value(type)) {
		put_quoted(d, value, length, QUOTE_HEX);
	} else if (length < size) {
		put_part(d, type, value, length);
	} else if (type_is_value(type)) {
		put_open(d, GROUP_REF);
		put_data(d, type, value, length);
		put_close(d);
	} else {
		put_data(d, type, value, length);
	}
}

/* The options of SOL_SOCKET that are not a plain int. */
static bool is_compound(uint32_t name)
{
	switch (name) {
	case 0:
	case SO_TYPE ... SO_ERROR:
	case SO_PROTOCOL ... SO_DOMAIN:
	case SO_RCVTIMEO_OLD ... SO_PEERNAME:
	case SO_PEERSEC:
	case SO_MAX_PACING_RATE ... SO_BPF_EXTENSIONS:
	case SO_ATTACH_BPF ... SO_ATTACH_REUSEPORT_EBPF:
	case SCM_TIMESTAMPING_OPT_STATS ... SO_MEMINFO:
	case SO_COOKIE ... SO_PEERGROUPS:
	case SO_TXTIME ... SO_BINDTOIFINDEX:
	case SO_RCVTIMEO_NEW ... SO_SNDTIMEO_NEW:
	case SO_NETNS_COOKIE ... SO_BUF_LOCK:
	case SO_PEERCRED:
		return name != SO_DETACH_FILTER;
	default:
		return name > SO_RCVMARK;
	}
}

static void put_option_value(struct decoder *d, enum use use, uint64_t addr, int length)
{
	static const struct option numbers[] = { { .type = &t_int },
						 { .type = &t_int, .fit = ANY_PART } };
	uint32_t level = d->regs->args[1], name = d->regs->args[2];

	if (!addr || decode_terse(d)) {
		put_addr(d, addr);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (options[i].level == level && options[i].name == name && options[i].use & use) {
			put_typed(d, &options[i], addr, length);
			return;
		}
	}
	if (length == sizeof(int) || level == SOL_NETLINK ||
	    (level == SOL_SOCKET && !is_compound(name)))
		put_typed(d, &numbers[use == GET], addr, length);
	else
		put_buffer_at(d, addr, length, 0);
}

static void show_set(struct decoder *d, uint64_t addr)
{
	put_option_value(d, SET, addr, d->regs->args[4]);
}

static void show_got(struct decoder *d, uint64_t addr)
{
	int length;

	if (socklen_filled(d, 4, &length) && length > 0)
		put_option_value(d, GET, addr, length);
	else
		put_addr(d, addr);
}

/* Its length counts instructions, not bytes. */
static void show_got_filter(struct decoder *d, uint64_t addr)
{
	int count;

	if (socklen_filled(d, 4, &count) && count > 0)
		put_filter_at(d, addr, count);
	else
		put_addr(d, addr);
}

static void show_name(struct decoder *d, uint64_t name)
{
	put_socket_option(d, d->regs->args[1], name, d->type->variant == GET);
}

static const struct type t_set = IN(OPAQUE_BYTES(ARG32(4), VALUE_MAX), .show = show_set);
static const struct type t_set_filter = IN(t_sock_fprog, .show = show_set);
static const struct type t_got = OUT(OPAQUE_BYTES(DEREF(4), VALUE_MAX), .show = show_got);
static const struct type t_got_peer =
	OUT(OPAQUE_BYTES(DEREF(4), VALUE_MAX, .target = &t_ucred), .show = show_got);
static const struct type t_got_filter =
	OUT(ARRAY(t_u64, DEREF(4)), .flags = TYPE_IF_VERBOSE, .show = show_got_filter);

SYSCALL(setsockopt, CLASS_NETWORK, r_int, (fd, t_fd), (level, ENUM(socket_levels)),
	(optname, CUSTOM(32, show_name, .variant = SET)),
	(optval, SWITCH(ARG32(1), t_set,
			(SOL_SOCKET, SWITCH(ARG32(2), t_set, (SO_ATTACH_FILTER, t_set_filter),
					    (SO_ATTACH_REUSEPORT_CBPF, t_set_filter))))),
	(optlen, t_int));
SYSCALL(getsockopt, CLASS_NETWORK, r_int, (fd, t_fd), (level, ENUM(socket_levels)),
	(optname, CUSTOM(32, show_name, .variant = GET)),
	(optval, SWITCH(ARG32(1), t_got,
			(SOL_SOCKET, SWITCH(ARG32(2), t_got, (SO_GET_FILTER, t_got_filter),
					    (SO_PEERCRED, t_got_peer))))),
	(optlen, t_socklen));
