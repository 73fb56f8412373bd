/* NETLINK_ROUTE but for links: addresses, routes, neighbours, rules and queueing disciplines. */
#include "cmd/syscalls/table/netlink/netlink.h"
#include "cmd/syscalls/table/uapi/netlink.h"

#include <sys/socket.h>

#include <linux/dcbnl.h>
#include <linux/fib_rules.h>
#include <linux/gen_stats.h>
#include <linux/if_addrlabel.h>
#include <linux/ip.h>
#include <linux/lwtunnel.h>
#include <linux/net_namespace.h>
#include <linux/netconf.h>
#include <linux/nexthop.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

static const struct names scopes = NAMES(NULL, N(RT_SCOPE_UNIVERSE), N(RT_SCOPE_SITE),
					 N(RT_SCOPE_LINK), N(RT_SCOPE_HOST), N(RT_SCOPE_NOWHERE));
static const struct names tables = NAMES(NULL, N(RT_TABLE_UNSPEC), N(RT_TABLE_COMPAT),
					 N(RT_TABLE_DEFAULT), N(RT_TABLE_MAIN), N(RT_TABLE_LOCAL));
static const struct names route_protocols = NAMES(
	"RTPROT_???", N(RTPROT_UNSPEC), N(RTPROT_REDIRECT), N(RTPROT_KERNEL), N(RTPROT_BOOT),
	N(RTPROT_STATIC), N(RTPROT_GATED), N(RTPROT_RA), N(RTPROT_MRT), N(RTPROT_ZEBRA),
	N(RTPROT_BIRD), N(RTPROT_DNROUTED), N(RTPROT_XORP), N(RTPROT_NTK), N(RTPROT_DHCP),
	N(RTPROT_MROUTED), N(RTPROT_KEEPALIVED), N(RTPROT_BABEL), N(RTPROT_OPENR), N(RTPROT_BGP),
	N(RTPROT_ISIS), N(RTPROT_OSPF), N(RTPROT_RIP), N(RTPROT_EIGRP), V(RTPROT_OVN, 84));
static const struct names route_types =
	NAMES("RTN_???", N(RTN_UNSPEC), N(RTN_UNICAST), N(RTN_LOCAL), N(RTN_BROADCAST),
	      N(RTN_ANYCAST), N(RTN_MULTICAST), N(RTN_BLACKHOLE), N(RTN_UNREACHABLE),
	      N(RTN_PROHIBIT), N(RTN_THROW), N(RTN_NAT), N(RTN_XRESOLVE));
static const struct names services = NAMES("IPTOS_TOS_???", N(IPTOS_LOWDELAY), N(IPTOS_THROUGHPUT),
					   N(IPTOS_RELIABILITY), N(IPTOS_MINCOST));
static const struct names hop_flags =
	NAMES("RTNH_F_???", N(RTNH_F_DEAD), N(RTNH_F_PERVASIVE), N(RTNH_F_ONLINK),
	      N(RTNH_F_OFFLOAD), N(RTNH_F_LINKDOWN), N(RTNH_F_UNRESOLVED), N(RTNH_F_TRAP));
static const struct names encapsulations =
	NAMES("LWTUNNEL_ENCAP_???", N(LWTUNNEL_ENCAP_NONE), N(LWTUNNEL_ENCAP_MPLS),
	      N(LWTUNNEL_ENCAP_IP), N(LWTUNNEL_ENCAP_ILA), N(LWTUNNEL_ENCAP_IP6),
	      N(LWTUNNEL_ENCAP_SEG6), N(LWTUNNEL_ENCAP_BPF), N(LWTUNNEL_ENCAP_SEG6_LOCAL),
	      N(LWTUNNEL_ENCAP_RPL), N(LWTUNNEL_ENCAP_IOAM6), N(LWTUNNEL_ENCAP_XFRM));

/* Addresses */

static const struct names address_flags =
	NAMES("IFA_F_???", N(IFA_F_SECONDARY), N(IFA_F_NODAD), N(IFA_F_OPTIMISTIC),
	      N(IFA_F_DADFAILED), N(IFA_F_HOMEADDRESS), N(IFA_F_DEPRECATED), N(IFA_F_TENTATIVE),
	      N(IFA_F_PERMANENT), N(IFA_F_MANAGETEMPADDR), N(IFA_F_NOPREFIXROUTE),
	      N(IFA_F_MCAUTOJOIN), N(IFA_F_STABLE_PRIVACY));

static const struct type t_address_cache =
	STRUCT(struct uapi_ifa_cacheinfo, (ifa_prefered, t_uint), (ifa_valid, t_uint),
	       (cstamp, t_uint), (tstamp, t_uint));

