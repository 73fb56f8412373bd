/* NETLINK_SOCK_DIAG: the questions that ss(8) asks about sockets, and their answers. */
#include "cmd/syscalls/table/net/socket.h"
#include "cmd/syscalls/table/netlink/netlink.h"
#include "cmd/syscalls/table/uapi/netlink.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/netlink_diag.h>
#include <linux/packet_diag.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

#define TCP_NEW_SYN_RECV 12

static const struct names states =
	NAMES("TCP_???", N(TCP_ESTABLISHED), N(TCP_SYN_SENT), N(TCP_SYN_RECV), N(TCP_FIN_WAIT1),
	      N(TCP_FIN_WAIT2), N(TCP_TIME_WAIT), N(TCP_CLOSE), N(TCP_CLOSE_WAIT), N(TCP_LAST_ACK),
	      N(TCP_LISTEN), N(TCP_CLOSING), N(TCP_NEW_SYN_RECV));
static const struct names state_bits =
	NAMES("1<<TCP_???", BIT(TCP_ESTABLISHED), BIT(TCP_SYN_SENT), BIT(TCP_SYN_RECV),
	      BIT(TCP_FIN_WAIT1), BIT(TCP_FIN_WAIT2), BIT(TCP_TIME_WAIT), BIT(TCP_CLOSE),
	      BIT(TCP_CLOSE_WAIT), BIT(TCP_LAST_ACK), BIT(TCP_LISTEN), BIT(TCP_CLOSING),
	      BIT(TCP_NEW_SYN_RECV));
static const struct names memory_counters = DECIMAL_NAMES(
	"SK_MEMINFO_???", N(SK_MEMINFO_RMEM_ALLOC), N(SK_MEMINFO_RCVBUF), N(SK_MEMINFO_WMEM_ALLOC),
	N(SK_MEMINFO_SNDBUF), N(SK_MEMINFO_FWD_ALLOC), N(SK_MEMINFO_WMEM_QUEUED),
	N(SK_MEMINFO_OPTMEM), N(SK_MEMINFO_BACKLOG), N(SK_MEMINFO_DROPS));

static const struct type t_cookie = ARRAY(t_uint, CONST(2), .flags = TYPE_WHOLE);
static const struct type t_memory = ELEMENTS(t_uint, &memory_counters);

/* Unix */

static const struct names unix_show =
	NAMES("UDIAG_SHOW_???", N(UDIAG_SHOW_NAME), N(UDIAG_SHOW_VFS), N(UDIAG_SHOW_PEER),
	      N(UDIAG_SHOW_ICONS), N(UDIAG_SHOW_RQLEN), N(UDIAG_SHOW_MEMINFO), N(UDIAG_SHOW_UID));

static const struct type t_vfs =
	STRUCT(struct uapi_unix_diag_vfs, (udiag_vfs_dev, t_dev), (udiag_vfs_ino, t_uint));
static const struct type t_queues =
	STRUCT(struct uapi_unix_diag_rqlen, (udiag_rqueue, t_uint), (udiag_wqueue, t_uint));

static const struct attrs unix_attrs =
	ATTRS("UNIX_DIAG_???", TYPED(UNIX_DIAG_NAME, t_nl_string), TYPED(UNIX_DIAG_VFS, t_vfs),
	      TYPED(UNIX_DIAG_PEER, t_uint), TYPED(UNIX_DIAG_ICONS, ELEMENTS(t_uint, NULL)),
	      TYPED(UNIX_DIAG_RQLEN, t_queues), TYPED(UNIX_DIAG_MEMINFO, t_memory),
	      TYPED(UNIX_DIAG_SHUTDOWN, t_u8), TYPED(UNIX_DIAG_UID, t_uid));

static const struct message unix_request = { &STRUCT(
	struct uapi_unix_diag_req, (sdiag_family, t_family), (sdiag_protocol, t_uint),
	(udiag_states, FLAGS(state_bits)), (udiag_ino, t_uint), (udiag_show, FLAGS(unix_show)),
	(udiag_cookie, t_cookie)) };
