/* RTM_NEWLINK and its like: network interfaces. */
#include "cmd/syscalls/table/netlink/netlink.h"
#include "cmd/syscalls/table/uapi/netlink.h"

#include <sys/socket.h>

#include <linux/if_link.h>
#include <linux/if_tun.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/rtnetlink.h>
#include <linux/snmp.h>

/* clang-format off */
#define COUNTERS \
	(rx_packets, t_u64), (tx_packets, t_u64), (rx_bytes, t_u64), (tx_bytes, t_u64), \
	(rx_errors, t_u64), (tx_errors, t_u64), (rx_dropped, t_u64), (tx_dropped, t_u64), \
	(multicast, t_u64), (collisions, t_u64), (rx_length_errors, t_u64), \
	(rx_over_errors, t_u64), (rx_crc_errors, t_u64), (rx_frame_errors, t_u64), \
	(rx_fifo_errors, t_u64), (rx_missed_errors, t_u64), (tx_aborted_errors, t_u64), \
	(tx_carrier_errors, t_u64), (tx_fifo_errors, t_u64), (tx_heartbeat_errors, t_u64), \
	(tx_window_errors, t_u64), (rx_compressed, t_u64), (tx_compressed, t_u64), \
	(rx_nohandler, t_u64)
/* clang-format on */

static const struct type t_stats =
	TYPE(FIELDS(struct uapi_rtnl_link_stats, COUNTERS),
	     .min_size = offsetof(struct uapi_rtnl_link_stats, rx_nohandler));
const struct type t_link_stats64 =
	TYPE(FIELDS(struct uapi_rtnl_link_stats64, COUNTERS, (rx_otherhost_dropped, t_u64)),
	     .min_size = offsetof(struct uapi_rtnl_link_stats64, rx_nohandler));

static const struct type t_map =
	TYPE(FIELDS(struct uapi_rtnl_link_ifmap, (mem_start, t_hex), (mem_end, t_hex),
		    (base_addr, t_hex), (irq, t_uint), (dma, t_uint), (port, t_uint)),
	     .min_size = offsetof(struct uapi_rtnl_link_ifmap, port) + 1);

static bool put_link_address(struct netlink *nl, const void *data, size_t size)
{
	const struct uapi_ifinfomsg *link = nl->header;

	if (size > HWADDR_MAX)
		return false;
	if (netlink_has(nl, data, size))
		put_device_address(nl->d, load_uint(&link->ifi_type, sizeof(link->ifi_type)), data,
				   size);
	return true;
}

/* Kinds of link */

static const struct names tun_types = NAMES("IFF_???", N(IFF_TUN), N(IFF_TAP));

static const struct attrs tun_attrs =
	ATTRS("IFLA_TUN_???", UNTYPED(IFLA_TUN_UNSPEC), TYPED(IFLA_TUN_OWNER, t_uid),
	      TYPED(IFLA_TUN_GROUP, t_uid), TYPED(IFLA_TUN_TYPE, ENUM8(tun_types)),
	      TYPED(IFLA_TUN_PI, t_u8), TYPED(IFLA_TUN_VNET_HDR, t_u8),
	      TYPED(IFLA_TUN_PERSIST, t_u8), TYPED(IFLA_TUN_MULTI_QUEUE, t_u8),
	      TYPED(IFLA_TUN_NUM_QUEUES, t_uint), TYPED(IFLA_TUN_NUM_DISABLED_QUEUES, t_uint));

static bool is_kind(const char *kind, const void *data, size_t size)
{
	return strnlen(data, size) < size && !strcmp(data, kind);
}

static bool put_kind(struct netlink *nl, const void *data, size_t size)
{
	nl->link_data = is_kind("bridge", data, size) ? &netlink_bridge_attrs :
			is_kind("tun", data, size)    ? &tun_attrs :
							NULL;
	netlink_put_value(nl, &t_nl_string, data, MIN(size, strnlen(data, size) + 1));
	return true;
}