static const struct attrs address_attrs = ATTRS(
	"IFA_???", UNTYPED(IFA_UNSPEC), SHOWN(IFA_ADDRESS, netlink_put_address),
	SHOWN(IFA_LOCAL, netlink_put_address), TYPED(IFA_LABEL, t_nl_string),
	SHOWN(IFA_BROADCAST, netlink_put_address), SHOWN(IFA_ANYCAST, netlink_put_address),
	TYPED(IFA_CACHEINFO, t_address_cache), SHOWN(IFA_MULTICAST, netlink_put_address),
	TYPED(IFA_FLAGS, FLAGS(address_flags)), TYPED(IFA_RT_PRIORITY, t_uint),
	TYPED(IFA_TARGET_NETNSID, t_int), UNTYPED(IFA_PROTO), NEWER(IFA_MC_USERS, 12, t_uint));

static const struct message address_message = {
	&STRUCT(struct uapi_ifaddrmsg, (ifa_family, t_family), (ifa_prefixlen, t_uint),
		(ifa_flags, FLAGS(address_flags)), (ifa_scope, ENUM(scopes)),
		(ifa_index, t_ifindex)),
	&address_attrs,
};

static const struct attrs label_attrs =
	ATTRS("IFAL_???", SHOWN(IFAL_ADDRESS, netlink_put_address), TYPED(IFAL_LABEL, t_uint));

static const struct message label_message = {
	&STRUCT(struct uapi_ifaddrlblmsg, (ifal_family, t_family), (ifal_prefixlen, t_uint),
		(ifal_flags, t_uint), (ifal_index, t_ifindex), (ifal_seq, t_uint)),
	&label_attrs,
};

/* Routes */

static const struct attrs route_attrs;

static const struct type t_hop =
	STRUCT(struct uapi_rtnexthop, (rtnh_len, t_uint), (rtnh_flags, FLAGS(hop_flags)),
	       (rtnh_hops, t_uint), (rtnh_ifindex, t_ifindex));

static void put_hop(struct netlink *nl, const void *unused, const char *data, size_t size)
{
	size_t header = sizeof(struct uapi_rtnexthop);
	struct decoder *d = nl->d;

	put_open(d, size > header ? GROUP_LIST : GROUP_BARE);
	put_data(member(d, "rtnexthop"), &t_hop, data, header);
	if (size > header) {
		member(d, "attrs");
		netlink_put_attrs(nl, &route_attrs, data + header, size - header);
	}
	put_close(d);
}

static bool put_multipath(struct netlink *nl, const void *data, size_t size)
{
	const size_t header = sizeof(struct uapi_rtnexthop);
	/* A single hop is in brackets too, unless its attributes give it some. */
	bool alone = !nl->d->json && size >= header &&
		     (const char *)data + header <= nl->buffer->unread &&
		     (load_uint(data, 2) < header || size == header);

	if (alone)
		put_open(nl->d, GROUP_ARRAY);
	netlink_put_sequence(nl, data, size, 2, header, put_hop, NULL);
	if (alone)
		put_close(nl->d);
	return true;
}

static void show_via(struct decoder *d, const void *data, size_t size)
{
	uint16_t family = load_uint(data, sizeof(family));

	put_open(d, GROUP_STRUCT);
	put_value(member(d, "rtvia_family"), &t_family, family);
	if (size > sizeof(family))
		put_ip_or_bytes(d, "rtvia_addr", family, (const char *)data + sizeof(family),
				size - sizeof(family));
	put_close(d);
}

static const struct names route_flags =
	NAMES("RTM_F_???", N(RTM_F_NOTIFY), N(RTM_F_CLONED), N(RTM_F_EQUALIZE), N(RTM_F_PREFIX),
	      N(RTM_F_LOOKUP_TABLE), N(RTM_F_FIB_MATCH), N(RTM_F_OFFLOAD), N(RTM_F_TRAP),
	      N(RTM_F_OFFLOAD_FAILED));

static const struct type t_route_cache =
	STRUCT(struct uapi_rta_cacheinfo, (rta_clntref, t_uint), (rta_lastuse, t_uint),
	       (rta_expires, t_uint), (rta_error, t_uint), (rta_used, t_uint), (rta_id, t_hex),
	       (rta_ts, t_uint), (rta_tsage, t_uint));
static const struct type t_multicast_stats =
	STRUCT(struct uapi_rta_mfc_stats, (mfcs_packets, t_u64), (mfcs_bytes, t_u64),
	       (mfcs_wrong_if, t_u64));