static const struct message unix_reply = {
	&STRUCT(struct uapi_unix_diag_msg, (udiag_family, t_family), (udiag_type, t_socket_type),
		(udiag_state, ENUM(states)), (udiag_ino, t_uint), (udiag_cookie, t_cookie)),
	&unix_attrs,
};

/* IPv4 and IPv6 */

static void show_socket_id(struct decoder *d, const void *data, size_t size)
{
	uint8_t outer = *(const uint8_t *)d->parent, family = outer == AF_SMC ? AF_INET : outer;
	struct uapi_inet_diag_sockid id;

	memcpy(&id, data, sizeof(id));
	put_open(d, GROUP_STRUCT);
	put_port(member(d, "idiag_sport"), &id.idiag_sport);
	put_port(member(d, "idiag_dport"), &id.idiag_dport);
	put_ip_or_bytes(d, "idiag_src", family, id.idiag_src, sizeof(id.idiag_src));
	put_ip_or_bytes(d, "idiag_dst", family, id.idiag_dst, sizeof(id.idiag_dst));
	put_ifindex(member(d, "idiag_if"), id.idiag_if);
	put_data(member(d, "idiag_cookie"), &t_cookie, id.idiag_cookie, sizeof(id.idiag_cookie));
	put_close(d);
}

static const struct names extensions = NAMES(
	"1<<(INET_DIAG_\?\?\?-1)", EXTENSION(INET_DIAG_MEMINFO), EXTENSION(INET_DIAG_INFO),
	EXTENSION(INET_DIAG_VEGASINFO), EXTENSION(INET_DIAG_CONG), EXTENSION(INET_DIAG_TOS),
	EXTENSION(INET_DIAG_TCLASS), EXTENSION(INET_DIAG_SKMEMINFO), EXTENSION(INET_DIAG_SHUTDOWN));
static const struct names shutdowns =
	NAMES("???_SHUTDOWN", V(RCV_SHUTDOWN, 1), V(SEND_SHUTDOWN, 2));

static void show_socket_options(struct decoder *d, const void *data, size_t size)
{
	static const char *const bits[] = {
		"recverr",	   "is_icsk",	   "freebind",
		"hdrincl",	   "mc_loop",	   "transparent",
		"mc_all",	   "nodefrag",	   "bind_address_no_port",
		"recverr_rfc4884", "defer_connect"
	};
	uint16_t set = load_uint(data, sizeof(set));

	put_open(d, GROUP_STRUCT);
	for (size_t i = 0; i < ARRAY_SIZE(bits); i++)
		if (set >> i & 1 || decode_full(d))
			put_uint(member(d, bits[i]), set >> i & 1);
	if (set >> ARRAY_SIZE(bits)) {
		put_hex(member(d, "unused"), set >> ARRAY_SIZE(bits));
		put_comment(d, "bits 3..8");
	}
	put_close(d);
}

const struct type t_socket_id = HELD(show_socket_id);
const struct type t_shutdown = FLAGS8(shutdowns);
static const struct type t_storage = BYTES(CONST(SOCKADDR_MAX), .show_data = put_sockaddr);
static const struct type t_inet_memory =
	STRUCT(struct uapi_inet_diag_meminfo, (idiag_rmem, t_uint), (idiag_wmem, t_uint),
	       (idiag_fmem, t_uint), (idiag_tmem, t_uint));
static const struct type t_vegas =
	STRUCT(struct uapi_tcpvegas_info, (tcpv_enabled, t_uint), (tcpv_rttcnt, t_uint),
	       (tcpv_rtt, t_uint), (tcpv_minrtt, t_uint));
static const struct type t_dctcp =
	STRUCT(struct uapi_tcp_dctcp_info, (dctcp_enabled, t_uint), (dctcp_ce_state, t_uint),
	       (dctcp_alpha, t_uint), (dctcp_ab_ecn, t_uint), (dctcp_ab_tot, t_uint));