static bool put_slave_kind(struct netlink *nl, const void *data, size_t size)
{
	nl->slave_data = is_kind("bridge", data, size) ? &netlink_bridge_port_attrs : NULL;
	netlink_put_value(nl, &t_nl_string, data, MIN(size, strnlen(data, size) + 1));
	return true;
}

static bool put_chosen(struct netlink *nl, const struct attrs *attrs, const void *data, size_t size)
{
	if (attrs)
		netlink_put_attrs(nl, attrs, data, size);
	return attrs;
}

static bool put_link_data(struct netlink *nl, const void *data, size_t size)
{
	return put_chosen(nl, nl->link_data, data, size);
}

static bool put_slave_data(struct netlink *nl, const void *data, size_t size)
{
	return put_chosen(nl, nl->slave_data, data, size);
}

static const struct attrs info_attrs = ATTRS(
	"IFLA_INFO_???", UNTYPED(IFLA_INFO_UNSPEC), SHOWN(IFLA_INFO_KIND, put_kind),
	SHOWN(IFLA_INFO_DATA, put_link_data), UNTYPED(IFLA_INFO_XSTATS),
	SHOWN(IFLA_INFO_SLAVE_KIND, put_slave_kind), SHOWN(IFLA_INFO_SLAVE_DATA, put_slave_data));

/* Settings for each address family */

/* The array starts at the first setting, whose number is 1. */
/* clang-format off */
#define FROM_ONE(name) { #name "-1", (name) - 1 }
/* clang-format on */

static const struct names inet_settings = DECIMAL_NAMES(
	"IPV4_DEVCONF_???", FROM_ONE(IPV4_DEVCONF_FORWARDING), FROM_ONE(IPV4_DEVCONF_MC_FORWARDING),
	FROM_ONE(IPV4_DEVCONF_PROXY_ARP), FROM_ONE(IPV4_DEVCONF_ACCEPT_REDIRECTS),
	FROM_ONE(IPV4_DEVCONF_SECURE_REDIRECTS), FROM_ONE(IPV4_DEVCONF_SEND_REDIRECTS),
	FROM_ONE(IPV4_DEVCONF_SHARED_MEDIA), FROM_ONE(IPV4_DEVCONF_RP_FILTER),
	FROM_ONE(IPV4_DEVCONF_ACCEPT_SOURCE_ROUTE), FROM_ONE(IPV4_DEVCONF_BOOTP_RELAY),
	FROM_ONE(IPV4_DEVCONF_LOG_MARTIANS), FROM_ONE(IPV4_DEVCONF_TAG),
	FROM_ONE(IPV4_DEVCONF_ARPFILTER), FROM_ONE(IPV4_DEVCONF_MEDIUM_ID),
	FROM_ONE(IPV4_DEVCONF_NOXFRM), FROM_ONE(IPV4_DEVCONF_NOPOLICY),
	FROM_ONE(IPV4_DEVCONF_FORCE_IGMP_VERSION), FROM_ONE(IPV4_DEVCONF_ARP_ANNOUNCE),
	FROM_ONE(IPV4_DEVCONF_ARP_IGNORE), FROM_ONE(IPV4_DEVCONF_PROMOTE_SECONDARIES),
	FROM_ONE(IPV4_DEVCONF_ARP_ACCEPT), FROM_ONE(IPV4_DEVCONF_ARP_NOTIFY),
	FROM_ONE(IPV4_DEVCONF_ACCEPT_LOCAL), FROM_ONE(IPV4_DEVCONF_SRC_VMARK),
	FROM_ONE(IPV4_DEVCONF_PROXY_ARP_PVLAN), FROM_ONE(IPV4_DEVCONF_ROUTE_LOCALNET),
	FROM_ONE(IPV4_DEVCONF_IGMPV2_UNSOLICITED_REPORT_INTERVAL),
	FROM_ONE(IPV4_DEVCONF_IGMPV3_UNSOLICITED_REPORT_INTERVAL),
	FROM_ONE(IPV4_DEVCONF_IGNORE_ROUTES_WITH_LINKDOWN),
	FROM_ONE(IPV4_DEVCONF_DROP_UNICAST_IN_L2_MULTICAST),
	FROM_ONE(IPV4_DEVCONF_DROP_GRATUITOUS_ARP), FROM_ONE(IPV4_DEVCONF_BC_FORWARDING),
	FROM_ONE(IPV4_DEVCONF_ARP_EVICT_NOCARRIER));