static const struct attrs metric_attrs = ATTRS(
	"RTAX_???", UNTYPED(RTAX_UNSPEC), TYPED(RTAX_LOCK, t_uint), TYPED(RTAX_MTU, t_uint),
	TYPED(RTAX_WINDOW, t_uint), TYPED(RTAX_RTT, t_uint), TYPED(RTAX_RTTVAR, t_uint),
	TYPED(RTAX_SSTHRESH, t_uint), TYPED(RTAX_CWND, t_uint), TYPED(RTAX_ADVMSS, t_uint),
	TYPED(RTAX_REORDERING, t_uint), TYPED(RTAX_HOPLIMIT, t_uint), TYPED(RTAX_INITCWND, t_uint),
	TYPED(RTAX_FEATURES, t_uint), TYPED(RTAX_RTO_MIN, t_uint), TYPED(RTAX_INITRWND, t_uint),
	TYPED(RTAX_QUICKACK, t_uint), TYPED(RTAX_CC_ALGO, t_nl_string),
	UNTYPED(RTAX_FASTOPEN_NO_COOKIE));

static const struct attrs route_attrs = ATTRS(
	"RTA_???", UNTYPED(RTA_UNSPEC), SHOWN(RTA_DST, netlink_put_address),
	SHOWN(RTA_SRC, netlink_put_address), TYPED(RTA_IIF, t_ifindex), TYPED(RTA_OIF, t_ifindex),
	SHOWN(RTA_GATEWAY, netlink_put_address), TYPED(RTA_PRIORITY, t_uint),
	SHOWN(RTA_PREFSRC, netlink_put_address), NESTED(RTA_METRICS, metric_attrs),
	SHOWN(RTA_MULTIPATH, put_multipath), TYPED(RTA_PROTOINFO, t_uint), TYPED(RTA_FLOW, t_uint),
	TYPED(RTA_CACHEINFO, t_route_cache), UNTYPED(RTA_SESSION), TYPED(RTA_MP_ALGO, t_uint),
	TYPED(RTA_TABLE, ENUM(tables)), TYPED(RTA_MARK, t_uint),
	TYPED(RTA_MFC_STATS, t_multicast_stats), TYPED(RTA_VIA, HELD(show_via, .min_size = 2)),
	SHOWN(RTA_NEWDST, netlink_put_address), TYPED(RTA_PREF, t_u8),
	TYPED(RTA_ENCAP_TYPE, ENUM16(encapsulations)), UNTYPED(RTA_ENCAP),
	TYPED(RTA_EXPIRES, t_u64), UNTYPED(RTA_PAD), TYPED(RTA_UID, t_uint),
	TYPED(RTA_TTL_PROPAGATE, t_u8), TYPED(RTA_IP_PROTO, t_u8), TYPED(RTA_SPORT, t_u16),
	TYPED(RTA_DPORT, t_u16), UNTYPED(RTA_NH_ID), NEWER(RTA_FLOWLABEL, 31, t_nl_be32),
	NEWER(RTA_DEL_REASON, 32, t_uint));

static const struct message route_message = {
	&STRUCT(struct uapi_rtmsg, (rtm_family, t_family), (rtm_dst_len, t_uint),
		(rtm_src_len, t_uint), (rtm_tos, FLAGS(services)), (rtm_table, ENUM(tables)),
		(rtm_protocol, ENUM(route_protocols)), (rtm_scope, ENUM(scopes)),
		(rtm_type, ENUM(route_types)), (rtm_flags, FLAGS(route_flags))),
	&route_attrs,
};

static const struct names group_types =
	NAMES("NEXTHOP_GRP_TYPE_???", N(NEXTHOP_GRP_TYPE_MPATH), N(NEXTHOP_GRP_TYPE_RES));

/* struct nexthop_grp, whose third member later headers rename. */
struct hop_group {
	uint32_t id;
	uint8_t weight, resvd1;
	uint16_t resvd2;
};

static const struct type t_group =
	STRUCT(struct hop_group, (id, t_uint), (weight, t_uint),
	       (resvd1, t_hex, .when = IF_NONZERO), (resvd2, t_hex, .when = IF_NONZERO));

static const struct attrs resilient_attrs =
	ATTRS("NHA_RES_GROUP_???", UNTYPED(NHA_RES_GROUP_PAD), TYPED(NHA_RES_GROUP_BUCKETS, t_u16),
	      SHOWN(NHA_RES_GROUP_IDLE_TIMER, netlink_put_ticks),
	      SHOWN(NHA_RES_GROUP_UNBALANCED_TIMER, netlink_put_ticks),
	      SHOWN(NHA_RES_GROUP_UNBALANCED_TIME, netlink_put_ticks));
static const struct attrs bucket_attrs = ATTRS(
	"NHA_RES_BUCKET_???", UNTYPED(NHA_RES_BUCKET_PAD), TYPED(NHA_RES_BUCKET_INDEX, t_u16),
	SHOWN(NHA_RES_BUCKET_IDLE_TIME, netlink_put_ticks), TYPED(NHA_RES_BUCKET_NH_ID, t_uint));
