/* Socket addresses, family by family. */
#include "cmd/syscalls/table/net/socket.h"
#include "cmd/syscalls/table/uapi/socket.h"

#include <netinet/in.h>
#include <sys/un.h>

#include <linux/if_alg.h>
#include <linux/if_packet.h>
#include <linux/if_xdp.h>
#include <linux/mctp.h>
#include <linux/netlink.h>
#include <linux/nfc.h>
#include <linux/qrtr.h>
#include <linux/rxrpc.h>
#include <linux/vm_sockets.h>
#include <linux/x25.h>

/* An address, aligned and padded with zeros. */
union address {
	struct uapi_sockaddr_storage storage;
	struct uapi_sockaddr_un local;
	struct uapi_sockaddr_in inet;
	struct uapi_sockaddr_in6 inet6;
	struct uapi_sockaddr_ll packet;
	struct uapi_sockaddr_xdp xdp;
	struct uapi_sockaddr_rxrpc rxrpc;
	struct uapi_sockaddr_nfc_llcp nfc;
	struct uapi_sockaddr_alg_new alg;
	uint8_t bytes[SOCKADDR_MAX];
};

#define AFTER_FAMILY sizeof(sa_family_t)

static void put_unix(struct decoder *d, const union address *address, size_t size)
{
	const char *path = address->local.sun_path;
	size_t len = MIN(size - AFTER_FAMILY, sizeof(address->local.sun_path));

	member(d, "sun_path");
	if (path[0] || d->json) {
		put_quoted(d, path, path[0] ? strnlen(path, len) : len, 0);
	} else {
		put_raw(d, "@");
		put_quoted(d, path + 1, len - 1, 0);
	}
}

static void put_inet_members(struct decoder *d, const struct uapi_sockaddr_in *inet)
{
	put_port(member(d, "sin_port"), &inet->sin_port);
	put_ip(d, "sin_addr", AF_INET, &inet->sin_addr, sizeof(inet->sin_addr));
}

static void put_inet6_members(struct decoder *d, const struct uapi_sockaddr_in6 *inet6, size_t size)
{
	put_port(member(d, "sin6_port"), &inet6->sin6_port);
	put_be32(member(d, "sin6_flowinfo"), &inet6->sin6_flowinfo);
	put_ip(d, "sin6_addr", AF_INET6, &inet6->sin6_addr, sizeof(inet6->sin6_addr));
	if (size <= offsetof(struct uapi_sockaddr_in6, sin6_scope_id))
		return;
	member(d, "sin6_scope_id");
	if (IN6_IS_ADDR_LINKLOCAL(&inet6->sin6_addr) || IN6_IS_ADDR_MC_LINKLOCAL(&inet6->sin6_addr))
		put_ifindex(d, inet6->sin6_scope_id);
	else
		put_uint(d, inet6->sin6_scope_id);
}

static void put_inet(struct decoder *d, const union address *address, size_t size)
{
	put_inet_members(d, &address->inet);
}

static void put_inet6(struct decoder *d, const union address *address, size_t size)
{
	put_inet6_members(d, &address->inet6, size);
}

static const struct type t_netlink =
	STRUCT(struct uapi_sockaddr_nl, (nl_pad, t_hex, .when = IF_NONZERO), (nl_pid, t_pid),
	       (nl_groups, t_mask));

static const struct names packet_types = NAMES(
	"PACKET_???", N(PACKET_HOST), N(PACKET_BROADCAST), N(PACKET_MULTICAST), N(PACKET_OTHERHOST),
	N(PACKET_OUTGOING), N(PACKET_LOOPBACK), N(PACKET_USER), N(PACKET_KERNEL));

static const struct type t_packet =
	STRUCT(struct uapi_sockaddr_ll, (sll_protocol, t_ethertype), (sll_ifindex, t_ifindex),
	       (sll_hatype, t_device_type), (sll_pkttype, ENUM(packet_types)), (sll_halen, t_uint));

static void put_packet(struct decoder *d, const union address *address, size_t size)
{
	size_t start = offsetof(struct uapi_sockaddr_ll, sll_addr), len = address->packet.sll_halen;

	if (!len)
		return;
	put_open(member(d, "sll_addr"), GROUP_ARRAY);
	for (size_t i = 0; i < len && start + i < size; i++)
		put_hex(d, address->bytes[start + i]);
	if (start + len > size)
		put_more(d);
	put_close(d);
}

