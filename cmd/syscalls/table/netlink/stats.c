/* RTM_GETSTATS: the counters of a link. */
#include "cmd/syscalls/table/netlink/netlink.h"
#include "cmd/syscalls/table/uapi/netlink.h"

#include <sys/socket.h>

#include <linux/if_bonding.h>
#include <linux/if_bridge.h>
#include <linux/if_link.h>
#include <linux/mpls.h>

static const struct names directions = DECIMAL_NAMES(NULL, N(BR_MCAST_DIR_RX), N(BR_MCAST_DIR_TX));
static const struct names kinds =
	NAMES("1<<IFLA_STATS_???", BIT(IFLA_STATS_UNSPEC), BIT(IFLA_STATS_LINK_64),
	      BIT(IFLA_STATS_LINK_XSTATS), BIT(IFLA_STATS_LINK_XSTATS_SLAVE),
	      BIT(IFLA_STATS_LINK_OFFLOAD_XSTATS), BIT(IFLA_STATS_AF_SPEC));

static const struct type t_both = ARRAY(t_u64, CONST(2), .names = &directions);
static const struct type t_vlan =
	STRUCT(struct uapi_bridge_vlan_xstats, (rx_bytes, t_u64), (rx_packets, t_u64),
	       (tx_bytes, t_u64), (tx_packets, t_u64), (vid, t_u64), (flags, FLAGS(vlan_flags)),
	       (pad2, t_hex, .when = IF_NONZERO));
static const struct type t_multicast =
	STRUCT(struct uapi_br_mcast_stats, (igmp_v1queries, t_both), (igmp_v2queries, t_both),
	       (igmp_v3queries, t_both), (igmp_leaves, t_both), (igmp_v1reports, t_both),
	       (igmp_v2reports, t_both), (igmp_v3reports, t_both), (igmp_parse_errors, t_u64),
	       (mld_v1queries, t_both), (mld_v2queries, t_both), (mld_leaves, t_both),
	       (mld_v1reports, t_both), (mld_v2reports, t_both), (mld_parse_errors, t_u64),
	       (mcast_bytes, t_both), (mcast_packets, t_both));
static const struct type t_tree =
	STRUCT(struct uapi_bridge_stp_xstats, (transition_blk, t_u64), (transition_fwd, t_u64),
	       (rx_bpdu, t_u64), (tx_bpdu, t_u64), (rx_tcn, t_u64), (tx_tcn, t_u64));
static const struct type t_labels =
	STRUCT(struct uapi_mpls_link_stats, (rx_packets, t_u64), (tx_packets, t_u64),
	       (rx_bytes, t_u64), (tx_bytes, t_u64), (rx_errors, t_u64), (tx_errors, t_u64),
	       (rx_dropped, t_u64), (tx_dropped, t_u64), (rx_noroute, t_u64));

static const struct attrs bridge_attrs =
	ATTRS("BRIDGE_XSTATS_???", UNTYPED(BRIDGE_XSTATS_UNSPEC),
	      GROWING(BRIDGE_XSTATS_VLAN, t_vlan), GROWING(BRIDGE_XSTATS_MCAST, t_multicast),
	      UNTYPED(BRIDGE_XSTATS_PAD), GROWING(BRIDGE_XSTATS_STP, t_tree));
static const struct attrs lacp_attrs =
	ATTRS("BOND_3AD_STAT_???", TYPED(BOND_3AD_STAT_LACPDU_RX, t_u64),
	      TYPED(BOND_3AD_STAT_LACPDU_TX, t_u64), TYPED(BOND_3AD_STAT_LACPDU_UNKNOWN_RX, t_u64),
	      TYPED(BOND_3AD_STAT_LACPDU_ILLEGAL_RX, t_u64), TYPED(BOND_3AD_STAT_MARKER_RX, t_u64),
	      TYPED(BOND_3AD_STAT_MARKER_TX, t_u64), TYPED(BOND_3AD_STAT_MARKER_RESP_RX, t_u64),
	      TYPED(BOND_3AD_STAT_MARKER_RESP_TX, t_u64),
	      TYPED(BOND_3AD_STAT_MARKER_UNKNOWN_RX, t_u64), UNTYPED(BOND_3AD_STAT_PAD));
static const struct attrs bond_attrs =
	ATTRS("BOND_XSTATS_???", UNTYPED(BOND_XSTATS_UNSPEC), NESTED(BOND_XSTATS_3AD, lacp_attrs));
static const struct attrs kind_attrs = ATTRS(
	"LINK_XSTATS_TYPE_???", UNTYPED(LINK_XSTATS_TYPE_UNSPEC),
	NESTED(LINK_XSTATS_TYPE_BRIDGE, bridge_attrs), NESTED(LINK_XSTATS_TYPE_BOND, bond_attrs));
static const struct attrs offload_attrs =
	ATTRS("IFLA_OFFLOAD_XSTATS_???", UNTYPED(IFLA_OFFLOAD_XSTATS_UNSPEC),
	      TYPED(IFLA_OFFLOAD_XSTATS_CPU_HIT, t_link_stats64),
	      UNTYPED(IFLA_OFFLOAD_XSTATS_HW_S_INFO), UNTYPED(IFLA_OFFLOAD_XSTATS_L3_STATS));
static const struct attrs mpls_attrs =
	ATTRS("MPLS_STATS_???", UNTYPED(MPLS_STATS_UNSPEC), GROWING(MPLS_STATS_LINK, t_labels));
static const struct attr family_list[] = { NESTED(AF_MPLS, mpls_attrs) };
static const struct attrs family_attrs = { NULL, family_list, ARRAY_SIZE(family_list),
					   &address_families };
static const struct attrs stats_attrs =
	ATTRS("IFLA_STATS_???", UNTYPED(IFLA_STATS_UNSPEC),
	      TYPED(IFLA_STATS_LINK_64, t_link_stats64), NESTED(IFLA_STATS_LINK_XSTATS, kind_attrs),
	      NESTED(IFLA_STATS_LINK_XSTATS_SLAVE, kind_attrs),
	      NESTED(IFLA_STATS_LINK_OFFLOAD_XSTATS, offload_attrs),
	      NESTED(IFLA_STATS_AF_SPEC, family_attrs));

const struct message netlink_stats_message = {
	&STRUCT(struct uapi_if_stats_msg, (family, t_family), (pad1, t_hex, .when = IF_NONZERO),
		(pad2, t_hex, .when = IF_NONZERO), (ifindex, t_ifindex),
		(filter_mask, FLAGS(kinds))),
	&stats_attrs,
};