static const struct attrs nexthop_attrs = ATTRS(
	"NHA_???", UNTYPED(NHA_UNSPEC), TYPED(NHA_ID, t_uint),
	TYPED(NHA_GROUP, ELEMENTS(t_group, NULL)), TYPED(NHA_GROUP_TYPE, ENUM16(group_types)),
	TYPED(NHA_BLACKHOLE, t_uint), TYPED(NHA_OIF, t_ifindex),
	SHOWN(NHA_GATEWAY, netlink_put_address), TYPED(NHA_ENCAP_TYPE, ENUM16(encapsulations)),
	UNTYPED(NHA_ENCAP), TYPED(NHA_GROUPS, t_uint), TYPED(NHA_MASTER, t_ifindex),
	TYPED(NHA_FDB, t_uint), NESTED(NHA_RES_GROUP, resilient_attrs),
	NESTED(NHA_RES_BUCKET, bucket_attrs), NEWER(NHA_OP_FLAGS, 14, t_hex),
	NEWER(NHA_GROUP_STATS, 15, t_nl_bytes), NEWER(NHA_HW_STATS_ENABLE, 16, t_uint),
	NEWER(NHA_HW_STATS_USED, 17, t_uint), NEWER(NHA_DST_PORT, 18, t_nl_port));

static const struct message nexthop_message = {
	&STRUCT(struct uapi_nhmsg, (nh_family, t_family), (nh_scope, ENUM(scopes)),
		(nh_protocol, ENUM(route_protocols)), (resvd, t_hex, .when = IF_NONZERO),
		(nh_flags, FLAGS(hop_flags))),
	&nexthop_attrs,
};

/* Neighbours */

static const struct names states =
	NAMES("NUD_???", N(NUD_NONE), N(NUD_INCOMPLETE), N(NUD_REACHABLE), N(NUD_STALE),
	      N(NUD_DELAY), N(NUD_PROBE), N(NUD_FAILED), N(NUD_NOARP), N(NUD_PERMANENT));
static const struct names neighbour_flags =
	NAMES("NTF_???", N(NTF_USE), N(NTF_SELF), N(NTF_MASTER), N(NTF_PROXY), N(NTF_EXT_LEARNED),
	      N(NTF_OFFLOADED), N(NTF_STICKY), N(NTF_ROUTER));
static const struct names extended_flags =
	NAMES("NTF_EXT_???", N(NTF_EXT_MANAGED), V(NTF_EXT_LOCKED, 2), V(NTF_EXT_EXT_VALIDATED, 4));
static const struct names notify_flags =
	NAMES("FDB_NOTIFY_???", N(FDB_NOTIFY_BIT), N(FDB_NOTIFY_INACTIVE_BIT));

static const struct type t_neighbour_cache =
	STRUCT(struct uapi_nda_cacheinfo, (ndm_confirmed, t_uint), (ndm_used, t_uint),
	       (ndm_updated, t_uint), (ndm_refcnt, t_uint));

static const struct attrs fdb_attrs =
	ATTRS("NFEA_???", UNTYPED(NFEA_UNSPEC), TYPED(NFEA_ACTIVITY_NOTIFY, FLAGS8(notify_flags)),
	      UNTYPED(NFEA_DONT_REFRESH));
static const struct attrs neighbour_attrs =
	ATTRS("NDA_???", UNTYPED(NDA_UNSPEC), SHOWN(NDA_DST, netlink_put_address),
	      SHOWN(NDA_LLADDR, netlink_put_hwaddr), TYPED(NDA_CACHEINFO, t_neighbour_cache),
	      TYPED(NDA_PROBES, t_uint), TYPED(NDA_VLAN, t_u16), TYPED(NDA_PORT, t_nl_port),
	      TYPED(NDA_VNI, t_uint), TYPED(NDA_IFINDEX, t_ifindex), TYPED(NDA_MASTER, t_ifindex),
	      TYPED(NDA_LINK_NETNSID, t_uint), TYPED(NDA_SRC_VNI, t_uint),
	      SHOWN(NDA_PROTOCOL, netlink_put_ip_protocol), TYPED(NDA_NH_ID, t_uint),
	      NESTED(NDA_FDB_EXT_ATTRS, fdb_attrs), TYPED(NDA_FLAGS_EXT, FLAGS(extended_flags)),
	      TYPED(NDA_NDM_STATE_MASK, FLAGS16(states)),
	      TYPED(NDA_NDM_FLAGS_MASK, FLAGS8(neighbour_flags)));

static const struct message neighbour_message = {
	&STRUCT(struct uapi_ndmsg, (ndm_family, t_family), (ndm_ifindex, t_ifindex),
		(ndm_state, FLAGS(states)), (ndm_flags, FLAGS(neighbour_flags)),
		(ndm_type, ENUM(route_types))),
	&neighbour_attrs,
};