static const struct names inet6_settings = DECIMAL_NAMES(
	"DEVCONF_???", N(DEVCONF_FORWARDING), N(DEVCONF_HOPLIMIT), N(DEVCONF_MTU6),
	N(DEVCONF_ACCEPT_RA), N(DEVCONF_ACCEPT_REDIRECTS), N(DEVCONF_AUTOCONF),
	N(DEVCONF_DAD_TRANSMITS), N(DEVCONF_RTR_SOLICITS), N(DEVCONF_RTR_SOLICIT_INTERVAL),
	N(DEVCONF_RTR_SOLICIT_DELAY), N(DEVCONF_USE_TEMPADDR), N(DEVCONF_TEMP_VALID_LFT),
	N(DEVCONF_TEMP_PREFERED_LFT), N(DEVCONF_REGEN_MAX_RETRY), N(DEVCONF_MAX_DESYNC_FACTOR),
	N(DEVCONF_MAX_ADDRESSES), N(DEVCONF_FORCE_MLD_VERSION), N(DEVCONF_ACCEPT_RA_DEFRTR),
	N(DEVCONF_ACCEPT_RA_PINFO), N(DEVCONF_ACCEPT_RA_RTR_PREF), N(DEVCONF_RTR_PROBE_INTERVAL),
	N(DEVCONF_ACCEPT_RA_RT_INFO_MAX_PLEN), N(DEVCONF_PROXY_NDP), N(DEVCONF_OPTIMISTIC_DAD),
	N(DEVCONF_ACCEPT_SOURCE_ROUTE), N(DEVCONF_MC_FORWARDING), N(DEVCONF_DISABLE_IPV6),
	N(DEVCONF_ACCEPT_DAD), N(DEVCONF_FORCE_TLLAO), N(DEVCONF_NDISC_NOTIFY),
	N(DEVCONF_MLDV1_UNSOLICITED_REPORT_INTERVAL), N(DEVCONF_MLDV2_UNSOLICITED_REPORT_INTERVAL),
	N(DEVCONF_SUPPRESS_FRAG_NDISC), N(DEVCONF_ACCEPT_RA_FROM_LOCAL), N(DEVCONF_USE_OPTIMISTIC),
	N(DEVCONF_ACCEPT_RA_MTU), N(DEVCONF_STABLE_SECRET), N(DEVCONF_USE_OIF_ADDRS_ONLY),
	N(DEVCONF_ACCEPT_RA_MIN_HOP_LIMIT), N(DEVCONF_IGNORE_ROUTES_WITH_LINKDOWN),
	N(DEVCONF_DROP_UNICAST_IN_L2_MULTICAST), N(DEVCONF_DROP_UNSOLICITED_NA),
	N(DEVCONF_KEEP_ADDR_ON_DOWN), N(DEVCONF_RTR_SOLICIT_MAX_INTERVAL), N(DEVCONF_SEG6_ENABLED),
	N(DEVCONF_SEG6_REQUIRE_HMAC), N(DEVCONF_ENHANCED_DAD), N(DEVCONF_ADDR_GEN_MODE),
	N(DEVCONF_DISABLE_POLICY), N(DEVCONF_ACCEPT_RA_RT_INFO_MIN_PLEN), N(DEVCONF_NDISC_TCLASS),
	N(DEVCONF_RPL_SEG_ENABLED), N(DEVCONF_RA_DEFRTR_METRIC), N(DEVCONF_IOAM6_ENABLED),
	N(DEVCONF_IOAM6_ID), N(DEVCONF_IOAM6_ID_WIDE), N(DEVCONF_NDISC_EVICT_NOCARRIER),
	N(DEVCONF_ACCEPT_UNTRACKED_NA), V(DEVCONF_ACCEPT_RA_MIN_LFT, 58),
	V(DEVCONF_FORCE_FORWARDING, 59));
