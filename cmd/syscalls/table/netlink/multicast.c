/* Multicast: a bridge's groups and routers, and the reports of packets that have no route. */
#include "cmd/syscalls/table/netlink/netlink.h"
#include "cmd/syscalls/table/uapi/netlink.h"

#include <netinet/in.h>

#include <linux/if_bridge.h>
#include <linux/mroute.h>
#include <linux/mroute6.h>
#include <linux/rtnetlink.h>

static const struct names states = NAMES("MDB_???", N(MDB_TEMPORARY), N(MDB_PERMANENT));
static const struct names flags =
	NAMES("MDB_FLAGS_???", N(MDB_FLAGS_OFFLOAD), N(MDB_FLAGS_FAST_LEAVE),
	      N(MDB_FLAGS_STAR_EXCL), N(MDB_FLAGS_BLOCKED), V(MDB_FLAGS_OFFLOAD_FAILED, 0x10));
static const struct names routers =
	NAMES("MDB_RTR_TYPE_???", N(MDB_RTR_TYPE_DISABLED), N(MDB_RTR_TYPE_TEMP_QUERY),
	      N(MDB_RTR_TYPE_PERM), N(MDB_RTR_TYPE_TEMP));

/* struct br_mdb_entry */
struct group_entry {
	uint32_t ifindex;
	uint8_t state, flags;
	uint16_t vid;
	struct group_address {
		uint32_t u[4];
		uint16_t proto;
	} addr;
};

static void show_group_address(struct decoder *d, const void *data, size_t size)
{
	uint16_t protocol =
		load_uint((const char *)data + offsetof(struct group_address, proto), 2);
	int family = ntohs(protocol) == ETH_P_IP   ? AF_INET :
		     ntohs(protocol) == ETH_P_IPV6 ? AF_INET6 :
						     AF_UNSPEC;

	put_open(d, GROUP_STRUCT);
	put_ip_or_bytes(d, "u", family, data, offsetof(struct group_address, proto));
	put_htons(member(d, "proto"), protocol ? &ethertypes : &address_families, protocol);
	put_close(d);
}

static const struct type t_group =
	STRUCT(struct group_entry, (ifindex, t_ifindex), (state, ENUM(states)),
	       (flags, FLAGS(flags)), (vid, t_uint), (addr, HELD(show_group_address)));

static const struct attrs detail_attrs = ATTRS(
	"MDBA_MDB_EATTR_???", UNTYPED(MDBA_MDB_EATTR_UNSPEC),
	SHOWN(MDBA_MDB_EATTR_TIMER, netlink_put_ticks), UNTYPED(MDBA_MDB_EATTR_SRC_LIST),
	UNTYPED(MDBA_MDB_EATTR_GROUP_MODE), UNTYPED(MDBA_MDB_EATTR_SOURCE),
	UNTYPED(MDBA_MDB_EATTR_RTPROT), NEWER(MDBA_MDB_EATTR_DST, 6, t_nl_bytes),
	NEWER(MDBA_MDB_EATTR_DST_PORT, 7, t_u16), NEWER(MDBA_MDB_EATTR_VNI, 8, t_uint),
	NEWER(MDBA_MDB_EATTR_IFINDEX, 9, t_ifindex), NEWER(MDBA_MDB_EATTR_SRC_VNI, 10, t_uint));
static const struct attrs port_attrs =
	ATTRS("MDBA_ROUTER_PATTR_???", UNTYPED(MDBA_ROUTER_PATTR_UNSPEC),
	      SHOWN(MDBA_ROUTER_PATTR_TIMER, netlink_put_ticks),
	      TYPED(MDBA_ROUTER_PATTR_TYPE, ENUM8(routers)),
	      SHOWN(MDBA_ROUTER_PATTR_INET_TIMER, netlink_put_ticks),
	      SHOWN(MDBA_ROUTER_PATTR_INET6_TIMER, netlink_put_ticks),
	      TYPED(MDBA_ROUTER_PATTR_VID, t_u16));

/* A value, and then attributes about it. */
static bool put_described(struct netlink *nl, const struct type *type, const struct attrs *attrs,
			  const char *data, size_t size)
{
	size_t known = type_size(type, nl->d->regs->abi);

	netlink_put_value(nl, type, data, size);
	if (size > known) {
		member(nl->d, "attrs");
		netlink_put_attrs(nl, attrs, data + known, size - known);
	}
	return true;
}