static const struct type t_table_config =
	STRUCT(struct uapi_ndt_config, (ndtc_key_len, t_uint), (ndtc_entry_size, t_uint),
	       (ndtc_entries, t_uint), (ndtc_last_flush, t_uint), (ndtc_last_rand, t_uint),
	       (ndtc_hash_rnd, t_uint), (ndtc_hash_mask, t_mask), (ndtc_hash_chain_gc, t_uint),
	       (ndtc_proxy_qlen, t_uint));
static const struct type t_table_stats =
	TYPE(FIELDS(struct uapi_ndt_stats, (ndts_allocs, t_u64), (ndts_destroys, t_u64),
		    (ndts_hash_grows, t_u64), (ndts_res_failed, t_u64), (ndts_lookups, t_u64),
		    (ndts_hits, t_u64), (ndts_rcv_probes_mcast, t_u64),
		    (ndts_rcv_probes_ucast, t_u64), (ndts_periodic_gc_runs, t_u64),
		    (ndts_forced_gc_runs, t_u64), (ndts_table_fulls, t_u64)),
	     .min_size = offsetof(struct uapi_ndt_stats, ndts_table_fulls));

static const struct attrs parameter_attrs =
	ATTRS("NDTPA_???", UNTYPED(NDTPA_UNSPEC), TYPED(NDTPA_IFINDEX, t_ifindex),
	      TYPED(NDTPA_REFCNT, t_uint), TYPED(NDTPA_REACHABLE_TIME, t_u64),
	      TYPED(NDTPA_BASE_REACHABLE_TIME, t_u64), TYPED(NDTPA_RETRANS_TIME, t_u64),
	      TYPED(NDTPA_GC_STALETIME, t_u64), TYPED(NDTPA_DELAY_PROBE_TIME, t_u64),
	      TYPED(NDTPA_QUEUE_LEN, t_uint), TYPED(NDTPA_APP_PROBES, t_uint),
	      TYPED(NDTPA_UCAST_PROBES, t_uint), TYPED(NDTPA_MCAST_PROBES, t_uint),
	      TYPED(NDTPA_ANYCAST_DELAY, t_u64), TYPED(NDTPA_PROXY_DELAY, t_u64),
	      TYPED(NDTPA_PROXY_QLEN, t_uint), TYPED(NDTPA_LOCKTIME, t_u64),
	      TYPED(NDTPA_QUEUE_LENBYTES, t_uint), TYPED(NDTPA_MCAST_REPROBES, t_uint),
	      UNTYPED(NDTPA_PAD), TYPED(NDTPA_INTERVAL_PROBE_TIME_MS, t_u64));
static const struct attrs table_attrs =
	ATTRS("NDTA_???", UNTYPED(NDTA_UNSPEC), TYPED(NDTA_NAME, t_nl_string),
	      TYPED(NDTA_THRESH1, t_uint), TYPED(NDTA_THRESH2, t_uint), TYPED(NDTA_THRESH3, t_uint),
	      TYPED(NDTA_CONFIG, t_table_config), NESTED(NDTA_PARMS, parameter_attrs),
	      TYPED(NDTA_STATS, t_table_stats), TYPED(NDTA_GC_INTERVAL, t_u64), UNTYPED(NDTA_PAD));

static const struct message table_message = { &STRUCT(struct uapi_ndtmsg, (ndtm_family, t_family)),
					      &table_attrs };

/* Rules */

static void show_tunnel_id(struct decoder *d, uint64_t id)
{
	put_raw(d, "htobe64(");
	put_uint(d, __builtin_bswap64(id));
	put_raw(d, ")");
}

static const struct names rule_actions =
	NAMES("FR_ACT_???", N(FR_ACT_UNSPEC), N(FR_ACT_TO_TBL), N(FR_ACT_GOTO), N(FR_ACT_NOP),
	      N(FR_ACT_RES3), N(FR_ACT_RES4), N(FR_ACT_BLACKHOLE), N(FR_ACT_UNREACHABLE),
	      N(FR_ACT_PROHIBIT));
static const struct names rule_flags =
	NAMES("FIB_RULE_???", N(FIB_RULE_PERMANENT), N(FIB_RULE_INVERT), N(FIB_RULE_UNRESOLVED),
	      N(FIB_RULE_IIF_DETACHED), N(FIB_RULE_OIF_DETACHED), N(FIB_RULE_FIND_SADDR));

static const struct type t_uid_range =
	STRUCT(struct uapi_fib_rule_uid_range, (start, t_uint), (end, t_uint));
static const struct type t_port_range =
	STRUCT(struct uapi_fib_rule_port_range, (start, t_uint), (end, t_uint));