static const struct names vsock_cids = NAMES(NULL, N(VMADDR_CID_HYPERVISOR), N(VMADDR_CID_LOCAL),
					     N(VMADDR_CID_HOST), N(VMADDR_CID_ANY));
static const struct names vsock_ports = NAMES(NULL, N(VMADDR_PORT_ANY));
static const struct names vsock_flags = NAMES("VMADDR_FLAG_???", N(VMADDR_FLAG_TO_HOST));

static const struct type t_vsock =
	STRUCT(struct uapi_sockaddr_vm, (svm_reserved1, t_hex, .when = IF_NONZERO),
	       (svm_cid, ENUM(vsock_cids)), (svm_port, ENUM(vsock_ports)),
	       (svm_flags, FLAGS(vsock_flags)), (svm_zero, t_hex_bytes, .when = IF_NONZERO));

static const struct names xdp_flags =
	NAMES("XDP_???", N(XDP_SHARED_UMEM), N(XDP_COPY), N(XDP_ZEROCOPY), N(XDP_USE_NEED_WAKEUP),
	      V(XDP_USE_SG, 0x10));

static const struct type t_xdp = STRUCT(struct uapi_sockaddr_xdp, (sxdp_flags, FLAGS(xdp_flags)),
					(sxdp_ifindex, t_ifindex), (sxdp_queue_id, t_uint));

static void put_xdp(struct decoder *d, const union address *address, size_t size)
{
	if (address->xdp.sxdp_flags & XDP_SHARED_UMEM)
		put_fd(member(d, "sxdp_shared_umem_fd"), address->xdp.sxdp_shared_umem_fd);
	else if (address->xdp.sxdp_shared_umem_fd)
		put_hex(member(d, "sxdp_shared_umem_fd"), address->xdp.sxdp_shared_umem_fd);
}

static const struct names alg_flags =
	NAMES("CRYPTO_ALG_???", V(CRYPTO_ALG_KERN_DRIVER_ONLY, 0x1000));

static void show_alg_flags(struct decoder *d, uint64_t flags)
{
	if (flags & 0x1000 && d->constants == CONST_ABBREV && !d->json) {
		put_hex(d, flags);
		put_open(d, GROUP_COMMENT);
		put_flags(d, &alg_flags, flags);
		put_close(d);
	} else {
		put_flags(d, &alg_flags, flags);
	}
}

static const struct type t_alg =
	STRUCT(struct uapi_sockaddr_alg_new, (salg_type, t_chars),
	       (salg_feat, CUSTOM(32, show_alg_flags)), (salg_mask, CUSTOM(32, show_alg_flags)));

static void put_alg(struct decoder *d, const union address *address, size_t size)
{
	put_chars(member(d, "salg_name"), address->bytes + sizeof(address->alg),
		  size - sizeof(address->alg));
}

static const struct names qrtr_nodes = NAMES(NULL, N(QRTR_NODE_BCAST));
static const struct names qrtr_ports = NAMES(NULL, N(QRTR_PORT_CTRL));

static const struct type t_qrtr =
	STRUCT(struct uapi_sockaddr_qrtr, (sq_node, ENUM(qrtr_nodes)), (sq_port, ENUM(qrtr_ports)));

static const struct names mctp_networks = NAMES(NULL, N(MCTP_NET_ANY));
static const struct names mctp_addresses = NAMES(NULL, N(MCTP_ADDR_NULL), N(MCTP_ADDR_ANY));

static const struct type t_mctp =
	STRUCT(struct uapi_sockaddr_mctp, (__smctp_pad0, t_hex, .when = IF_NONZERO),
	       (smctp_network, ENUM(mctp_networks)),
	       (smctp_addr, STRUCT(struct uapi_mctp_addr, (s_addr, ENUM(mctp_addresses)))),
	       (smctp_type, t_hex), (smctp_tag, t_hex), (__smctp_pad1, t_hex, .when = IF_NONZERO));

static void put_ax25(struct decoder *d, const union address *address, size_t size)
{
	put_ax25_members(d, address->bytes, size);
}

