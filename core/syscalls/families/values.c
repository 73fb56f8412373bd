#include "core/syscalls/families/values.h"

#include "core/base/alloc.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <sys/stat.h>

#include <linux/if_arp.h>

/* How the readable form of some bytes follows them. */
enum reading {
	READING_NONE,
	READING_ALONE,
	READING_IN_COMMENT
};

static enum reading begin_reading(struct decoder *d, const void *data, size_t size)
{
	if (put_style(d) == CONST_ABBREV) {
		element(d);
		return READING_ALONE;
	}
	put_quoted(d, data, size, QUOTE_HEX);
	if (put_style(d) == CONST_RAW)
		return READING_NONE;
	put_open(d, GROUP_COMMENT);
	d->constants = CONST_ABBREV;
	return READING_IN_COMMENT;
}

static void end_reading(struct decoder *d, enum reading reading, const char *text)
{
	put_raw(d, text);
	if (reading == READING_IN_COMMENT)
		put_close(d);
}

static void put_swapped(struct decoder *d, const void *data, size_t size, const struct names *names)
{
	enum reading reading = begin_reading(d, data, size);
	uint32_t value = size == 2 ? ntohs(load_uint(data, 2)) : ntohl(load_uint(data, 4));

	if (!reading)
		return;
	put_raw(d, size == 2 ? "htons(" : "htonl(");
	if (names)
		put_enum(d, names, value);
	else
		put_uint(d, value);
	end_reading(d, reading, ")");
}

void put_port(struct decoder *d, const void *port)
{
	put_swapped(d, port, 2, NULL);
}

void put_be32(struct decoder *d, const void *number)
{
	put_swapped(d, number, 4, NULL);
}

void put_protocol(struct decoder *d, uint64_t type)
{
	put_raw(element(d), "htons(");
	put_enum(d, &ethertypes, ntohs(type));
	put_raw(d, ")");
}

void put_hwaddr(struct decoder *d, const void *address, size_t size)
{
	put_device_address(d, ARPHRD_VOID, address, size);
}

static size_t device_address_size(unsigned int type)
{
	switch (type) {
	case ARPHRD_ARCNET:
	case ARPHRD_LOCALTLK:
	case ARPHRD_PHONET:
	case ARPHRD_MCTP:
	case ARPHRD_PHONET_PIPE:
	case ARPHRD_CAIF:
		return 1;
	case ARPHRD_DLCI:

		return 2;
	case ARPHRD_TUNNEL:
	case ARPHRD_SIT:
	case ARPHRD_IPGRE:
	case ARPHRD_IRDA:
	case ARPHRD_IPDDP:
	case ARPHRD_PIMREG:
		return 4;
	case ARPHRD_ROSE:
	case ARPHRD_X25:
		return 5;
	case ARPHRD_ETHER:

	case ARPHRD_IEEE802:
	case ARPHRD_LOOPBACK:
	case ARPHRD_FDDI:
	case ARPHRD_HIPPI:

	case ARPHRD_IEEE80211:
	case ARPHRD_IEEE80211_PRISM:
	case ARPHRD_IEEE80211_RADIOTAP:
		return 6;
	case ARPHRD_NETROM:
	case ARPHRD_AX25:
		return 7;
	case ARPHRD_EUI64:
	case ARPHRD_VSOCKMON:
	case ARPHRD_IEEE802154:
	case ARPHRD_IEEE802154_MONITOR:
	case ARPHRD_6LOWPAN:
		return 8;
	case ARPHRD_IEEE1394:
	case ARPHRD_TUNNEL6:
	case ARPHRD_IP6GRE:
		return 16;
	case ARPHRD_INFINIBAND:
		return 20;
	default:
		return HWADDR_MAX;
	}
}