static const struct type t_bbr =
	STRUCT(struct uapi_tcp_bbr_info, (bbr_bw_lo, t_hex), (bbr_bw_hi, t_hex),
	       (bbr_min_rtt, t_uint), (bbr_pacing_gain, t_uint), (bbr_cwnd_gain, t_uint));

/* <linux/tcp.h>, which has this, clashes with the header that has the states. */
struct md5_signature {
	uint8_t tcpm_family, tcpm_prefixlen;
	uint16_t tcpm_keylen;
	uint32_t tcpm_addr[4];
	uint8_t tcpm_key[80];
};

static void show_signature(struct decoder *d, const void *data, size_t size)
{
	struct md5_signature key;

	memcpy(&key, data, sizeof(key));
	put_open(d, GROUP_STRUCT);
	put_value(member(d, "tcpm_family"), &t_family, key.tcpm_family);
	put_uint(member(d, "tcpm_prefixlen"), key.tcpm_prefixlen);
	put_uint(member(d, "tcpm_keylen"), key.tcpm_keylen);
	put_ip_or_bytes(d, "tcpm_addr", key.tcpm_family, key.tcpm_addr, sizeof(key.tcpm_addr));
	put_quoted(member(d, "tcpm_key"), key.tcpm_key, MIN(key.tcpm_keylen, sizeof(key.tcpm_key)),
		   QUOTE_HEX);
	put_close(d);
}

static const struct type t_signature = OPAQUE(struct md5_signature, show_signature);

static void put_host(struct netlink *nl, const char *data, size_t size)
{
	struct uapi_inet_diag_hostcond host;
	struct decoder *d = nl->d;

	if (!netlink_has(nl, data, sizeof(host)))
		return;
	memcpy(&host, data, sizeof(host));
	data += sizeof(host);
	size -= sizeof(host);
	put_open(d, GROUP_STRUCT);
	put_value(member(d, "family"), &t_family, host.family);
	put_uint(member(d, "prefix_len"), host.prefix_len);
	put_uint(member(d, "port"), (uint32_t)host.port);
	if (data + MIN(size, host.family == AF_INET ? 4U : 16U) > nl->buffer->unread) {
		member(d, "addr");
		netlink_has(nl, data, size);
	} else if (size) {
		put_ip_or_bytes(d, "addr", host.family, data, size);
	}
	put_close(d);
}

static const struct names tests =
	NAMES("INET_DIAG_BC_???", N(INET_DIAG_BC_NOP), N(INET_DIAG_BC_JMP), N(INET_DIAG_BC_S_GE),
	      N(INET_DIAG_BC_S_LE), N(INET_DIAG_BC_D_GE), N(INET_DIAG_BC_D_LE),
	      N(INET_DIAG_BC_AUTO), N(INET_DIAG_BC_S_COND), N(INET_DIAG_BC_D_COND),
	      N(INET_DIAG_BC_DEV_COND), N(INET_DIAG_BC_MARK_COND), N(INET_DIAG_BC_S_EQ),
	      N(INET_DIAG_BC_D_EQ), N(INET_DIAG_BC_CGROUP_COND));

static const struct type t_test =
	STRUCT(struct uapi_inet_diag_bc_op, (code, ENUM(tests)), (yes, t_uint), (no, t_uint));
static const struct type *const operands[] = {
	[INET_DIAG_BC_S_GE... INET_DIAG_BC_D_LE] = &t_test,

	[INET_DIAG_BC_DEV_COND] = &t_ifindex,
	[INET_DIAG_BC_MARK_COND] =
		&STRUCT(struct uapi_inet_diag_markcond, (mark, t_uint), (mask, t_uint)),
};