static const struct names icmp6_counters =
	DECIMAL_NAMES("ICMP6_MIB_???", N(ICMP6_MIB_NUM), N(ICMP6_MIB_INMSGS), N(ICMP6_MIB_INERRORS),
		      N(ICMP6_MIB_OUTMSGS), N(ICMP6_MIB_OUTERRORS), N(ICMP6_MIB_CSUMERRORS),
		      N(ICMP6_MIB_RATELIMITHOST));
/* As the kernels with no more than these number them. */
static const struct names ip_counters = DECIMAL_NAMES(
	"IPSTATS_MIB_???", V(IPSTATS_MIB_NUM, 0), V(IPSTATS_MIB_INPKTS, 1),
	V(IPSTATS_MIB_INOCTETS, 2), V(IPSTATS_MIB_INDELIVERS, 3),
	V(IPSTATS_MIB_OUTFORWDATAGRAMS, 4), V(IPSTATS_MIB_OUTPKTS, 5), V(IPSTATS_MIB_OUTOCTETS, 6),
	V(IPSTATS_MIB_INHDRERRORS, 7), V(IPSTATS_MIB_INTOOBIGERRORS, 8),
	V(IPSTATS_MIB_INNOROUTES, 9), V(IPSTATS_MIB_INADDRERRORS, 10),
	V(IPSTATS_MIB_INUNKNOWNPROTOS, 11), V(IPSTATS_MIB_INTRUNCATEDPKTS, 12),
	V(IPSTATS_MIB_INDISCARDS, 13), V(IPSTATS_MIB_OUTDISCARDS, 14),
	V(IPSTATS_MIB_OUTNOROUTES, 15), V(IPSTATS_MIB_REASMTIMEOUT, 16),
	V(IPSTATS_MIB_REASMREQDS, 17), V(IPSTATS_MIB_REASMOKS, 18), V(IPSTATS_MIB_REASMFAILS, 19),
	V(IPSTATS_MIB_FRAGOKS, 20), V(IPSTATS_MIB_FRAGFAILS, 21), V(IPSTATS_MIB_FRAGCREATES, 22),
	V(IPSTATS_MIB_INMCASTPKTS, 23), V(IPSTATS_MIB_OUTMCASTPKTS, 24),
	V(IPSTATS_MIB_INBCASTPKTS, 25), V(IPSTATS_MIB_OUTBCASTPKTS, 26),
	V(IPSTATS_MIB_INMCASTOCTETS, 27), V(IPSTATS_MIB_OUTMCASTOCTETS, 28),
	V(IPSTATS_MIB_INBCASTOCTETS, 29), V(IPSTATS_MIB_OUTBCASTOCTETS, 30),
	V(IPSTATS_MIB_CSUMERRORS, 31), V(IPSTATS_MIB_NOECTPKTS, 32), V(IPSTATS_MIB_ECT1PKTS, 33),
	V(IPSTATS_MIB_ECT0PKTS, 34), V(IPSTATS_MIB_CEPKTS, 35), V(IPSTATS_MIB_REASM_OVERLAPS, 36));
static const struct names inet6_flags =
	NAMES("IF_???", V(IF_RS_SENT, 0x10), V(IF_RA_RCVD, 0x20), V(IF_RA_MANAGED, 0x40),
	      V(IF_RA_OTHERCONF, 0x80), V(IF_READY, 0x80000000));
static const struct names address_modes =
	NAMES("IN6_ADDR_GEN_MODE_???", N(IN6_ADDR_GEN_MODE_EUI64), N(IN6_ADDR_GEN_MODE_NONE),
	      N(IN6_ADDR_GEN_MODE_STABLE_PRIVACY), N(IN6_ADDR_GEN_MODE_RANDOM));

static const struct type t_cacheinfo =
	STRUCT(struct uapi_ifla_cacheinfo, (max_reasm_len, t_uint), (tstamp, t_uint),
	       (reachable_time, t_uint), (retrans_time, t_uint));