static void put_ipx(struct decoder *d, const union address *address, size_t size)
{
	const uint8_t *bytes = address->bytes;

	put_port(member(d, "sipx_port"), bytes + 2);
	put_raw(member(d, "sipx_network"), "htonl(");
	put_hex(d, __builtin_bswap32(load_uint(bytes + 4, 4)));
	put_raw(d, ")");
	put_open(member(d, "sipx_node"), GROUP_ARRAY);
	for (size_t i = 8; i < 14; i++)
		put_mask(d, bytes[i], 2);
	put_close(d);
	put_mask(member(d, "sipx_type"), bytes[14], 2);
	if (bytes[15])
		put_hex(member(d, "sipx_zero"), bytes[15]);
}

static const struct type t_x25 =
	STRUCT(struct uapi_sockaddr_x25,
	       (sx25_addr, STRUCT(struct uapi_x25_address, (x25_addr, t_chars))));

static const struct names nfc_protocols =
	NAMES("NFC_PROTO_???", N(NFC_PROTO_JEWEL), N(NFC_PROTO_MIFARE), N(NFC_PROTO_FELICA),
	      N(NFC_PROTO_ISO14443), N(NFC_PROTO_NFC_DEP), N(NFC_PROTO_ISO14443_B),
	      N(NFC_PROTO_ISO15693));

static const struct names nfc_services =
	NAMES(NULL, V(LLCP_SAP_SDP, 1), V(LLCP_SAP_IP, 2), V(LLCP_SAP_OBEX, 3), V(LLCP_SAP_SNEP, 4),
	      V(LLCP_SAP_MAX, 0xff));

static const struct type t_nfc = STRUCT(struct uapi_sockaddr_nfc, (dev_idx, t_uint),
					(target_idx, t_hex), (nfc_protocol, ENUM(nfc_protocols)));

static void put_nfc(struct decoder *d, const union address *address, size_t size)
{
	const struct uapi_sockaddr_nfc_llcp *nfc = &address->nfc;
	size_t word = decode_word(d);
	size_t len_at = roundup(offsetof(struct uapi_sockaddr_nfc_llcp, service_name) +
					sizeof(nfc->service_name),
				word);
	uint64_t len = load_uint(address->bytes + len_at, word);

	if (size < len_at + word) {
		if (size > sizeof(struct uapi_sockaddr_nfc))
			put_more(d);
		return;
	}
	put_explained(member(d, "dsap"), &nfc_services, nfc->dsap);
	put_explained(member(d, "ssap"), &nfc_services, nfc->ssap);
	put_quoted(member(d, "service_name"), nfc->service_name,
		   MIN(len, sizeof(nfc->service_name)), 0);
	put_uint(member(d, "service_name_len"), len);
}

static const struct names rxrpc_services =
	NAMES("???_SERVICE", V(CM_SERVICE, 1), V(FS_SERVICE, 1), V(YFS_FS_SERVICE, 2500),
	      V(YFS_CM_SERVICE, 2501), V(YFS_VL_SERVICE, 2503));

static void put_rxrpc(struct decoder *d, const union address *address, size_t size)
{
	const struct uapi_sockaddr_rxrpc *rxrpc = &address->rxrpc;
	size_t start = offsetof(struct uapi_sockaddr_rxrpc, transport);
	size_t len = MIN(rxrpc->transport_len, size - start);
	sa_family_t family = rxrpc->transport.family;

	put_explained(member(d, "srx_service"), &rxrpc_services, rxrpc->srx_service);
	put_enum(member(d, "transport_type"), &socket_types, rxrpc->transport_type);
	put_uint(member(d, "transport_len"), rxrpc->transport_len);
	put_open(member(d, "transport"), GROUP_STRUCT);
	if (family == AF_INET || family == AF_INET6) {
		put_open(member(d, family == AF_INET ? "sin" : "sin6"), GROUP_STRUCT);
		put_value(member(d, family == AF_INET ? "sin_family" : "sin6_family"), &t_family,
			  family);
		if (len < (family == AF_INET ? offsetof(struct uapi_sockaddr_in, sin_addr) + 4 :
					       offsetof(struct uapi_sockaddr_in6, sin6_scope_id)))
			put_quoted(unlabelled(d, "data"), address->bytes + start + AFTER_FAMILY,
				   len - MIN(len, AFTER_FAMILY), 0);
		else if (family == AF_INET)
			put_inet_members(d, &rxrpc->transport.sin);
		else
			put_inet6_members(d, &rxrpc->transport.sin6, len);
		put_close(d);
	} else {
		put_value(member(d, "family"), &t_family, family);
		if (len > AFTER_FAMILY)
			put_quoted(unlabelled(d, "data"), address->bytes + start + AFTER_FAMILY,
				   len - AFTER_FAMILY, 0);
	}
	put_close(d);
}