/* A filter's first test. What follows an unknown one is bytes. */
static bool put_filter(struct netlink *nl, const void *data, size_t size)
{
	size_t header = sizeof(struct uapi_inet_diag_bc_op);
	uint8_t code = *(const uint8_t *)data;

	if (size < header)
		return false;
	if (!netlink_has(nl, data, header))
		return true;
	put_data(nl->d, &t_test, data, header);
	if (size > header) {
		member(nl->d, "operand");
		if ((code == INET_DIAG_BC_S_COND || code == INET_DIAG_BC_D_COND) &&
		    size - header >= sizeof(struct uapi_inet_diag_hostcond))
			put_host(nl, (const char *)data + header, size - header);
		else
			netlink_put_value(nl, code < ARRAY_SIZE(operands) ? operands[code] : NULL,
					  (const char *)data + header, size - header);
	}
	return true;
}

static const struct attrs inet_request_attrs =
	ATTRS("INET_DIAG_REQ_???", UNTYPED(INET_DIAG_REQ_NONE),
	      SHOWN(INET_DIAG_REQ_BYTECODE, put_filter), UNTYPED(INET_DIAG_REQ_SK_BPF_STORAGES),
	      SHOWN(INET_DIAG_REQ_PROTOCOL, netlink_put_ip_protocol));
static const struct attrs storage_attrs =
	ATTRS("SK_DIAG_BPF_STORAGE_???", UNTYPED(SK_DIAG_BPF_STORAGE_NONE),
	      UNTYPED(SK_DIAG_BPF_STORAGE_PAD), TYPED(SK_DIAG_BPF_STORAGE_MAP_ID, t_uint),
	      UNTYPED(SK_DIAG_BPF_STORAGE_MAP_VALUE));
static const struct attrs storages_attrs =
	ATTRS("SK_DIAG_BPF_STORAGE_???", UNTYPED(SK_DIAG_BPF_STORAGE_REP_NONE),
	      NESTED(SK_DIAG_BPF_STORAGE, storage_attrs));
static const struct attrs inet_attrs = ATTRS(
	"INET_DIAG_???", UNTYPED(INET_DIAG_NONE), TYPED(INET_DIAG_MEMINFO, t_inet_memory),
	UNTYPED(INET_DIAG_INFO), TYPED(INET_DIAG_VEGASINFO, t_vegas),
	TYPED(INET_DIAG_CONG, t_nl_string), TYPED(INET_DIAG_TOS, t_u8),
	TYPED(INET_DIAG_TCLASS, t_u8), TYPED(INET_DIAG_SKMEMINFO, t_memory),
	TYPED(INET_DIAG_SHUTDOWN, FLAGS8(shutdowns, .flags = TYPE_UNOFFICIAL)),
	TYPED(INET_DIAG_DCTCPINFO, t_dctcp), SHOWN(INET_DIAG_PROTOCOL, netlink_put_ip_protocol),
	TYPED(INET_DIAG_SKV6ONLY, t_u8), TYPED(INET_DIAG_LOCALS, ELEMENTS(t_storage, NULL)),
	TYPED(INET_DIAG_PEERS, ELEMENTS(t_storage, NULL)), UNTYPED(INET_DIAG_PAD),
	TYPED(INET_DIAG_MARK, t_uint), TYPED(INET_DIAG_BBRINFO, t_bbr),
	TYPED(INET_DIAG_CLASS_ID, t_uint), TYPED(INET_DIAG_MD5SIG, ELEMENTS(t_signature, NULL)),
	NESTED(INET_DIAG_ULP_INFO, netlink_ulp_attrs),
	NESTED(INET_DIAG_SK_BPF_STORAGES, storages_attrs), TYPED(INET_DIAG_CGROUP_ID, t_u64),
	TYPED(INET_DIAG_SOCKOPT, HELD(show_socket_options, .min_size = 2)));