static const struct names nameless = DECIMAL_NAMES(NULL, {});

/* Linux 6.7 added a counter, and later releases reordered them without a sign in the message. */
static bool put_ip_counters(struct netlink *nl, const void *data, size_t size)
{

	bool known = names_find(&ip_counters, size / sizeof(uint64_t) - 1);

	netlink_put_value(nl, &ELEMENTS(t_u64, known ? &ip_counters : &nameless), data, size);
	return true;
}

static const struct attrs inet_attrs =
	ATTRS("IFLA_INET_???", UNTYPED(IFLA_INET_UNSPEC),
	      TYPED(IFLA_INET_CONF, ELEMENTS(t_int, &inet_settings)));
static const struct attrs inet6_attrs = ATTRS(
	"IFLA_INET6_???", UNTYPED(IFLA_INET6_UNSPEC), TYPED(IFLA_INET6_FLAGS, FLAGS(inet6_flags)),
	TYPED(IFLA_INET6_CONF, ELEMENTS(t_int, &inet6_settings)),
	SHOWN(IFLA_INET6_STATS, put_ip_counters), UNTYPED(IFLA_INET6_MCAST),
	TYPED(IFLA_INET6_CACHEINFO, t_cacheinfo),
	TYPED(IFLA_INET6_ICMP6STATS, ELEMENTS(t_u64, &icmp6_counters)),
	TYPED(IFLA_INET6_TOKEN, t_nl_ipv6), TYPED(IFLA_INET6_ADDR_GEN_MODE, ENUM8(address_modes)),
	TYPED(IFLA_INET6_RA_MTU, t_uint));
static const struct attrs mctp_attrs =
	ATTRS("IFLA_MCTP_???", UNTYPED(IFLA_MCTP_UNSPEC), TYPED(IFLA_MCTP_NET, t_uint),
	      NEWER(IFLA_MCTP_PHYS_BINDING, 2, t_u8));

static const struct attr family_list[] = { NESTED(AF_INET, inet_attrs),
					   NESTED(AF_INET6, inet6_attrs),
					   NESTED(AF_MCTP, mctp_attrs) };
static const struct attrs family_attrs = { NULL, family_list, ARRAY_SIZE(family_list),
					   &address_families };

static bool put_af_spec(struct netlink *nl, const void *data, size_t size)
{
	return put_chosen(nl, nl->family == AF_BRIDGE ? &netlink_bridge_af_attrs : &family_attrs,
			  data, size);
}

static bool put_protinfo(struct netlink *nl, const void *data, size_t size)
{
	return put_chosen(nl,
			  nl->family == AF_BRIDGE ? &netlink_bridge_port_attrs :
			  nl->family == AF_INET6  ? &inet6_attrs :
						    NULL,
			  data, size);
}

/* Virtual functions */

static const struct names vf_link_states =
	NAMES("IFLA_VF_LINK_STATE_???", N(IFLA_VF_LINK_STATE_AUTO), N(IFLA_VF_LINK_STATE_ENABLE),
	      N(IFLA_VF_LINK_STATE_DISABLE));

static const struct type t_vf_mac = STRUCT(struct uapi_ifla_vf_mac, (vf, t_uint), (mac, t_hwaddr));
static const struct type t_vf_vlan =
	STRUCT(struct uapi_ifla_vf_vlan, (vf, t_uint), (vlan, t_uint), (qos, t_uint));
static const struct type t_vf_vlan_info =
	STRUCT(struct uapi_ifla_vf_vlan_info, (vf, t_uint), (vlan, t_uint), (qos, t_uint),
	       (vlan_proto, CUSTOM(16, put_protocol)));
static const struct type t_vf_tx_rate =
	STRUCT(struct uapi_ifla_vf_tx_rate, (vf, t_uint), (rate, t_uint));
static const struct type t_vf_setting =
	STRUCT(struct uapi_ifla_vf_trust, (vf, t_uint), (setting, t_uint));
