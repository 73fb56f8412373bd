/* The structures of netlink's messages and attributes, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_nfgenmsg {
	uint8_t nfgen_family, version;
	uint16_t res_id;
};

struct uapi_nlmsghdr {
	uint32_t nlmsg_len;
	uint16_t nlmsg_type, nlmsg_flags;
	uint32_t nlmsg_seq, nlmsg_pid;
};

struct uapi_nlmsgerr {
	int32_t error;
	struct uapi_nlmsghdr msg;
};

struct uapi_br_boolopt_multi {
	uint32_t optval, optmask;
};

struct uapi_bridge_vlan_info {
	uint16_t flags, vid;
};

struct uapi_ifla_bridge_id {
	uint8_t prio[2], addr[6];
};

struct uapi_inet_diag_bc_op {
	uint8_t code, yes;
	uint16_t no;
};

struct uapi_inet_diag_hostcond {
	uint8_t family, prefix_len;
	int32_t port;
	uint32_t addr[];
};

struct uapi_inet_diag_markcond {
	uint32_t mark, mask;
};

struct uapi_inet_diag_meminfo {
	uint32_t idiag_rmem, idiag_wmem, idiag_fmem, idiag_tmem;
};

struct uapi_inet_diag_sockid {
	uint16_t idiag_sport, idiag_dport;
	uint32_t idiag_src[4], idiag_dst[4], idiag_if, idiag_cookie[2];
};

struct uapi_inet_diag_msg {
	uint8_t idiag_family, idiag_state, idiag_timer, idiag_retrans;
	struct uapi_inet_diag_sockid id;
	uint32_t idiag_expires, idiag_rqueue, idiag_wqueue, idiag_uid, idiag_inode;
};

struct uapi_inet_diag_req {
	uint8_t idiag_family, idiag_src_len, idiag_dst_len, idiag_ext;
	struct uapi_inet_diag_sockid id;
	uint32_t idiag_states, idiag_dbs;
};

struct uapi_inet_diag_req_v2 {
	uint8_t sdiag_family, sdiag_protocol, idiag_ext, pad;
	uint32_t idiag_states;
	struct uapi_inet_diag_sockid id;
};

struct uapi_netlink_diag_msg {
	uint8_t ndiag_family, ndiag_type, ndiag_protocol, ndiag_state;
	uint32_t ndiag_portid, ndiag_dst_portid, ndiag_dst_group, ndiag_ino, ndiag_cookie[2];
};

struct uapi_netlink_diag_req {
	uint8_t sdiag_family, sdiag_protocol;
	uint16_t pad;
	uint32_t ndiag_ino, ndiag_show, ndiag_cookie[2];
};

struct uapi_netlink_diag_ring {
	uint32_t ndr_block_size, ndr_block_nr, ndr_frame_size, ndr_frame_nr;
};

struct uapi_packet_diag_info {
	uint32_t pdi_index, pdi_version, pdi_reserve, pdi_copy_thresh, pdi_tstamp, pdi_flags;
};

struct uapi_packet_diag_msg {
	uint8_t pdiag_family, pdiag_type;
	uint16_t pdiag_num;
	uint32_t pdiag_ino, pdiag_cookie[2];
};

struct uapi_packet_diag_req {
	uint8_t sdiag_family, sdiag_protocol;
	uint16_t pad;
	uint32_t pdiag_ino, pdiag_show, pdiag_cookie[2];
};

struct uapi_packet_diag_ring {
	uint32_t pdr_block_size, pdr_block_nr, pdr_frame_size, pdr_frame_nr, pdr_retire_tmo,
		pdr_sizeof_priv, pdr_features;
};

struct uapi_tcp_bbr_info {
	uint32_t bbr_bw_lo, bbr_bw_hi, bbr_min_rtt, bbr_pacing_gain, bbr_cwnd_gain;
};

struct uapi_tcp_dctcp_info {
	uint16_t dctcp_enabled, dctcp_ce_state;
	uint32_t dctcp_alpha, dctcp_ab_ecn, dctcp_ab_tot;
};

struct uapi_tcpvegas_info {
	uint32_t tcpv_enabled, tcpv_rttcnt, tcpv_rtt, tcpv_minrtt;
};

struct uapi_unix_diag_msg {
	uint8_t udiag_family, udiag_type, udiag_state, pad;
	uint32_t udiag_ino, udiag_cookie[2];
};

struct uapi_unix_diag_req {
	uint8_t sdiag_family, sdiag_protocol;
	uint16_t pad;
	uint32_t udiag_states, udiag_ino, udiag_show, udiag_cookie[2];
};

struct uapi_unix_diag_rqlen {
	uint32_t udiag_rqueue, udiag_wqueue;
};

struct uapi_unix_diag_vfs {
	uint32_t udiag_vfs_ino, udiag_vfs_dev;
};

struct uapi_ifinfomsg {
	uint8_t ifi_family, __ifi_pad;
	uint16_t ifi_type;
	int32_t ifi_index;
	uint32_t ifi_flags, ifi_change;
};

struct uapi_ifla_cacheinfo {
	uint32_t max_reasm_len, tstamp, reachable_time, retrans_time;
};

struct uapi_ifla_port_vsi {
	uint8_t vsi_mgr_id, vsi_type_id[3], vsi_type_version, pad[3];
};

struct uapi_ifla_vf_broadcast {
	uint8_t broadcast[32];
};

struct uapi_ifla_vf_guid {
	uint32_t vf;
	uint64_t guid;
};

struct uapi_ifla_vf_link_state {
	uint32_t vf, link_state;
};

struct uapi_ifla_vf_mac {
	uint32_t vf;
	uint8_t mac[32];
};

struct uapi_ifla_vf_rate {
	uint32_t vf, min_tx_rate, max_tx_rate;
};

struct uapi_ifla_vf_trust {
	uint32_t vf, setting;
};

struct uapi_ifla_vf_tx_rate {
	uint32_t vf, rate;
};

struct uapi_ifla_vf_vlan {
	uint32_t vf, vlan, qos;
};

struct uapi_ifla_vf_vlan_info {
	uint32_t vf, vlan, qos;
	uint16_t vlan_proto;
};

struct uapi_rtnl_link_ifmap {
	uint64_t mem_start, mem_end, base_addr;
	uint16_t irq;
	uint8_t dma, port;
};

struct uapi_rtnl_link_stats {
	uint32_t rx_packets, tx_packets, rx_bytes, tx_bytes, rx_errors, tx_errors, rx_dropped,
		tx_dropped, multicast, collisions, rx_length_errors, rx_over_errors, rx_crc_errors,
		rx_frame_errors, rx_fifo_errors, rx_missed_errors, tx_aborted_errors,
		tx_carrier_errors, tx_fifo_errors, tx_heartbeat_errors, tx_window_errors,
		rx_compressed, tx_compressed, rx_nohandler;
};

struct uapi_rtnl_link_stats64 {
	uint64_t rx_packets, tx_packets, rx_bytes, tx_bytes, rx_errors, tx_errors, rx_dropped,
		tx_dropped, multicast, collisions, rx_length_errors, rx_over_errors, rx_crc_errors,
		rx_frame_errors, rx_fifo_errors, rx_missed_errors, tx_aborted_errors,
		tx_carrier_errors, tx_fifo_errors, tx_heartbeat_errors, tx_window_errors,
		rx_compressed, tx_compressed, rx_nohandler, rx_otherhost_dropped;
};

struct uapi_fib_rule_hdr {
	uint8_t family, dst_len, src_len, tos, table, res1, res2, action;
	uint32_t flags;
};

struct uapi_fib_rule_port_range {
	uint16_t start, end;
};

struct uapi_fib_rule_uid_range {
	uint32_t start, end;
};

struct uapi_gnet_stats_basic {
	uint64_t bytes;
	uint32_t packets;
};

struct uapi_gnet_stats_queue {
	uint32_t qlen, backlog, drops, requeues, overlimits;
};

struct uapi_gnet_stats_rate_est {
	uint32_t bps, pps;
};

struct uapi_gnet_stats_rate_est64 {
	uint64_t bps, pps;
};

struct uapi_ifa_cacheinfo {
	uint32_t ifa_prefered, ifa_valid, cstamp, tstamp;
};

struct uapi_ifaddrlblmsg {
	uint8_t ifal_family, __ifal_reserved, ifal_prefixlen, ifal_flags;
	uint32_t ifal_index, ifal_seq;
};

struct uapi_ifaddrmsg {
	uint8_t ifa_family, ifa_prefixlen, ifa_flags, ifa_scope;
	uint32_t ifa_index;
};

struct uapi_nda_cacheinfo {
	uint32_t ndm_confirmed, ndm_used, ndm_updated, ndm_refcnt;
};

struct uapi_ndmsg {
	uint8_t ndm_family, ndm_pad1;
	uint16_t ndm_pad2;
	int32_t ndm_ifindex;
	uint16_t ndm_state;
	uint8_t ndm_flags, ndm_type;
};

struct uapi_ndt_config {
	uint16_t ndtc_key_len, ndtc_entry_size;
	uint32_t ndtc_entries, ndtc_last_flush, ndtc_last_rand, ndtc_hash_rnd, ndtc_hash_mask,
		ndtc_hash_chain_gc, ndtc_proxy_qlen;
};

struct uapi_ndt_stats {
	uint64_t ndts_allocs, ndts_destroys, ndts_hash_grows, ndts_res_failed, ndts_lookups,
		ndts_hits, ndts_rcv_probes_mcast, ndts_rcv_probes_ucast, ndts_periodic_gc_runs,
		ndts_forced_gc_runs, ndts_table_fulls;
};

struct uapi_ndtmsg {
	uint8_t ndtm_family, ndtm_pad1;
	uint16_t ndtm_pad2;
};

struct uapi_netconfmsg {
	uint8_t ncm_family;
};

struct uapi_nhmsg {
	uint8_t nh_family, nh_scope, nh_protocol, resvd;
	uint32_t nh_flags;
};

struct uapi_rta_cacheinfo {
	uint32_t rta_clntref, rta_lastuse;
	int32_t rta_expires;
	uint32_t rta_error, rta_used, rta_id, rta_ts, rta_tsage;
};

struct uapi_rta_mfc_stats {
	uint64_t mfcs_packets, mfcs_bytes, mfcs_wrong_if;
};

struct uapi_rtgenmsg {
	uint8_t rtgen_family;
};

struct uapi_rtmsg {
	uint8_t rtm_family, rtm_dst_len, rtm_src_len, rtm_tos, rtm_table, rtm_protocol, rtm_scope,
		rtm_type;
	uint32_t rtm_flags;
};

struct uapi_rtnexthop {
	uint16_t rtnh_len;
	uint8_t rtnh_flags, rtnh_hops;
	int32_t rtnh_ifindex;
};

struct uapi_tc_estimator {
	int8_t interval;
	uint8_t ewma_log;
};

struct uapi_tc_sizespec {
	uint8_t cell_log, size_log;
	int16_t cell_align;
	int32_t overhead;
	uint32_t linklayer, mpu, mtu, tsize;
};

struct uapi_tc_stats {
	uint64_t bytes;
	uint32_t packets, drops, overlimits, bps, pps, qlen, backlog;
};

struct uapi_tcmsg {
	uint8_t tcm_family, tcm__pad1;
	uint16_t tcm__pad2;
	int32_t tcm_ifindex;
	uint32_t tcm_handle, tcm_parent, tcm_info;
};

struct uapi_genlmsghdr {
	uint8_t cmd, version;
	uint16_t reserved;
};

struct uapi_nlattr {
	uint16_t nla_len, nla_type;
};

struct uapi_if_stats_msg {
	uint8_t family, pad1;
	uint16_t pad2;
	uint32_t ifindex, filter_mask;
};

struct uapi_bridge_vlan_xstats {
	uint64_t rx_bytes, rx_packets, tx_bytes, tx_packets;
	uint16_t vid, flags;
	uint32_t pad2;
};

struct uapi_bridge_stp_xstats {
	uint64_t transition_blk, transition_fwd, rx_bpdu, tx_bpdu, rx_tcn, tx_tcn;
};

struct uapi_br_mcast_stats {
	uint64_t igmp_v1queries[2], igmp_v2queries[2], igmp_v3queries[2], igmp_leaves[2],
		igmp_v1reports[2], igmp_v2reports[2], igmp_v3reports[2], igmp_parse_errors,
		mld_v1queries[2], mld_v2queries[2], mld_leaves[2], mld_v1reports[2],
		mld_v2reports[2], mld_parse_errors, mcast_bytes[2], mcast_packets[2];
};

struct uapi_br_port_msg {
	uint8_t family;
	uint32_t ifindex;
};

struct uapi_mpls_link_stats {
	uint64_t rx_packets, tx_packets, rx_bytes, tx_bytes, rx_errors, tx_errors, rx_dropped,
		tx_dropped, rx_noroute;
};

struct uapi_tcamsg {
	uint8_t tca_family, tca__pad1;
	uint16_t tca__pad2;
};

struct uapi_dcbmsg {
	uint8_t dcb_family, cmd;
	uint16_t dcb_pad;
};

struct uapi_packet_diag_mclist {
	uint32_t pdmc_index, pdmc_count;
	uint16_t pdmc_type, pdmc_alen;
	uint8_t pdmc_addr[32];
};

struct uapi_smc_diag_req {
	uint8_t diag_family, pad[2], diag_ext;
	struct uapi_inet_diag_sockid id;
};

struct uapi_smc_diag_msg {
	uint8_t diag_family, diag_state;
	union {
		uint8_t diag_mode, diag_fallback;
	};
	uint8_t diag_shutdown;
	struct uapi_inet_diag_sockid id;
	uint32_t diag_uid;
	uint64_t diag_inode;
};

struct uapi_smc_diag_cursor {
	uint16_t reserved, wrap;
	uint32_t count;
};

struct uapi_smc_diag_conninfo {
	uint32_t token, sndbuf_size, rmbe_size, peer_rmbe_size;
	struct uapi_smc_diag_cursor rx_prod, rx_cons, tx_prod, tx_cons;
	uint8_t rx_prod_flags, rx_conn_state_flags, tx_prod_flags, tx_conn_state_flags;
	struct uapi_smc_diag_cursor tx_prep, tx_sent, tx_fin;
};

struct uapi_smc_diag_linkinfo {
	uint8_t link_id, ibname[64], ibport, gid[40], peer_gid[40];
};

struct uapi_smc_diag_lgrinfo {
	struct uapi_smc_diag_linkinfo lnk[1];
	uint8_t role;
};

struct uapi_smc_diag_fallback {
	uint32_t reason, peer_diagnosis;
};

struct uapi_smcd_diag_dmbinfo {
	uint32_t linkid;
	uint64_t peer_gid, my_gid, token, peer_token;
};