static bool put_group(struct netlink *nl, const void *data, size_t size)
{
	return put_described(nl, &t_group, &detail_attrs, data, size);
}

static bool put_router(struct netlink *nl, const void *data, size_t size)
{
	return put_described(nl, &t_ifindex, &port_attrs, data, size);
}

static const struct attrs entry_attrs = ATTRS("MDBA_MDB_ENTRY_???", UNTYPED(MDBA_MDB_ENTRY_UNSPEC),
					      SHOWN(MDBA_MDB_ENTRY_INFO, put_group));
static const struct attrs list_attrs =
	ATTRS("MDBA_MDB_???", UNTYPED(MDBA_MDB_UNSPEC), NESTED(MDBA_MDB_ENTRY, entry_attrs));
static const struct attrs router_attrs =
	ATTRS("MDBA_ROUTER_???", UNTYPED(MDBA_ROUTER_UNSPEC), SHOWN(MDBA_ROUTER_PORT, put_router));
static const struct attrs group_attrs =
	ATTRS("MDBA_???", UNTYPED(MDBA_UNSPEC), NESTED(MDBA_MDB, list_attrs),
	      NESTED(MDBA_ROUTER, router_attrs));

const struct message netlink_groups_message = {
	&STRUCT(struct uapi_br_port_msg, (family, t_family), (ifindex, t_ifindex)),
	&group_attrs,
};

static const struct names reasons = NAMES("IGMPMSG_???", N(IGMPMSG_NOCACHE), N(IGMPMSG_WRONGVIF),
					  N(IGMPMSG_WHOLEPKT), N(IGMPMSG_WRVIFWHOLE));
static const struct names reasons6 = NAMES("MRT6MSG_???", N(MRT6MSG_NOCACHE), N(MRT6MSG_WRONGMIF),
					   N(MRT6MSG_WHOLEPKT), N(MRT6MSG_WRMIFWHOLE));
static const struct names report_families =
	NAMES("RTNL_FAMILY_???", N(RTNL_FAMILY_IPMR), N(RTNL_FAMILY_IP6MR));

static void show_report_family(struct decoder *d, uint64_t family)
{
	put_enum(d, names_find(&address_families, family) ? &address_families : &report_families,
		 family);
}

static const struct type t_report =
	STRUCT(struct uapi_rtgenmsg, (rtgen_family, CUSTOM(8, show_report_family)));

static const struct attrs report_attrs =
	ATTRS("IPMRA_CREPORT_???", UNTYPED(IPMRA_CREPORT_UNSPEC),
	      TYPED(IPMRA_CREPORT_MSGTYPE, ENUM8(reasons)), TYPED(IPMRA_CREPORT_VIF_ID, t_uint),
	      TYPED(IPMRA_CREPORT_SRC_ADDR, t_ipv4), TYPED(IPMRA_CREPORT_DST_ADDR, t_ipv4),
	      UNTYPED(IPMRA_CREPORT_PKT), TYPED(IPMRA_CREPORT_TABLE, t_uint));
static const struct attrs report6_attrs =
	ATTRS("IP6MRA_CREPORT_???", UNTYPED(IP6MRA_CREPORT_UNSPEC),
	      TYPED(IP6MRA_CREPORT_MSGTYPE, ENUM8(reasons6)), TYPED(IP6MRA_CREPORT_MIF_ID, t_uint),
	      TYPED(IP6MRA_CREPORT_SRC_ADDR, t_nl_ipv6), TYPED(IP6MRA_CREPORT_DST_ADDR, t_nl_ipv6),
	      UNTYPED(IP6MRA_CREPORT_PKT));

const struct message *netlink_report_message(const struct netlink *nl)
{
	static const struct message ipv4 = { &t_report, &report_attrs },
				    ipv6 = { &t_report, &report6_attrs }, other = { &t_report };

	return nl->family == RTNL_FAMILY_IPMR  ? &ipv4 :
	       nl->family == RTNL_FAMILY_IP6MR ? &ipv6 :
						 &other;
}