static const struct names ieee802154_kinds =
	NAMES("IEEE802154_ADDR_???", V(IEEE802154_ADDR_NONE, 0), V(IEEE802154_ADDR_SHORT, 2),
	      V(IEEE802154_ADDR_LONG, 3));

static const struct names ieee802154_pans = NAMES(NULL, V(IEEE802154_PANID_BROADCAST, 0xffff));
static const struct names ieee802154_addresses =
	NAMES(NULL, V(IEEE802154_ADDR_UNDEF, 0xfffe), V(IEEE802154_ADDR_BROADCAST, 0xffff));

static void put_ieee802154(struct decoder *d, const union address *address, size_t size)
{
	uint32_t kind = load_uint(address->bytes + 4, 4);

	put_open(member(d, "addr"), GROUP_STRUCT);
	put_explained(member(d, "addr_type"), &ieee802154_kinds, kind);
	put_explained(member(d, "pan_id"), &ieee802154_pans, load_uint(address->bytes + 8, 2));
	if (kind == 2)
		put_explained(member(d, "short_addr"), &ieee802154_addresses,
			      load_uint(address->bytes + 10, 2));
	else if (kind)
		put_hwaddr(member(d, "hwaddr"), address->bytes + 10, 8);
	put_close(d);
}

static const struct names hci_channels =
	NAMES("HCI_CHANNEL_???", V(HCI_CHANNEL_RAW, 0), V(HCI_CHANNEL_USER, 1),
	      V(HCI_CHANNEL_MONITOR, 2), V(HCI_CHANNEL_CONTROL, 3), V(HCI_CHANNEL_LOGGING, 4));
static const struct names bdaddr_types =
	NAMES("BDADDR_???", V(BDADDR_BREDR, 0), V(BDADDR_LE_PUBLIC, 1), V(BDADDR_LE_RANDOM, 2));
static const struct names l2cap_psms =
	NAMES("L2CAP_PSM_???", V(L2CAP_PSM_SDP, 1), V(L2CAP_PSM_RFCOMM, 3), V(L2CAP_PSM_3DSP, 0x21),
	      V(L2CAP_PSM_IPSP, 0x23), V(L2CAP_PSM_LE_DYN_START, 0x80),
	      V(L2CAP_PSM_LE_DYN_END, 0xff), V(L2CAP_PSM_DYN_START, 0x1001),
	      V(L2CAP_PSM_AUTO_END, 0x10ff), V(L2CAP_PSM_DYN_END, 0xffff));
static const struct names l2cap_cids =
	NAMES("L2CAP_CID_???", V(L2CAP_CID_SIGNALING, 1), V(L2CAP_CID_CONN_LESS, 2),
	      V(L2CAP_CID_A2MP, 3), V(L2CAP_CID_ATT, 4), V(L2CAP_CID_LE_SIGNALING, 5),
	      V(L2CAP_CID_SMP, 6), V(L2CAP_CID_SMP_BREDR, 7), V(L2CAP_CID_DYN_START, 0x40),
	      V(L2CAP_CID_LE_DYN_END, 0x7f), V(L2CAP_CID_DYN_END, 0xffff));

/* `base` starts the range of dynamic numbers that `value` lies in, or is 0. */
static void put_l2cap_number(struct decoder *d, const struct names *names, uint16_t value,
			     uint16_t base)
{
	put_raw(d, "htobs(");
	if (!base || names_find(names, value)) {
		put_enum(d, names, value);
	} else if (put_symbolic(d, GROUP_TEXT, value, FORMAT_HEX)) {
		put_enum(d, names, base);
		put_raw(d, "+");
		put_uint(d, value - base);
		put_close(d);
	}
	put_raw(d, ")");
}