static const struct type t_vf_link_state =
	STRUCT(struct uapi_ifla_vf_link_state, (vf, t_uint), (link_state, ENUM(vf_link_states)));
static const struct type t_vf_rate = STRUCT(struct uapi_ifla_vf_rate, (vf, t_uint),
					    (min_tx_rate, t_uint), (max_tx_rate, t_uint));
static const struct type t_vf_guid = STRUCT(struct uapi_ifla_vf_guid, (vf, t_uint), (guid, t_hex));
static const struct type t_vf_broadcast =
	STRUCT(struct uapi_ifla_vf_broadcast, (broadcast, t_hwaddr));
static const struct type t_vsi =
	STRUCT(struct uapi_ifla_port_vsi, (vsi_mgr_id, t_uint), (vsi_type_id, t_hex_bytes),
	       (vsi_type_version, t_uint), (pad, t_hex_bytes, .when = IF_NONZERO));

static const struct attrs vf_stats_attrs =
	ATTRS("IFLA_VF_STATS_???", TYPED(IFLA_VF_STATS_RX_PACKETS, t_u64),
	      TYPED(IFLA_VF_STATS_TX_PACKETS, t_u64), TYPED(IFLA_VF_STATS_RX_BYTES, t_u64),
	      TYPED(IFLA_VF_STATS_TX_BYTES, t_u64), TYPED(IFLA_VF_STATS_BROADCAST, t_u64),
	      TYPED(IFLA_VF_STATS_MULTICAST, t_u64), UNTYPED(IFLA_VF_STATS_PAD),
	      TYPED(IFLA_VF_STATS_RX_DROPPED, t_u64), TYPED(IFLA_VF_STATS_TX_DROPPED, t_u64));
static const struct attrs vf_vlan_attrs =
	ATTRS("IFLA_VF_VLAN_INFO_???", UNTYPED(IFLA_VF_VLAN_INFO_UNSPEC),
	      TYPED(IFLA_VF_VLAN_INFO, t_vf_vlan_info));
static const struct attrs vf_attrs =
	ATTRS("IFLA_VF_???", UNTYPED(IFLA_VF_UNSPEC), TYPED(IFLA_VF_MAC, t_vf_mac),
	      TYPED(IFLA_VF_VLAN, t_vf_vlan), TYPED(IFLA_VF_TX_RATE, t_vf_tx_rate),
	      TYPED(IFLA_VF_SPOOFCHK, t_vf_setting), TYPED(IFLA_VF_LINK_STATE, t_vf_link_state),
	      TYPED(IFLA_VF_RATE, t_vf_rate), TYPED(IFLA_VF_RSS_QUERY_EN, t_vf_setting),
	      NESTED(IFLA_VF_STATS, vf_stats_attrs), TYPED(IFLA_VF_TRUST, t_vf_setting),
	      TYPED(IFLA_VF_IB_NODE_GUID, t_vf_guid), TYPED(IFLA_VF_IB_PORT_GUID, t_vf_guid),
	      NESTED(IFLA_VF_VLAN_LIST, vf_vlan_attrs), TYPED(IFLA_VF_BROADCAST, t_vf_broadcast));
static const struct attrs vf_list_attrs =
	ATTRS("IFLA_VF_INFO_???", UNTYPED(IFLA_VF_INFO_UNSPEC), NESTED(IFLA_VF_INFO, vf_attrs));
static const struct attrs port_attrs =
	ATTRS("IFLA_VF_PORT_???", UNTYPED(IFLA_PORT_UNSPEC), TYPED(IFLA_PORT_VF, t_uint),
	      TYPED(IFLA_PORT_PROFILE, t_nl_string), TYPED(IFLA_PORT_VSI_TYPE, t_vsi),
	      UNTYPED(IFLA_PORT_INSTANCE_UUID), UNTYPED(IFLA_PORT_HOST_UUID),
	      TYPED(IFLA_PORT_REQUEST, t_u8), TYPED(IFLA_PORT_RESPONSE, t_u16));
