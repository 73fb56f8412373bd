/* Ways of showing values that several families share: network byte order, addresses, indexes. */
#pragma once

#include "core/base/macro.h"
#include "core/syscalls/decode/walk.h"

#include <string.h>

/* The style that -X asks for. JSON has only one. */
static inline enum const_style put_style(const struct decoder *d)
{
	return d->json ? CONST_ABBREV : d->constants;
}

/* Start a member whose key only JSON shows. */
static inline struct decoder *unlabelled(struct decoder *d, const char *key)
{
	return d->json ? member(d, key) : element(d);
}

/* Copy what there is of a structure, and clear the rest. */
static inline void load_padded(void *to, size_t room, const void *data, size_t size)
{
	memset(to, 0, room);
	memcpy(to, data, MIN(room, size));
}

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

void put_protocol(struct decoder *d, uint64_t type); /* htons(ETH_P_IP), never as bytes */
void put_ifindex(struct decoder *d, uint64_t index); /* if_nametoindex("lo") */
/* 0x1 followed by its name in a comment, even without -X verbose. */
void put_explained(struct decoder *d, const struct names *names, uint64_t value);
/* A constant that has no name; `unknown` is the comment on it, or NULL. */
void put_unnamed(struct decoder *d, const char *unknown, uint64_t value);
/* Hex in `width` columns, 0x included, as by %#0*x. */
void put_mask(struct decoder *d, uint64_t mask, unsigned int width);
/* ENOENT for 2. */
void put_errno(struct decoder *d, uint64_t error);

/* As many `of` as fit `size` bytes, cut to -s. With `index`, as [[NAME]=1, [OTHER]=2]. */
void put_elements(struct decoder *d, const struct type *of, const void *data, size_t size,
		  const struct names *index);
/* " => " and the new value, if the member's number has changed. */
void put_change(struct decoder *d, uint64_t before, uint64_t after);

extern const struct type t_port, t_ethertype, t_ipv4, t_hwaddr, t_hex_bytes, t_mask;
extern const struct type t_ifindex, t_family, t_socket_type, t_ip_protocol, t_device_type;
extern const struct type t_device_flags, t_netlink_protocol;
extern const struct type t_reserved; /* a member that is an array of 32-bit numbers in hex */
extern const struct type t_reserved64;

extern const struct names address_families, ethertypes, netlink_protocols, socket_types;

/* Bytes that are already in hand, such as an array inside a structure, shown by `hook`. */
#define HELD(hook, ...) TYPE(.kind = KIND_BYTES, .show_data = (hook), __VA_ARGS__)
/* Bytes that a hook reads for itself, all of them up to `limit`. */
#define OPAQUE_BYTES(count, limit) BYTES(count, .flags = TYPE_WHOLE, .max = (limit))

/* As decode_fetch(), but also after a failure: for what the call was given. */
bool decode_fetch_always(struct decoder *d, uint64_t addr, void *buf, size_t size);

/*
 * A pointer to a structure that the kernel completes: its GIVEN members are shown at entry, and
 * after a success its FILLED ones, inside the same braces.
 */
#define COMPLETED(structure) INOUT(structure, .show = show_completed)
#define GIVEN(name, type, ...) (name, type, .when = IF_ENTERING __VA_OPT__(|) __VA_ARGS__)
#define FILLED(name, type, ...) (name, type, .when = IF_EXITING __VA_OPT__(|) __VA_ARGS__)
void show_completed(struct decoder *d, uint64_t addr);

#define ENUM8(table) TYPE(.kind = KIND_ENUM, BITS(8), .names = &(table))
#define ENUM16(table) TYPE(.kind = KIND_ENUM, BITS(16), .names = &(table))
#define FLAGS8(table) TYPE(.kind = KIND_FLAGS, BITS(8), .names = &(table))
#define FLAGS16(table) TYPE(.kind = KIND_FLAGS, BITS(16), .names = &(table))

/* Among flags, a constant that is the number of a bit. */
/* clang-format off */
#define BIT(number) { "1<<" #number, 1ULL << (number) }
/* clang-format on */
