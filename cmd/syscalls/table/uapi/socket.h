/* The structures of socket addresses, options and control messages, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_in_addr {
	uint32_t s_addr;
};

struct uapi_in_pktinfo {
	int32_t ipi_ifindex;
	struct uapi_in_addr ipi_spec_dst, ipi_addr;
};

struct uapi_sockaddr_in {
	uint16_t sin_family, sin_port;
	struct uapi_in_addr sin_addr;
	uint8_t sin_zero[8];
};

struct uapi_ucred {
	int32_t pid;
	uint32_t uid, gid;
};

struct uapi_mctp_addr {
	uint8_t s_addr;
};

struct uapi_sockaddr_alg_new {
	uint16_t salg_family;
	uint8_t salg_type[14];
	uint32_t salg_feat, salg_mask;
	uint8_t salg_name[];
};

struct uapi_in6_addr {
	union {
		uint8_t __u6_addr8[16];
		uint16_t __u6_addr16[8];
		uint32_t __u6_addr32[4];
	} __in6_u;
};

struct uapi_sockaddr_in6 {
	uint16_t sin6_family, sin6_port;
	uint32_t sin6_flowinfo;
	struct uapi_in6_addr sin6_addr;
	uint32_t sin6_scope_id;
};

struct uapi_sockaddr_ll {
	uint16_t sll_family, sll_protocol;
	int32_t sll_ifindex;
	uint16_t sll_hatype;
	uint8_t sll_pkttype, sll_halen, sll_addr[8];
};

struct uapi_sockaddr_mctp {
	uint16_t smctp_family, __smctp_pad0;
	uint32_t smctp_network;
	struct uapi_mctp_addr smctp_addr;
	uint8_t smctp_type, smctp_tag, __smctp_pad1;
};

struct uapi_sockaddr_nfc {
	uint16_t sa_family;
	uint32_t dev_idx, target_idx, nfc_protocol;
};

struct uapi_sockaddr_nfc_llcp {
	uint16_t sa_family;
	uint32_t dev_idx, target_idx, nfc_protocol;
	uint8_t dsap, ssap;
	char service_name[63];
	uint64_t service_name_len;
};

struct uapi_sockaddr_nl {
	uint16_t nl_family, nl_pad;
	uint32_t nl_pid, nl_groups;
};

struct uapi_sockaddr_qrtr {
	uint16_t sq_family;
	uint32_t sq_node, sq_port;
};

struct uapi_sockaddr_rxrpc {
	uint16_t srx_family, srx_service, transport_type, transport_len;
	union {
		uint16_t family;
		struct uapi_sockaddr_in sin;
		struct uapi_sockaddr_in6 sin6;
	} transport;
};

struct uapi_sockaddr_storage {
	uint16_t ss_family;
	char __ss_padding[118];
	uint64_t __ss_align;
};

struct uapi_sockaddr_un {
	uint16_t sun_family;
	char sun_path[108];
};

struct uapi_sockaddr_vm {
	uint16_t svm_family, svm_reserved1;
	uint32_t svm_port, svm_cid;
	uint8_t svm_flags, svm_zero[3];
};

struct uapi_x25_address {
	char x25_addr[16];
};

struct uapi_sockaddr_x25 {
	uint16_t sx25_family;
	struct uapi_x25_address sx25_addr;
};

struct uapi_sockaddr_xdp {
	uint16_t sxdp_family, sxdp_flags;
	uint32_t sxdp_ifindex, sxdp_queue_id, sxdp_shared_umem_fd;
};

struct uapi_ip_mreq {
	struct uapi_in_addr imr_multiaddr, imr_interface;
};

struct uapi_ipv6_mreq {
	struct uapi_in6_addr ipv6mr_multiaddr;
	int32_t ipv6mr_ifindex;
};

struct uapi_linger {
	int32_t l_onoff, l_linger;
};

struct uapi_packet_mreq {
	int32_t mr_ifindex;
	uint16_t mr_type, mr_alen;
	uint8_t mr_address[8];
};

struct uapi_tpacket_req {
	uint32_t tp_block_size, tp_block_nr, tp_frame_size, tp_frame_nr;
};

struct uapi_tpacket_stats_v3 {
	uint32_t tp_packets, tp_drops, tp_freeze_q_cnt;
};