static const struct attrs port_list_attrs =
	ATTRS("IFLA_VF_PORT_???", UNTYPED(IFLA_VF_PORT_UNSPEC), NESTED(IFLA_VF_PORT, port_attrs));

/* The link itself */

static const struct names xdp_modes =
	NAMES("XDP_ATTACHED_???", N(XDP_ATTACHED_NONE), N(XDP_ATTACHED_DRV), N(XDP_ATTACHED_SKB),
	      N(XDP_ATTACHED_HW), N(XDP_ATTACHED_MULTI));
static const struct names xdp_flags = NAMES(
	"XDP_FLAGS_???", N(XDP_FLAGS_MODES), N(XDP_FLAGS_UPDATE_IF_NOEXIST), N(XDP_FLAGS_SKB_MODE),
	N(XDP_FLAGS_DRV_MODE), N(XDP_FLAGS_HW_MODE), N(XDP_FLAGS_REPLACE));
static const struct names filters =
	NAMES("RTEXT_FILTER_???", N(RTEXT_FILTER_VF), N(RTEXT_FILTER_BRVLAN),
	      N(RTEXT_FILTER_BRVLAN_COMPRESSED), N(RTEXT_FILTER_SKIP_STATS), N(RTEXT_FILTER_MRP),
	      N(RTEXT_FILTER_CFM_CONFIG), N(RTEXT_FILTER_CFM_STATUS), N(RTEXT_FILTER_MST),
	      V(RTEXT_FILTER_NAME_ONLY, 0x100));
static const struct names events =
	NAMES("IFLA_EVENT_???", N(IFLA_EVENT_NONE), N(IFLA_EVENT_REBOOT), N(IFLA_EVENT_FEATURES),
	      N(IFLA_EVENT_BONDING_FAILOVER), N(IFLA_EVENT_NOTIFY_PEERS), N(IFLA_EVENT_IGMP_RESEND),
	      N(IFLA_EVENT_BONDING_OPTIONS));

static const struct attrs xdp_attrs =
	ATTRS("IFLA_XDP_???", UNTYPED(IFLA_XDP_UNSPEC), TYPED(IFLA_XDP_FD, t_fd),
	      TYPED(IFLA_XDP_ATTACHED, ENUM8(xdp_modes)), TYPED(IFLA_XDP_FLAGS, FLAGS(xdp_flags)),
	      TYPED(IFLA_XDP_PROG_ID, t_uint), TYPED(IFLA_XDP_DRV_PROG_ID, t_uint),
	      TYPED(IFLA_XDP_SKB_PROG_ID, t_uint), TYPED(IFLA_XDP_HW_PROG_ID, t_uint),
	      TYPED(IFLA_XDP_EXPECTED_FD, t_fd));
static const struct attrs down_reason_attrs = ATTRS(
	"IFLA_PROTO_DOWN_REASON_???", UNTYPED(IFLA_PROTO_DOWN_REASON_UNSPEC),
	TYPED(IFLA_PROTO_DOWN_REASON_MASK, t_hex), TYPED(IFLA_PROTO_DOWN_REASON_VALUE, t_hex));
static const struct attrs link_attrs;