static const struct message old_inet_request = {
	&STRUCT(struct uapi_inet_diag_req, (idiag_family, t_family), (idiag_src_len, t_uint),
		(idiag_dst_len, t_uint), (idiag_ext, FLAGS(extensions)), (id, t_socket_id),
		(idiag_states, FLAGS(state_bits)), (idiag_dbs, t_uint)),
	&inet_request_attrs,
};
static const struct message inet_request = {
	&STRUCT(struct uapi_inet_diag_req_v2, (sdiag_family, t_family),
		(sdiag_protocol, t_ip_protocol), (idiag_ext, FLAGS(extensions)),
		(idiag_states, FLAGS(state_bits)), (id, t_socket_id)),
	&inet_request_attrs,
};
static const struct message inet_reply = {
	&STRUCT(struct uapi_inet_diag_msg, (idiag_family, t_family), (idiag_state, ENUM(states)),
		(idiag_timer, t_uint), (idiag_retrans, t_uint), (id, t_socket_id),
		(idiag_expires, t_uint), (idiag_rqueue, t_uint), (idiag_wqueue, t_uint),
		(idiag_uid, t_uint), (idiag_inode, t_uint)),
	&inet_attrs,
};

/* Netlink */

static void show_groups(struct decoder *d, uint64_t groups)
{
	put_mask(d, groups, 2 * decode_word(d));
}

static void show_wanted_protocol(struct decoder *d, uint64_t protocol)
{
	if (protocol == NDIAG_PROTO_ALL)
		put_name(d, "NDIAG_PROTO_ALL", protocol);
	else
		put_enum(d, &netlink_protocols, protocol);
}

static const struct names netlink_show =
	NAMES("NDIAG_SHOW_???", N(NDIAG_SHOW_MEMINFO), N(NDIAG_SHOW_GROUPS), N(NDIAG_SHOW_RING_CFG),
	      N(NDIAG_SHOW_FLAGS));
static const struct names netlink_flags =
	NAMES("NDIAG_FLAG_???", N(NDIAG_FLAG_CB_RUNNING), N(NDIAG_FLAG_PKTINFO),
	      N(NDIAG_FLAG_BROADCAST_ERROR), N(NDIAG_FLAG_NO_ENOBUFS),
	      N(NDIAG_FLAG_LISTEN_ALL_NSID), N(NDIAG_FLAG_CAP_ACK));
static const struct names netlink_states =
	NAMES("NETLINK_???", N(NETLINK_UNCONNECTED), N(NETLINK_CONNECTED), N(TCP_CLOSE));

static const struct type t_netlink_ring =
	STRUCT(struct uapi_netlink_diag_ring, (ndr_block_size, t_uint), (ndr_block_nr, t_uint),
	       (ndr_frame_size, t_uint), (ndr_frame_nr, t_uint));

static const struct attrs netlink_attrs = ATTRS(
	"NETLINK_DIAG_???", TYPED(NETLINK_DIAG_MEMINFO, t_memory),
	TYPED(NETLINK_DIAG_GROUPS, ELEMENTS(CUSTOM_LONG(show_groups), NULL)),
	TYPED(NETLINK_DIAG_RX_RING, t_netlink_ring), TYPED(NETLINK_DIAG_TX_RING, t_netlink_ring),
	TYPED(NETLINK_DIAG_FLAGS, FLAGS(netlink_flags)));

static const struct message netlink_request = { &STRUCT(
	struct uapi_netlink_diag_req, (sdiag_family, t_family),
	(sdiag_protocol, CUSTOM(8, show_wanted_protocol)), (ndiag_ino, t_uint),
	(ndiag_show, FLAGS(netlink_show)), (ndiag_cookie, t_cookie)) };
static const struct message netlink_reply = {
	&STRUCT(struct uapi_netlink_diag_msg, (ndiag_family, t_family), (ndiag_type, t_socket_type),
		(ndiag_protocol, t_netlink_protocol), (ndiag_state, ENUM(netlink_states)),
		(ndiag_portid, t_uint), (ndiag_dst_portid, t_uint), (ndiag_dst_group, t_uint),
		(ndiag_ino, t_uint), (ndiag_cookie, t_cookie)),
	&netlink_attrs,
};

/* Packet */