void put_device_address(struct decoder *d, unsigned int type, const void *address, size_t size)
{
	enum reading reading = begin_reading(d, address, size);
	size_t shown = MIN(size, device_address_size(type));
	const uint8_t *bytes = address;
	char text[3 * HWADDR_MAX + 1] = "";

	if (!reading)
		return;
	for (size_t i = 0; i < shown; i++) {
		text[3 * i] = "0123456789abcdef"[bytes[i] >> 4];
		text[3 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
		text[3 * i + 2] = i + 1 < shown ? ':' : '\0';
	}
	put_word(d, text);
	end_reading(d, reading, "");
}

bool put_ip(struct decoder *d, const char *key, int family, const void *address, size_t size)
{
	size_t needed = family == AF_INET ? 4 : 16;
	/* C has no expression for an IPv6 address, so the text is a call that fills the member. */
	bool fills = key && family == AF_INET6 && put_style(d) == CONST_ABBREV && !d->json;
	char text[INET6_ADDRSTRLEN];
	enum reading reading;

	if (size < needed || !inet_ntop(family, address, text, sizeof(text)))
		return false;
	if (key && !fills)
		member(d, key);
	/* A member with room for either family shows all its bytes. */
	reading = begin_reading(d, address, key && size == 16 ? size : needed);
	if (!reading)
		return true;
	put_raw(d, family == AF_INET ? "inet_addr(" : "inet_pton(AF_INET6, ");
	put_quoted(d, text, strlen(text), 0);
	put_raw(d, fills ? ", &" : "");
	put_raw(d, fills ? key : "");
	end_reading(d, reading, ")");
	return true;
}

void put_ip_or_bytes(struct decoder *d, const char *key, int family, const void *address,
		     size_t size)
{
	if (!put_ip(d, key, family, address, size))
		put_bytes(key ? member(d, key) : d, address, size, QUOTE_HEX);
}

/* Another network namespace numbers its interfaces differently, but for the loopback. */
static bool index_means_the_same(int tid, uint32_t index)
{
	struct stat ours, theirs;
	char path[32];

	if (index == 1)
		return true;
	snprintf(path, sizeof(path), "/proc/%d/ns/net", tid);
	return stat(path, &theirs) || stat("/proc/self/ns/net", &ours) ||
	       ours.st_ino == theirs.st_ino;
}

void put_ifindex(struct decoder *d, uint64_t index)
{
	enum const_style style = d->json ? CONST_RAW : put_style(d);
	char name[IF_NAMESIZE];

	index = (uint32_t)index;
	if (style == CONST_RAW || !index || !if_indextoname(index, name) ||
	    !index_means_the_same(d->regs->tid, index)) {
		put_uint(d, index);
		return;
	}
	if (style == CONST_VERBOSE)
		put_uint(d, index);
	put_open(d, style == CONST_VERBOSE ? GROUP_COMMENT : GROUP_TEXT);
	put_raw(d, "if_nametoindex(");
	put_quoted(d, name, strlen(name), 0);
	put_raw(d, ")");
	put_close(d);
}

void put_explained(struct decoder *d, const struct names *names, uint64_t value)
{
	const char *name = names_find(names, value);

	if (d->json || put_style(d) == CONST_RAW) {
		put_enum(d, names, value);
		return;
	}
	put_hex(d, value);
	if (name || names->unknown)
		put_comment(d, name ? name : names->unknown);
}

void put_unnamed(struct decoder *d, const char *unknown, uint64_t value)
{
	static const struct name none;

	put_enum(d, &(struct names){ &none, unknown }, value);
}

void put_mask(struct decoder *d, uint64_t mask, unsigned int width)
{
	if (mask || d->json)
		put_hex_padded(d, mask, width - 2);
	else
		put_word(d, &"0000000000000000"[16 - width]);
}

void put_errno(struct decoder *d, uint64_t error)
{
	put_name_decimal(d, sys_errno_name(error), error);
}

static void put_indexed(struct decoder *d, const struct type *of, const void *data, size_t size,
			const struct names *index, size_t at)
{
	if (d->json) {
		put_open(d, GROUP_STRUCT);
		put_enum(member(d, "index"), index, at);
		member(d, "value");
	} else {
		put_open(d, GROUP_TEXT);
		put_raw(d, "[");
		put_enum(d, index, at);
		put_raw(d, "]=");
	}
	put_data(d, of, data, size);
	put_close(d);
}

void put_elements(struct decoder *d, const struct type *of, const void *data, size_t size,
		  const struct names *index)
{
	size_t each = type_size(of, d->regs->abi);

	put_open(d, GROUP_ARRAY);
	for (size_t i = 0; i < size / each; i++) {
		if (decode_enough(d, i)) {
			put_more(d);
			break;
		}
		if (index)
			put_indexed(d, of, (const char *)data + i * each, each, index, i);
		else
			put_data(element(d), of, (const char *)data + i * each, each);
	}
	put_close(d);
}

void put_change(struct decoder *d, uint64_t before, uint64_t after)
{
	if (before != after)
		put_uint(put_arrow(d), after);
}

static void show_mask(struct decoder *d, uint64_t mask)
{
	put_mask(d, mask, 8);
}

static void show_port(struct decoder *d, uint64_t value)
{
	put_port(d, &value);
}

static void show_ethertype(struct decoder *d, uint64_t value)
{
	put_swapped(d, &value, 2, &ethertypes);
}

static void show_ipv4(struct decoder *d, uint64_t value)
{
	put_ip(d, NULL, AF_INET, &value, 4);
}

static void show_hex_bytes(struct decoder *d, const void *data, size_t size)
{
	put_quoted(d, data, size, QUOTE_HEX);
}

static void show_reserved(struct decoder *d, const void *data, size_t size)
{
	put_elements(d, &t_hex, data, size, NULL);
}

static void show_reserved64(struct decoder *d, const void *data, size_t size)
{
	put_elements(d, &t_hex64, data, size, NULL);
}

const struct type t_mask = CUSTOM(32, show_mask);
const struct type t_port = CUSTOM(16, show_port);
const struct type t_ethertype = CUSTOM(16, show_ethertype);
const struct type t_ipv4 = CUSTOM(32, show_ipv4);
const struct type t_ifindex = CUSTOM(32, put_ifindex);
const struct type t_hwaddr = HELD(put_hwaddr);
const struct type t_hex_bytes = HELD(show_hex_bytes);
const struct type t_reserved = HELD(show_reserved);
const struct type t_reserved64 = HELD(show_reserved64);

bool decode_fetch_always(struct decoder *d, uint64_t addr, void *buf, size_t size)
{
	int error = TAKE(d->error, 0);
	bool fetched = decode_fetch(d, addr, buf, size);

	d->error = error;
	return fetched;
}

void show_completed(struct decoder *d, uint64_t addr)
{
	const struct type *type = d->arguments.list[d->next_argument - d->exiting].type->target;
	size_t size = type_size(type, d->regs->abi);
	_cleanup_(freep) void *data = xmalloc(size);
	uint64_t *opened = &d->saved[0];
	int err;

	if (!d->exiting) {
		*opened = decode_fetch(d, addr, data, size);
		if (*opened) {
			put_open(d, GROUP_STRUCT);
			put_fields(d, type, data, size);
		}
	} else if (*opened) {
		err = d->error ? 0 : decode_read(d, addr, data, size);
		if (err)
			put_more_unread(d, addr, err);
		else if (!d->error)
			put_fields(d, type, data, size);
		put_close(d);
	}
}