static const struct attrs rule_attrs = ATTRS(
	"FRA_???", UNTYPED(FRA_UNSPEC), SHOWN(FRA_DST, netlink_put_address),
	SHOWN(FRA_SRC, netlink_put_address), TYPED(FRA_IIFNAME, t_nl_string),
	TYPED(FRA_GOTO, t_uint), UNTYPED(FRA_UNUSED2), TYPED(FRA_PRIORITY, t_uint),
	UNTYPED(FRA_UNUSED3), UNTYPED(FRA_UNUSED4), UNTYPED(FRA_UNUSED5), TYPED(FRA_FWMARK, t_uint),
	TYPED(FRA_FLOW, t_uint), TYPED(FRA_TUN_ID, CUSTOM(64, show_tunnel_id)),
	TYPED(FRA_SUPPRESS_IFGROUP, t_uint), TYPED(FRA_SUPPRESS_PREFIXLEN, t_uint),
	TYPED(FRA_TABLE, ENUM(tables)), TYPED(FRA_FWMASK, t_uint), TYPED(FRA_OIFNAME, t_nl_string),
	UNTYPED(FRA_PAD), TYPED(FRA_L3MDEV, t_u8), TYPED(FRA_UID_RANGE, t_uid_range),
	TYPED(FRA_PROTOCOL, ENUM8(route_protocols)), SHOWN(FRA_IP_PROTO, netlink_put_ip_protocol),
	TYPED(FRA_SPORT_RANGE, t_port_range), TYPED(FRA_DPORT_RANGE, t_port_range),
	NEWER(FRA_DSCP, 25, t_u8), NEWER(FRA_FLOWLABEL, 26, t_nl_be32),
	NEWER(FRA_FLOWLABEL_MASK, 27, t_nl_be32), NEWER(FRA_SPORT_MASK, 28, t_hex16),
	NEWER(FRA_DPORT_MASK, 29, t_hex16), NEWER(FRA_DSCP_MASK, 30, t_hex8));

static void show_rule_table(struct decoder *d, uint64_t table)
{
	put_enum(d, &(struct names){ tables.list, "RT_TABLE_???" }, table);
}

static const struct message rule_message = {
	&STRUCT(struct uapi_fib_rule_hdr, (family, t_family), (dst_len, t_uint), (src_len, t_uint),
		(tos, FLAGS(services)), (table, CUSTOM(8, show_rule_table)),
		(action, ENUM(rule_actions)), (flags, FLAGS(rule_flags))),
	&rule_attrs,
};

/* Traffic control */

static const struct type t_tc_stats =
	TYPE(FIELDS(struct uapi_tc_stats, (bytes, t_u64), (packets, t_uint), (drops, t_uint),
		    (overlimits, t_uint), (bps, t_uint), (pps, t_uint), (qlen, t_uint),
		    (backlog, t_uint)),
	     .min_size = 36);
static const struct type t_estimator =
	STRUCT(struct uapi_tc_estimator, (interval, t_int), (ewma_log, t_uint));
static const struct type t_basic = TYPE(
	FIELDS(struct uapi_gnet_stats_basic, (bytes, t_u64), (packets, t_uint)), .min_size = 12);
static const struct type t_rate =
	STRUCT(struct uapi_gnet_stats_rate_est, (bps, t_uint), (pps, t_uint));
static const struct type t_rate64 =
	STRUCT(struct uapi_gnet_stats_rate_est64, (bps, t_u64), (pps, t_u64));
static const struct type t_queue =
	STRUCT(struct uapi_gnet_stats_queue, (qlen, t_uint), (backlog, t_uint), (drops, t_uint),
	       (requeues, t_uint), (overlimits, t_uint));
static const struct type t_sizes = STRUCT(
	struct uapi_tc_sizespec, (cell_log, t_uint), (size_log, t_uint), (cell_align, t_int),
	(overhead, t_int), (linklayer, t_uint), (mpu, t_uint), (mtu, t_uint), (tsize, t_uint));

static const struct attrs stats_attrs =
	ATTRS("TCA_STATS_???", UNTYPED(TCA_STATS_UNSPEC), TYPED(TCA_STATS_BASIC, t_basic),
	      TYPED(TCA_STATS_RATE_EST, t_rate), TYPED(TCA_STATS_QUEUE, t_queue),
	      UNTYPED(TCA_STATS_APP), TYPED(TCA_STATS_RATE_EST64, t_rate64), UNTYPED(TCA_STATS_PAD),
	      TYPED(TCA_STATS_BASIC_HW, t_basic), TYPED(TCA_STATS_PKT64, t_u64));
static const struct attrs size_attrs =
	ATTRS("TCA_STAB_???", UNTYPED(TCA_STAB_UNSPEC), TYPED(TCA_STAB_BASE, t_sizes),
	      TYPED(TCA_STAB_DATA, ELEMENTS(t_u16, NULL)));
