/*
 * Netlink messages, as tables. A message is a fixed header and then attributes, and an attribute
 * holds a value of some type or further attributes. Whatever is too short for its type, or has
 * none, is shown as hex bytes.
 */
#pragma once

#include "cmd/syscalls/table/net/network.h"

/* A copy of the task's buffer. From `unread` on it holds zeros, for the reason in `err`. */
struct netlink_buffer {
	const char *data, *unread;
	uint64_t addr;
	int err;
};

/* Where in a message the decoder is: what earlier parts have said about later ones. */
struct netlink {
	struct decoder *d;
	const struct netlink_buffer *buffer;
	int protocol; /* negative if it is not known */
	bool cut;     /* the buffer has more messages than were read */
	uint16_t type, flags;
	const void *header;			    /* the family's own, after struct nlmsghdr */
	uint8_t family;				    /* its first byte */
	const struct attrs *link_data, *slave_data; /* as IFLA_INFO_KIND and its like chose */
};

struct attr {
	const char *name;
	const struct type *type;
	const struct attrs *nested;
	bool strict;  /* the kernel refuses a number of any other size */
	bool growing; /* bytes that follow the structure are shown too */
	/* Returns false, having put nothing, to have the bytes shown. It calls netlink_has(). */
	bool (*show)(struct netlink *nl, const void *data, size_t size);
};

struct attrs {
	const char *unknown;
	const struct attr *list; /* by number */
	size_t count;
	const struct names *names; /* if the entries have none */
};

/* clang-format off */
#define UNTYPED(number) [number] = { #number }
#define TYPED(number, of) [number] = { #number, .type = &(of) }
/* One that some supported headers lack. */
#define NEWER(name, number, of) [number] = { #name, .type = &(of), .strict = true }
#define GROWING(number, of) [number] = { #number, .type = &(of), .growing = true }
#define NESTED(number, set) [number] = { #number, .nested = &(set) }
#define SHOWN(number, hook) [number] = { #number, .show = (hook) }
#define ATTRS(unknown, ...) \
	{ unknown, (const struct attr[]){ __VA_ARGS__ }, \
	  ARRAY_SIZE(((const struct attr[]){ __VA_ARGS__ })) }
/* Among flags: the bit that asks sock_diag for an attribute. */
#define EXTENSION(name) { "1<<(" #name "-1)", 1 << ((name) - 1) }
/* clang-format on */

struct message {
	const struct type *header; /* a structure that starts with the address family */
	const struct attrs *attrs;
};

/*
 * Messages, attributes and hops are runs of items that start with their length, of `width` bytes.
 * An item that claims more than there is gets what there is; one shorter than its header ends it.
 */
void netlink_put_sequence(struct netlink *nl, const char *data, size_t size, size_t width,
			  size_t header,
			  void (*put)(struct netlink *, const void *, const char *, size_t),
			  const void *table);
/* Whether these bytes of the buffer could be read. If not, their address is put. */
bool netlink_has(struct netlink *nl, const void *data, size_t size);
/* `type` may be NULL. */
void netlink_put_value(struct netlink *nl, const struct type *type, const char *data, size_t size);
void netlink_put_attrs(struct netlink *nl, const struct attrs *attrs, const void *data,
		       size_t size);
/* An IPv4 or IPv6 address of the message's family. */
bool netlink_put_address(struct netlink *nl, const void *data, size_t size);
bool netlink_put_hwaddr(struct netlink *nl, const void *data, size_t size);
/* Hundredths of a second. */
bool netlink_put_ticks(struct netlink *nl, const void *data, size_t size);
bool netlink_put_ip_protocol(struct netlink *nl, const void *data, size_t size);

extern const struct type t_nl_string, t_nl_bytes, t_nl_ipv6, t_nl_port, t_nl_be32;

/* The types of NETLINK_ROUTE whose attributes can pass a descriptor. The last has no message. */
extern const struct netlink_carrier {
	uint16_t first, last;
	const struct message *message;
} netlink_fd_carriers[];

/* The layout of a message, or NULL. */
const struct message *netlink_route_message(const struct netlink *nl);
const struct message *netlink_diag_message(const struct netlink *nl);
extern const struct message netlink_link_message, netlink_stats_message, netlink_groups_message;
extern const struct message netlink_smc_request, netlink_smc_reply;
const struct message *netlink_report_message(const struct netlink *nl);
extern const struct type t_link_stats64, t_socket_id, t_shutdown;
extern const struct attrs netlink_ulp_attrs;
extern const struct attrs netlink_bridge_attrs, netlink_bridge_port_attrs, netlink_bridge_af_attrs;

extern const struct names netfilter_subsystems, vlan_flags;

void netlink_put_type(const struct netlink *nl);
void netlink_put_flags(const struct netlink *nl);
