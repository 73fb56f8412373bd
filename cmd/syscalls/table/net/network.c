#include "cmd/syscalls/table/net/network.h"

#include "core/os/procfs.h"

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
	if (decode_style(d) == CONST_ABBREV) {
		element(d);
		return READING_ALONE;
	}
	put_quoted(d, data, size, QUOTE_HEX);
	if (decode_style(d) == CONST_RAW)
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

static void put_htons_or_bytes(struct decoder *d, const struct names *names, const void *data)
{
	enum reading reading = begin_reading(d, data, 2);

	if (!reading)
		return;
	put_htons(d, names, load_uint(data, 2));
	end_reading(d, reading, "");
}

void put_port(struct decoder *d, const void *port)
{
	put_htons_or_bytes(d, NULL, port);
}

void put_be32(struct decoder *d, const void *number)
{
	enum reading reading = begin_reading(d, number, 4);

	if (!reading)
		return;
	put_raw(d, "htonl(");
	put_uint(d, ntohl(load_uint(number, 4)));
	end_reading(d, reading, ")");
}

void put_htons(struct decoder *d, const struct names *names, uint16_t value)
{
	put_raw(element(d), "htons(");
	if (names)
		put_enum(d, names, ntohs(value));
	else
		put_uint(d, ntohs(value));
	put_raw(d, ")");
}

void put_protocol(struct decoder *d, uint64_t type)
{
	put_htons(d, &ethertypes, type);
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
	bool fills = key && family == AF_INET6 && d->constants == CONST_ABBREV && !d->json;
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
	snprintf(path, sizeof(path), "/proc/%d/ns/net", procfs_id(tid));
	return stat(path, &theirs) || stat("/proc/self/ns/net", &ours) ||
	       ours.st_ino == theirs.st_ino;
}

void put_ifindex(struct decoder *d, uint64_t index)
{
	enum const_style style = d->json ? CONST_RAW : d->constants;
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

static void show_ethertype(struct decoder *d, uint64_t value)
{
	put_htons_or_bytes(d, &ethertypes, &value);
}

static void show_ipv4(struct decoder *d, uint64_t value)
{
	put_ip(d, NULL, AF_INET, &value, 4);
}

const struct type t_ethertype = CUSTOM(16, show_ethertype);
const struct type t_ipv4 = CUSTOM(32, show_ipv4);
const struct type t_ifindex = CUSTOM(32, put_ifindex);
const struct type t_hwaddr = HELD(put_hwaddr);