/* The protocols' addresses can be told apart only by their sizes. */
static void put_bluetooth(struct decoder *d, const union address *address, size_t size)
{
	const uint8_t *bytes = address->bytes;
	uint16_t first = load_uint(bytes + 2, 2), cid = load_uint(bytes + 10, 2);

	switch (size) {
	case 4:
	case 6:
		put_raw(member(d, "hci_dev"), "htobs(");
		put_uint(d, first);
		put_raw(d, ")");
		if (size == 6)
			put_enum(member(d, "hci_channel"), &hci_channels, load_uint(bytes + 4, 2));
		break;
	case 8:
		put_hwaddr(member(d, "sco_bdaddr"), bytes + 2, 6);
		break;
	case 10:
		put_hwaddr(member(d, "rc_bdaddr"), bytes + 2, 6);
		put_uint(member(d, "rc_channel"), bytes[8]);
		break;
	case 12:
	case 14:
		put_l2cap_number(member(d, "l2_psm"), &l2cap_psms, first,
				 first > 0x1000		  ? 0x1001 :
				 (first & 0xff80) == 0x80 ? 0x80 :
							    0);
		put_hwaddr(member(d, "l2_bdaddr"), bytes + 4, 6);
		put_l2cap_number(member(d, "l2_cid"), &l2cap_cids, cid, cid > 0x40 ? 0x40 : 0);
		if (size == 14)
			put_enum(member(d, "l2_bdaddr_type"), &bdaddr_types, bytes[12]);
		break;
	default:
		put_quoted(member(d, "sa_data"), bytes + AFTER_FAMILY, size - AFTER_FAMILY, 0);
	}
}

/* A family's members are its `fields`, then whatever `put` adds. */
static const struct family {
	uint8_t min_size;
	const struct type *fields;
	void (*put)(struct decoder *d, const union address *address, size_t size);
} families[] = {
	[AF_UNIX] = { AFTER_FAMILY + 1, NULL, put_unix },
	[AF_INET] = { sizeof(struct uapi_sockaddr_in), NULL, put_inet },
	[AF_AX25] = { 16, NULL, put_ax25 },
	[AF_IPX] = { 16, NULL, put_ipx },
	[AF_X25] = { sizeof(struct uapi_sockaddr_x25), &t_x25 },
	[AF_INET6] = { offsetof(struct uapi_sockaddr_in6, sin6_scope_id), NULL, put_inet6 },
	[AF_NETLINK] = { sizeof(struct uapi_sockaddr_nl), &t_netlink },
	[AF_PACKET] = { sizeof(struct uapi_sockaddr_ll), &t_packet, put_packet },
	[AF_BLUETOOTH] = { AFTER_FAMILY + 1, NULL, put_bluetooth },
	[AF_RXRPC] = { sizeof(struct uapi_sockaddr_rxrpc), NULL, put_rxrpc },
	[AF_IEEE802154] = { 20, NULL, put_ieee802154 },
	[AF_ALG] = { sizeof(struct uapi_sockaddr_alg_new) + 1, &t_alg, put_alg },
	[AF_NFC] = { sizeof(struct uapi_sockaddr_nfc), &t_nfc, put_nfc },
	[AF_VSOCK] = { sizeof(struct uapi_sockaddr_vm), &t_vsock },
	[AF_QIPCRTR] = { sizeof(struct uapi_sockaddr_qrtr), &t_qrtr },
	[AF_XDP] = { sizeof(struct uapi_sockaddr_xdp), &t_xdp, put_xdp },
	[AF_MCTP] = { sizeof(struct uapi_sockaddr_mctp), &t_mctp },
};

void put_sockaddr(struct decoder *d, const void *data, size_t size)
{
	const struct family *family = NULL;
	union address address;

	size = MIN(size, sizeof(address));
	load_padded(&address, sizeof(address), data, size);
	if (address.storage.ss_family < ARRAY_SIZE(families))
		family = &families[address.storage.ss_family];

	put_open(d, GROUP_STRUCT);
	put_enum(member(d, "sa_family"), &address_families, address.storage.ss_family);
	if (family && family->min_size && size >= family->min_size) {
		if (family->fields)
			put_fields(d, family->fields, &address, size);
		if (family->put)
			family->put(d, &address, size);
	} else if (size > AFTER_FAMILY) {
		put_quoted(member(d, "sa_data"), address.bytes + AFTER_FAMILY, size - AFTER_FAMILY,
			   0);
	}
	put_close(d);
}

int put_sockaddr_at(struct decoder *d, uint64_t addr, int size)
{
	char address[SOCKADDR_MAX];

	size = MIN(size, SOCKADDR_MAX);
	if (size < (int)AFTER_FAMILY) {
		put_addr(d, addr);
		return AF_UNSPEC;
	}
	if (!decode_fetch_always(d, addr, address, size))
		return AF_UNSPEC;
	put_sockaddr(d, address, size);
	return load_uint(address, AFTER_FAMILY);
}

const struct type t_sockaddr = HELD(put_sockaddr);