static const struct attrs link_attrs = ATTRS(
	"IFLA_???", UNTYPED(IFLA_UNSPEC), SHOWN(IFLA_ADDRESS, put_link_address),
	SHOWN(IFLA_BROADCAST, put_link_address), TYPED(IFLA_IFNAME, t_nl_string),
	TYPED(IFLA_MTU, t_uint), TYPED(IFLA_LINK, t_uint), TYPED(IFLA_QDISC, t_nl_string),
	TYPED(IFLA_STATS, t_stats), UNTYPED(IFLA_COST), UNTYPED(IFLA_PRIORITY),
	TYPED(IFLA_MASTER, t_uint), UNTYPED(IFLA_WIRELESS), SHOWN(IFLA_PROTINFO, put_protinfo),
	TYPED(IFLA_TXQLEN, t_uint), TYPED(IFLA_MAP, t_map), TYPED(IFLA_WEIGHT, t_uint),
	TYPED(IFLA_OPERSTATE, t_u8), TYPED(IFLA_LINKMODE, t_u8), NESTED(IFLA_LINKINFO, info_attrs),
	TYPED(IFLA_NET_NS_PID, t_uint), TYPED(IFLA_IFALIAS, t_nl_string),
	TYPED(IFLA_NUM_VF, t_uint), NESTED(IFLA_VFINFO_LIST, vf_list_attrs),
	TYPED(IFLA_STATS64, t_link_stats64), NESTED(IFLA_VF_PORTS, port_list_attrs),
	NESTED(IFLA_PORT_SELF, port_attrs), SHOWN(IFLA_AF_SPEC, put_af_spec),
	TYPED(IFLA_GROUP, t_uint), TYPED(IFLA_NET_NS_FD, t_fd),
	TYPED(IFLA_EXT_MASK, FLAGS(filters)), TYPED(IFLA_PROMISCUITY, t_uint),
	TYPED(IFLA_NUM_TX_QUEUES, t_uint), TYPED(IFLA_NUM_RX_QUEUES, t_uint),
	TYPED(IFLA_CARRIER, t_u8), UNTYPED(IFLA_PHYS_PORT_ID), TYPED(IFLA_CARRIER_CHANGES, t_uint),
	UNTYPED(IFLA_PHYS_SWITCH_ID), TYPED(IFLA_LINK_NETNSID, t_int),
	TYPED(IFLA_PHYS_PORT_NAME, t_nl_string), TYPED(IFLA_PROTO_DOWN, t_u8),
	TYPED(IFLA_GSO_MAX_SEGS, t_uint), TYPED(IFLA_GSO_MAX_SIZE, t_uint), UNTYPED(IFLA_PAD),
	NESTED(IFLA_XDP, xdp_attrs), TYPED(IFLA_EVENT, ENUM(events)),
	TYPED(IFLA_NEW_NETNSID, t_int), TYPED(IFLA_IF_NETNSID, t_int),
	TYPED(IFLA_CARRIER_UP_COUNT, t_uint), TYPED(IFLA_CARRIER_DOWN_COUNT, t_uint),
	TYPED(IFLA_NEW_IFINDEX, t_ifindex), TYPED(IFLA_MIN_MTU, t_uint),
	TYPED(IFLA_MAX_MTU, t_uint), NESTED(IFLA_PROP_LIST, link_attrs),
	TYPED(IFLA_ALT_IFNAME, t_nl_string), SHOWN(IFLA_PERM_ADDRESS, put_link_address),
	NESTED(IFLA_PROTO_DOWN_REASON, down_reason_attrs), TYPED(IFLA_PARENT_DEV_NAME, t_nl_string),
	TYPED(IFLA_PARENT_DEV_BUS_NAME, t_nl_string), TYPED(IFLA_GRO_MAX_SIZE, t_uint),
	TYPED(IFLA_TSO_MAX_SIZE, t_uint), TYPED(IFLA_TSO_MAX_SEGS, t_uint),
	TYPED(IFLA_ALLMULTI, t_uint), NEWER(IFLA_DEVLINK_PORT, 62, t_nl_bytes),
	NEWER(IFLA_GSO_IPV4_MAX_SIZE, 63, t_uint), NEWER(IFLA_GRO_IPV4_MAX_SIZE, 64, t_uint),
	NEWER(IFLA_DPLL_PIN, 65, t_nl_bytes), NEWER(IFLA_MAX_PACING_OFFLOAD_HORIZON, 66, t_uint),
	NEWER(IFLA_NETNS_IMMUTABLE, 67, t_u8), NEWER(IFLA_HEADROOM, 68, t_u16),
	NEWER(IFLA_TAILROOM, 69, t_u16));

const struct message netlink_link_message = {
	&STRUCT(struct uapi_ifinfomsg, (ifi_family, t_family), (ifi_type, t_device_type),
		(ifi_index, t_ifindex), (ifi_flags, t_device_flags), (ifi_change, t_hex)),
	&link_attrs,
};