static const struct names packet_show = NAMES(
	"PACKET_SHOW_???", N(PACKET_SHOW_INFO), N(PACKET_SHOW_MCLIST), N(PACKET_SHOW_RING_CFG),
	N(PACKET_SHOW_FANOUT), N(PACKET_SHOW_MEMINFO), N(PACKET_SHOW_FILTER));
static const struct names packet_flags = NAMES("PDI_???", N(PDI_RUNNING), N(PDI_AUXDATA),
					       N(PDI_ORIGDEV), N(PDI_VNETHDR), N(PDI_LOSS));
static const struct names packet_versions =
	NAMES("TPACKET_???", V(TPACKET_V1, 0), V(TPACKET_V2, 1), V(TPACKET_V3, 2));

static const struct type t_packet_info =
	STRUCT(struct uapi_packet_diag_info, (pdi_index, t_ifindex),
	       (pdi_version, ENUM(packet_versions)), (pdi_reserve, t_uint),
	       (pdi_copy_thresh, t_uint), (pdi_tstamp, t_uint), (pdi_flags, FLAGS(packet_flags)));
static const struct type t_membership =
	STRUCT(struct uapi_packet_diag_mclist, (pdmc_index, t_ifindex), (pdmc_count, t_uint),
	       (pdmc_type, t_uint), (pdmc_alen, t_uint),
	       (pdmc_addr, BYTES(SIBLING(struct uapi_packet_diag_mclist, pdmc_alen),
				 .flags = TYPE_HEX | TYPE_WHOLE)));
static const struct type t_packet_ring =
	STRUCT(struct uapi_packet_diag_ring, (pdr_block_size, t_uint), (pdr_block_nr, t_uint),
	       (pdr_frame_size, t_uint), (pdr_frame_nr, t_uint), (pdr_retire_tmo, t_uint),
	       (pdr_sizeof_priv, t_uint), (pdr_features, t_uint));

static const struct attrs packet_attrs =
	ATTRS("PACKET_DIAG_???", TYPED(PACKET_DIAG_INFO, t_packet_info),
	      TYPED(PACKET_DIAG_MCLIST, ELEMENTS(t_membership, NULL)),
	      TYPED(PACKET_DIAG_RX_RING, t_packet_ring), TYPED(PACKET_DIAG_TX_RING, t_packet_ring),
	      TYPED(PACKET_DIAG_FANOUT, t_uint), TYPED(PACKET_DIAG_UID, t_uid),
	      TYPED(PACKET_DIAG_MEMINFO, t_memory),
	      TYPED(PACKET_DIAG_FILTER, ELEMENTS(t_socket_instruction, NULL)));

static const struct message packet_request = { &STRUCT(
	struct uapi_packet_diag_req, (sdiag_family, t_family), (sdiag_protocol, t_hex),
	(pdiag_ino, t_uint), (pdiag_show, FLAGS(packet_show)), (pdiag_cookie, t_cookie)) };
static const struct message packet_reply = {
	&STRUCT(struct uapi_packet_diag_msg, (pdiag_family, t_family), (pdiag_type, t_socket_type),
		(pdiag_num, ENUM(ethertypes)), (pdiag_ino, t_uint), (pdiag_cookie, t_cookie)),
	&packet_attrs,
};

const struct message *netlink_diag_message(const struct netlink *nl)
{
	bool request = nl->flags & NLM_F_REQUEST;

	switch (nl->family) {
	case AF_UNIX:
		return request ? &unix_request : &unix_reply;
	case AF_INET:
	case AF_INET6:
		if (request && (nl->type == TCPDIAG_GETSOCK || nl->type == DCCPDIAG_GETSOCK))
			return &old_inet_request;
		return request ? &inet_request : &inet_reply;
	case AF_SMC:
		return request ? &netlink_smc_request : &netlink_smc_reply;
	case AF_NETLINK:
		return request ? &netlink_request : &netlink_reply;
	case AF_PACKET:
		return request ? &packet_request : &packet_reply;
	default:
		return NULL;
	}
}