static const struct attrs tc_attrs =
	ATTRS("TCA_???", UNTYPED(TCA_UNSPEC), TYPED(TCA_KIND, t_nl_string), UNTYPED(TCA_OPTIONS),
	      TYPED(TCA_STATS, t_tc_stats), UNTYPED(TCA_XSTATS), TYPED(TCA_RATE, t_estimator),
	      TYPED(TCA_FCNT, t_uint), NESTED(TCA_STATS2, stats_attrs),
	      NESTED(TCA_STAB, size_attrs), UNTYPED(TCA_PAD), UNTYPED(TCA_DUMP_INVISIBLE),
	      TYPED(TCA_CHAIN, t_uint), TYPED(TCA_HW_OFFLOAD, t_u8),
	      TYPED(TCA_INGRESS_BLOCK, t_uint), TYPED(TCA_EGRESS_BLOCK, t_uint),
	      TYPED(TCA_DUMP_FLAGS, t_uint), NEWER(TCA_EXT_WARN_MSG, 16, t_nl_string));

static const struct message tc_message = {
	&STRUCT(struct uapi_tcmsg, (tcm_family, t_family), (tcm_ifindex, t_ifindex),
		(tcm_handle, t_uint), (tcm_parent, t_uint), (tcm_info, t_uint)),
	&tc_attrs,
};

static const struct names action_flags =
	NAMES("TCA_ACT_FLAGS_???", N(TCA_ACT_FLAGS_NO_PERCPU_STATS), N(TCA_ACT_FLAGS_SKIP_HW),
	      N(TCA_ACT_FLAGS_SKIP_SW));
static const struct names hardware_stats =
	NAMES("TCA_ACT_HW_STATS_???", N(TCA_ACT_HW_STATS_IMMEDIATE), N(TCA_ACT_HW_STATS_DELAYED));

static const struct attrs action_attrs = ATTRS(
	"TCA_ACT_???", UNTYPED(TCA_ACT_UNSPEC), TYPED(TCA_ACT_KIND, t_nl_string),
	UNTYPED(TCA_ACT_OPTIONS), TYPED(TCA_ACT_INDEX, t_uint), NESTED(TCA_ACT_STATS, stats_attrs),
	UNTYPED(TCA_ACT_PAD), UNTYPED(TCA_ACT_COOKIE), TYPED(TCA_ACT_FLAGS, FLAGS(action_flags)),
	TYPED(TCA_ACT_HW_STATS, FLAGS(hardware_stats)),
	TYPED(TCA_ACT_USED_HW_STATS, FLAGS(hardware_stats)), TYPED(TCA_ACT_IN_HW_COUNT, t_uint));

static const struct message action_message = { &STRUCT(struct uapi_tcamsg, (tca_family, t_family)),
					       &action_attrs };

static const struct names dcb_commands =
	NAMES("DCB_CMD_???", N(DCB_CMD_UNDEFINED), N(DCB_CMD_GSTATE), N(DCB_CMD_SSTATE),
	      N(DCB_CMD_PGTX_GCFG), N(DCB_CMD_PGTX_SCFG), N(DCB_CMD_PGRX_GCFG),
	      N(DCB_CMD_PGRX_SCFG), N(DCB_CMD_PFC_GCFG), N(DCB_CMD_PFC_SCFG), N(DCB_CMD_SET_ALL),
	      N(DCB_CMD_GPERM_HWADDR), N(DCB_CMD_GCAP), N(DCB_CMD_GNUMTCS), N(DCB_CMD_SNUMTCS),
	      N(DCB_CMD_PFC_GSTATE), N(DCB_CMD_PFC_SSTATE), N(DCB_CMD_BCN_GCFG),
	      N(DCB_CMD_BCN_SCFG), N(DCB_CMD_GAPP), N(DCB_CMD_SAPP), N(DCB_CMD_IEEE_SET),
	      N(DCB_CMD_IEEE_GET), N(DCB_CMD_GDCBX), N(DCB_CMD_SDCBX), N(DCB_CMD_GFEATCFG),
	      N(DCB_CMD_SFEATCFG), N(DCB_CMD_CEE_GET), N(DCB_CMD_IEEE_DEL));

