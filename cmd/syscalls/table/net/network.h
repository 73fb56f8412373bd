/* What sockets, netlink and the interfaces' ioctls share: byte order, addresses and indexes. */
#pragma once

#include "cmd/syscalls/table/families/families.h"

#define HWADDR_MAX 32

/* Bytes in network order. With -X these show the bytes themselves. */

void put_port(struct decoder *d, const void *port);   /* htons(80) */
void put_be32(struct decoder *d, const void *number); /* htonl(1) */

void put_hwaddr(struct decoder *d, const void *address, size_t size); /* 00:11:22 */
/* inet_addr("127.0.0.1"), as the member `key` unless that is NULL. False if it is no address. */
bool put_ip(struct decoder *d, const char *key, int family, const void *address, size_t size);
/* The same, or else hex bytes. */
void put_ip_or_bytes(struct decoder *d, const char *key, int family, const void *address,
		     size_t size);
/* Only the address, for a device of this ARPHRD_ type. */
void put_device_address(struct decoder *d, unsigned int type, const void *address, size_t size);

/* These never show bytes. */

void put_htons(struct decoder *d, const struct names *names, uint16_t value); /* `names` or NULL */
void put_protocol(struct decoder *d, uint64_t type);			      /* htons(ETH_P_IP) */
void put_ifindex(struct decoder *d, uint64_t index); /* if_nametoindex("lo") */

extern const struct type t_ethertype, t_ipv4, t_hwaddr;
extern const struct type t_ifindex, t_family, t_socket_type, t_ip_protocol, t_device_type;
extern const struct type t_device_flags, t_netlink_protocol;

extern const struct names address_families, ethertypes, netlink_protocols, socket_types;