static const struct attrs dcb_attrs =
	ATTRS("DCB_ATTR_???", UNTYPED(DCB_ATTR_UNDEFINED), UNTYPED(DCB_ATTR_IFNAME),
	      UNTYPED(DCB_ATTR_STATE), UNTYPED(DCB_ATTR_PFC_STATE), UNTYPED(DCB_ATTR_PFC_CFG),
	      UNTYPED(DCB_ATTR_NUM_TC), UNTYPED(DCB_ATTR_PG_CFG), UNTYPED(DCB_ATTR_SET_ALL),
	      UNTYPED(DCB_ATTR_PERM_HWADDR), UNTYPED(DCB_ATTR_CAP), UNTYPED(DCB_ATTR_NUMTCS),
	      UNTYPED(DCB_ATTR_BCN), UNTYPED(DCB_ATTR_APP), UNTYPED(DCB_ATTR_IEEE),
	      UNTYPED(DCB_ATTR_DCBX), UNTYPED(DCB_ATTR_FEATCFG), UNTYPED(DCB_ATTR_CEE));

static const struct message dcb_message = {
	&STRUCT(struct uapi_dcbmsg, (dcb_family, t_family), (cmd, ENUM(dcb_commands))), &dcb_attrs
};

/* Settings and namespaces */

static const struct attrs netconf_attrs =
	ATTRS("NETCONFA_???", UNTYPED(NETCONFA_UNSPEC), TYPED(NETCONFA_IFINDEX, t_ifindex),
	      TYPED(NETCONFA_FORWARDING, t_int), TYPED(NETCONFA_RP_FILTER, t_int),
	      TYPED(NETCONFA_MC_FORWARDING, t_int), TYPED(NETCONFA_PROXY_NEIGH, t_int),
	      TYPED(NETCONFA_IGNORE_ROUTES_WITH_LINKDOWN, t_int), TYPED(NETCONFA_INPUT, t_int),
	      TYPED(NETCONFA_BC_FORWARDING, t_int), NEWER(NETCONFA_FORCE_FORWARDING, 9, t_int));
static const struct attrs nsid_attrs =
	ATTRS("NETNSA_???", UNTYPED(NETNSA_NONE), TYPED(NETNSA_NSID, t_int),
	      TYPED(NETNSA_PID, t_uint), TYPED(NETNSA_FD, t_fd), TYPED(NETNSA_TARGET_NSID, t_int),
	      TYPED(NETNSA_CURRENT_NSID, t_int));

static const struct message netconf_message = {
	&STRUCT(struct uapi_netconfmsg, (ncm_family, t_family)), &netconf_attrs
};
static const struct message nsid_message = {
	&STRUCT(struct uapi_rtgenmsg, (rtgen_family, t_family)), &nsid_attrs
};

const struct netlink_carrier netlink_fd_carriers[] = {
	{ RTM_NEWLINK, RTM_SETLINK, &netlink_link_message },
	{ RTM_NEWNSID, RTM_GETNSID, &nsid_message },
	{},
};

const struct message *netlink_route_message(const struct netlink *nl)
{
	switch (nl->type) {
	case RTM_NEWLINK ... RTM_SETLINK:
		return &netlink_link_message;
	case RTM_NEWADDR ... RTM_GETADDR:
	case RTM_GETMULTICAST - 2 ... RTM_GETMULTICAST:
	case RTM_GETANYCAST - 2 ... RTM_GETANYCAST:
		return &address_message;
	case RTM_NEWROUTE ... RTM_GETROUTE:
		return &route_message;
	case RTM_GETNEIGH:
		return nl->family == AF_BRIDGE ? &netlink_link_message : &neighbour_message;
	case RTM_NEWNEIGH:
	case RTM_DELNEIGH:
		return &neighbour_message;
	case RTM_NEWNEIGHTBL:
	case RTM_GETNEIGHTBL ... RTM_SETNEIGHTBL:
		return &table_message;
	case RTM_NEWRULE ... RTM_GETRULE:
		return &rule_message;
	case RTM_NEWQDISC ... RTM_GETQDISC:
	case RTM_NEWTCLASS ... RTM_GETTCLASS:
	case RTM_NEWTFILTER ... RTM_GETTFILTER:
	case RTM_NEWCHAIN ... RTM_GETCHAIN:
		return &tc_message;
	case RTM_NEWADDRLABEL ... RTM_GETADDRLABEL:
		return &label_message;
	case RTM_NEWNETCONF ... RTM_GETNETCONF:
		return &netconf_message;
	case RTM_NEWNSID ... RTM_GETNSID:
		return &nsid_message;
	case RTM_NEWNEXTHOP ... RTM_GETNEXTHOP:
		return &nexthop_message;
	case RTM_NEWACTION ... RTM_GETACTION:
		return &action_message;
	case RTM_GETDCB ... RTM_SETDCB:
		return &dcb_message;
	case RTM_NEWMDB ... RTM_GETMDB:
		return &netlink_groups_message;
	case RTM_NEWSTATS:
	case RTM_GETSTATS:
		return &netlink_stats_message;
	case RTM_NEWCACHEREPORT:
		return netlink_report_message(nl);
	default:
		return NULL;
	}
}
