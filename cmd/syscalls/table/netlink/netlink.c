/* The framing of netlink: messages, errors and attributes. */
#include "cmd/syscalls/table/netlink/netlink.h"

#include "cmd/syscalls/table/net/socket.h"
#include "cmd/syscalls/table/uapi/netlink.h"
#include "cmd/syscalls/task/fdinfo.h"
#include "core/base/alloc.h"

#include <sys/socket.h>

#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>

/* A longer buffer is shown this far. The kernel's dumps come in parts of 32 KiB. */
#define BUFFER_MAX (1 << 20)
/* Errors quote messages and next hops hold attributes, so the data decides how deep they nest. */
#define DEPTH_MAX (SINK_DEPTH - 12)

static uint64_t address_of(const struct netlink *nl, const void *data)
{
	return nl->buffer->addr + ((const char *)data - nl->buffer->data);
}

static bool was_read(const struct netlink *nl, const void *data, size_t size)
{
	return (const char *)data + size <= nl->buffer->unread;
}

bool netlink_has(struct netlink *nl, const void *data, size_t size)
{
	if (!was_read(nl, data, size))
		put_unread(nl->d, address_of(nl, data), nl->buffer->err);
	return was_read(nl, data, size);
}

static void put_hex_bytes(struct netlink *nl, const void *data, size_t size)
{
	if (netlink_has(nl, data, MIN(size, nl->d->options->string_limit + 1)))
		put_bytes(nl->d, data, size, QUOTE_HEX);
}

static void put_hex_member(struct netlink *nl, const char *key, const void *data, size_t size)
{
	member(nl->d, key);
	put_hex_bytes(nl, data, size);
}

/* strace brackets a sequence only if it has a second item. JSON always has an array. */
static bool open_sequence(struct decoder *d, bool several)
{
	if (several || d->json)
		put_open(d, GROUP_ARRAY);
	return several || d->json;
}

void netlink_put_sequence(struct netlink *nl, const char *data, size_t size, size_t width,
			  size_t header,
			  void (*put)(struct netlink *, const void *, const char *, size_t),
			  const void *table)
{
	struct decoder *d = nl->d;
	bool opened = false, more = nl->cut;

	for (size_t i = 0, at = 0; at < size; i++) {
		size_t left = size - at, len;

		if (left < header || d->depth > DEPTH_MAX) {
			put_hex_bytes(nl, data + at, left);
			break;
		}
		if (!was_read(nl, data + at, header)) {
			if (i)
				put_more_unread(d, address_of(nl, data + at), nl->buffer->err);
			else
				netlink_has(nl, data, header);
			more = false;
			break;
		}
		if (decode_enough(d, i)) {
			more = true;
			break;
		}
		len = load_uint(data + at, width);
		if (!i)
			opened = open_sequence(d,
					       more || (len >= header && NLMSG_ALIGN(len) < left));
		put(nl, table, data + at, MAX(MIN(len, left), header));
		if (len < header)
			break;
		at += (len + 3) & ~3UL;
	}
	if (more)
		put_more(d);
	if (opened)
		put_close(d);
}

static void put_array(struct netlink *nl, const struct type *type, const char *data, size_t size)
{
	struct decoder *d = nl->d;
	size_t each = type_size(type->target, d->regs->abi);

	put_open(d, GROUP_ARRAY);
	for (size_t i = 0; i < size / each; i++, data += each) {
		if (!was_read(nl, data, each)) {
			put_more_unread(d, address_of(nl, data), nl->buffer->err);
			break;
		}
		if (decode_enough(d, i)) {
			put_more(d);
			break;
		}
		put_element(d, type->target, data, type->names, i);
	}
	put_close(d);
}

void netlink_put_value(struct netlink *nl, const struct type *type, const char *data, size_t size)
{
	struct decoder *d = nl->d;
	size_t needed =
		type ? type_size(type->kind == KIND_ARRAY ? type->target : type, d->regs->abi) : 0;

	if (!type || size < (type->min_size ?: needed))
		put_hex_bytes(nl, data, size);
	else if (!netlink_has(nl, data,
			      MIN(size, needed		       ?:
						type->min_size ?:
								 d->options->string_limit + 1)))
		return;
	else if (type->kind == KIND_ARRAY)
		put_array(nl, type, data, size);
	else
		put_data(d, type, data, type_is_value(type) ? needed : size);
}

static const struct names type_flags = NAMES(NULL, N(NLA_F_NESTED), N(NLA_F_NET_BYTEORDER));

static void put_attr_type(struct decoder *d, const struct attrs *attrs, uint16_t type)
{
	uint16_t number = type & NLA_TYPE_MASK;
	bool joined = type != number && !d->json;

	if (joined) {
		put_open(d, GROUP_FLAGS);
		for (const struct name *flag = type_flags.list; flag->text; flag++)
			if (type & flag->value)
				put_name(d, flag->text, flag->value);
	}
	if (attrs->names)
		put_enum(d, attrs->names, number);
	else if (number < attrs->count && attrs->list[number].name)
		put_name(d, attrs->list[number].name, number);
	else
		put_unnamed(d, attrs->unknown, number);
	if (joined)
		put_close(d);
	else if (type != number)
		put_flags(member(d, "nla_flags"), &type_flags, type - number);
}

static void put_typed(struct netlink *nl, const struct attr *attr, const char *data, size_t size)
{
	size_t known = attr->type ? type_size(attr->type, nl->d->regs->abi) : 0;

	netlink_put_value(nl, attr->strict && known && size != known ? NULL : attr->type, data,
			  size);
	if (attr->growing && size > known && was_read(nl, data, known))
		put_hex_member(nl, "rest", data + known, size - known);
}

static void put_attr(struct netlink *nl, const void *table, const char *data, size_t size)
{
	static const struct attr unknown;
	const struct attrs *attrs = table;
	uint16_t type = load_uint(data + 2, 2), number = type & NLA_TYPE_MASK;
	const struct attr *attr = number < attrs->count ? &attrs->list[number] : &unknown;
	struct decoder *d = nl->d;

	put_open(d, size > NLA_HDRLEN ? GROUP_LIST : GROUP_BARE);
	put_open(member(d, "nlattr"), GROUP_STRUCT);
	put_uint(member(d, "nla_len"), load_uint(data, 2));
	put_attr_type(member(d, "nla_type"), attrs, type);
	put_close(d);
	data += NLA_HDRLEN;
	size -= NLA_HDRLEN;
	if (size) {
		member(d, "value");
		if (attr->nested && size >= NLA_HDRLEN)
			netlink_put_attrs(nl, attr->nested, data, size);
		else if (!attr->show || !attr->show(nl, data, size))
			put_typed(nl, attr, data, size);
	}
	put_close(d);
}

void netlink_put_attrs(struct netlink *nl, const struct attrs *attrs, const void *data, size_t size)
{
	netlink_put_sequence(nl, data, size, 2, NLA_HDRLEN, put_attr, attrs);
}

bool netlink_put_address(struct netlink *nl, const void *data, size_t size)
{
	size_t needed = nl->family == AF_INET ? 4 : 16;

	if (size < needed || (nl->family != AF_INET && nl->family != AF_INET6))
		return false;
	return !netlink_has(nl, data, needed) || put_ip(nl->d, NULL, nl->family, data, size);
}

bool netlink_put_hwaddr(struct netlink *nl, const void *data, size_t size)
{
	if (size <= HWADDR_MAX && netlink_has(nl, data, size))
		put_hwaddr(nl->d, data, size);
	return size <= HWADDR_MAX;
}

/* The kernel gives some numbers as many bytes as they need. */
static bool put_any_width(struct netlink *nl, const struct type *type, const void *data,
			  size_t size)
{
	uint64_t value;

	if (size > sizeof(value))
		return false;
	load_padded(&value, sizeof(value), data, size);
	if (netlink_has(nl, data, size))
		put_data(nl->d, type, &value, sizeof(value));
	return true;
}

bool netlink_put_ticks(struct netlink *nl, const void *data, size_t size)
{
	return put_any_width(nl, &CUSTOM(64, put_ticks), data, size);
}

bool netlink_put_ip_protocol(struct netlink *nl, const void *data, size_t size)
{
	return put_any_width(nl, &t_ip_protocol, data, size);
}

/* Only the last NUL is left out: the name of an abstract socket starts with another. */
static void show_string(struct decoder *d, const void *data, size_t size)
{
	const char *text = data;
	size_t len = size - 1 <= d->options->string_limit && !text[size - 1] ?
			     size :
			     MIN(size, d->options->string_limit);
	bool ended = len && !text[len - 1];

	put_quoted(d, text, len - ended, ended ? 0 : QUOTE_CUT);
}

static void show_ipv6(struct decoder *d, const void *data, size_t size)
{
	put_ip(d, NULL, AF_INET6, data, size);
}

const struct type t_nl_bytes = TYPE(.kind = KIND_BYTES, .flags = TYPE_HEX);
const struct type t_nl_string = HELD(show_string);
const struct type t_nl_ipv6 = HELD(show_ipv6, .min_size = 16);

/* The members "header" and "attrs" of the message. */
static void put_body(struct netlink *nl, const struct message *message, const void *data,
		     size_t size)
{
	struct decoder *d = nl->d;
	size_t header = type_size(message->header, d->regs->abi);

	member(d, "header");
	if (size < header || !was_read(nl, data, header)) {
		put_open(d, GROUP_STRUCT);
		put_fields(d, message->header, data, 1);
		if (size < header || d->json)
			put_more(d);
		else
			netlink_has(nl, (const char *)data + 1, header - 1);
		put_close(d);
		return;
	}
	put_data(d, message->header, data, header);
	header = NLMSG_ALIGN(header);
	if (size <= header)
		return;
	member(d, "attrs");
	if (message->attrs)
		netlink_put_attrs(nl, message->attrs, (const char *)data + header, size - header);
	else
		put_hex_bytes(nl, (const char *)data + header, size - header);
}

static void put_unknown_body(struct netlink *nl, const char *data, size_t size)
{
	struct decoder *d = nl->d;

	put_open(member(d, "header"), GROUP_STRUCT);
	put_value(member(d, "family"), &t_family, nl->family);
	if (size > 1)
		put_hex_member(nl, "data", data + 1, size - 1);
	put_close(d);
}

static void show_port(struct decoder *d, uint64_t port)
{
	put_htons(d, NULL, port);
}

const struct type t_nl_port = CUSTOM(16, show_port);

static const struct names netfilter_versions = NAMES("NFNETLINK_???", N(NFNETLINK_V0));
static const struct type t_nfgenmsg =
	STRUCT(struct uapi_nfgenmsg, (nfgen_family, t_family), (version, ENUM(netfilter_versions)),
	       (res_id, t_nl_port));

/* Old versions of nft forgot the byte order. */
static void show_subsystem(struct decoder *d, uint64_t id)
{
	if (id == NFNL_SUBSYS_NFTABLES)
		put_enum(d, &netfilter_subsystems, id);
	else
		put_htons(d,
			  __builtin_bswap16(id) == NFNL_SUBSYS_NFTABLES ? &netfilter_subsystems :
									  NULL,
			  id);
}

static const struct type t_tables =
	STRUCT(struct uapi_nfgenmsg, (nfgen_family, t_family), (version, ENUM(netfilter_versions)),
	       (res_id, CUSTOM(16, show_subsystem)));

static void put_family_body(struct netlink *nl, const char *data, size_t size)
{
	static const struct attrs nameless;
	const struct message *message;

	nl->header = data;
	nl->family = *data;
	if (!was_read(nl, data,
		      nl->protocol == NETLINK_NETFILTER ? MIN(size, sizeof(struct uapi_nfgenmsg)) :
							  1)) {
		put_hex_member(nl, "data", data, size);
	} else if (nl->protocol == NETLINK_ROUTE || nl->protocol == NETLINK_SOCK_DIAG) {
		message = nl->protocol == NETLINK_ROUTE ? netlink_route_message(nl) :
							  netlink_diag_message(nl);
		if (message && (size > 1 || nl->protocol == NETLINK_ROUTE))
			put_body(nl, message, data, size);
		else
			put_unknown_body(nl, data, size);
	} else if (nl->protocol == NETLINK_NETFILTER && size >= sizeof(struct uapi_nfgenmsg)) {
		bool batch = nl->type == NFNL_MSG_BATCH_BEGIN || nl->type == NFNL_MSG_BATCH_END;

		put_body(nl,
			 &(struct message){ NFNL_SUBSYS_ID(nl->type) == NFNL_SUBSYS_NFTABLES ?
						    &t_tables :
						    &t_nfgenmsg,
					    batch ? NULL : &nameless },
			 data, size);
	} else {
		put_hex_member(nl, "data", data, size);
	}
}

static const struct attrs error_attrs =
	ATTRS("NLMSGERR_ATTR_???", UNTYPED(NLMSGERR_ATTR_UNUSED),
	      TYPED(NLMSGERR_ATTR_MSG, t_nl_string), TYPED(NLMSGERR_ATTR_OFFS, t_uint),
	      TYPED(NLMSGERR_ATTR_COOKIE, ELEMENTS(t_u8, NULL)), UNTYPED(NLMSGERR_ATTR_POLICY),
	      UNTYPED(NLMSGERR_ATTR_MISS_TYPE), UNTYPED(NLMSGERR_ATTR_MISS_NEST));

static void put_message(struct netlink *outer, const void *unused, const char *data, size_t size);

/* An error quotes the request, whole unless NLM_F_CAPPED, and may go on to explain. */
static void put_error(struct netlink *nl, const char *data, size_t size)
{
	size_t start = offsetof(struct uapi_nlmsgerr, msg), quoted = size - start, end = size;
	size_t claimed = nl->flags & NLM_F_CAPPED ? NLMSG_HDRLEN : load_uint(data + start, 4);
	struct decoder *d = nl->d;

	if (claimed < quoted) {
		quoted = MAX(claimed, NLMSG_HDRLEN);
		end = start + quoted;
	}
	put_open(member(d, "error"), end < size ? GROUP_LIST : GROUP_BARE);
	put_open(member(d, "nlmsgerr"), GROUP_STRUCT);
	put_data(member(d, "error"), &t_errno, data, sizeof(int));
	if (d->depth > DEPTH_MAX)
		put_hex_member(nl, "msg", data + start, quoted);
	else
		put_message(nl, member(d, "msg"), data + start, quoted);
	put_close(d);
	if (end < size) {
		member(d, "attrs");
		netlink_put_attrs(nl, &error_attrs, data + end, size - end);
	}
	put_close(d);
}

static void put_message(struct netlink *outer, const void *unused, const char *data, size_t size)
{
	struct netlink nl = { outer->d, outer->buffer, outer->protocol };
	struct decoder *d = nl.d;
	struct uapi_nlmsghdr header;

	memcpy(&header, data, sizeof(header));
	nl.type = header.nlmsg_type;
	nl.flags = header.nlmsg_flags;
	data += sizeof(header);
	size = MIN(size, MAX(header.nlmsg_len, sizeof(header))) - sizeof(header);

	put_open(d, size ? GROUP_LIST : GROUP_BARE);
	put_open(member(d, "nlmsghdr"), GROUP_STRUCT);
	put_uint(member(d, "nlmsg_len"), header.nlmsg_len);
	member(d, "nlmsg_type");
	netlink_put_type(&nl);
	member(d, "nlmsg_flags");
	netlink_put_flags(&nl);
	put_uint(member(d, "nlmsg_seq"), header.nlmsg_seq);
	put_value(member(d, "nlmsg_pid"), &t_pid, header.nlmsg_pid);
	put_close(d);

	if (nl.type == NLMSG_ERROR && size >= sizeof(struct uapi_nlmsgerr) &&
	    was_read(&nl, data, sizeof(struct uapi_nlmsgerr)))
		put_error(&nl, data, size);
	else if (nl.type == NLMSG_DONE && size == sizeof(int) && was_read(&nl, data, size))
		put_data(member(d, "status"), &t_int, data, size);
	else if (nl.type >= NLMSG_MIN_TYPE && size)
		put_family_body(&nl, data, size);
	else if (size)
		put_hex_member(&nl, "data", data, size);
	put_close(d);
}

static void put_netlink_at(struct decoder *d, int protocol, uint64_t addr, uint64_t total)
{
	struct netlink_buffer buffer = { .addr = addr };
	struct netlink nl = { d, &buffer, protocol };
	size_t size = MIN(total, BUFFER_MAX), got;
	_cleanup_(freep) char *data = NULL;

	if (size < NLMSG_HDRLEN) {
		put_buffer_at(d, addr, size, TYPE_HEX);
		return;
	}
	buffer.data = data = xmalloc(size);
	got = decode_read_some(d, addr, data, size, &buffer.err);
	memset(data + got, 0, size - got);
	buffer.unread = data + got;
	nl.cut = size < total;
	netlink_put_sequence(&nl, data, size, 4, NLMSG_HDRLEN, put_message, NULL);
}

/* What udev puts in front of the device events that it passes on. */
struct udev_header {
	char prefix[8];
	uint32_t magic, header_size, properties_off, properties_len;
	uint32_t filter_subsystem_hash, filter_devtype_hash, filter_tag_bloom_hi,
		filter_tag_bloom_lo;
};

static void show_swapped(struct decoder *d, uint64_t value)
{
	put_raw(d, "htonl(");
	put_hex(d, __builtin_bswap32(value));
	put_raw(d, ")");
}

const struct type t_nl_be32 = CUSTOM(32, show_swapped);
static const struct type t_udev =
	STRUCT(struct udev_header, (prefix, t_chars), (magic, t_nl_be32), (header_size, t_uint),
	       (properties_off, t_uint), (properties_len, t_uint),
	       (filter_subsystem_hash, t_nl_be32), (filter_devtype_hash, t_nl_be32),
	       (filter_tag_bloom_hi, t_nl_be32), (filter_tag_bloom_lo, t_nl_be32));

/* Device events are text, not netlink messages. */
static void put_device_event_at(struct decoder *d, uint64_t addr, uint64_t size)
{
	struct udev_header header;

	if (size < sizeof(header) || decode_read(d, addr, &header, sizeof(header)) ||
	    memcmp(header.prefix, "libudev", sizeof(header.prefix))) {
		put_buffer_at(d, addr, size, 0);
		return;
	}
	put_open(d, size > sizeof(header) ? GROUP_LIST : GROUP_BARE);
	put_data(member(d, "header"), &t_udev, &header, sizeof(header));
	if (size > sizeof(header))
		put_buffer_at(member(d, "data"), addr + sizeof(header), size - sizeof(header), 0);
	put_close(d);
}

void put_payload_at(struct decoder *d, uint64_t addr, uint64_t size)
{
	int protocol = -1;
	struct fdinfo info;

	if (!addr || decode_terse(d) ||
	    !decode_describe_fd(d, d->regs->args[0], FDINFO_NETLINK, &info) ||
	    strcmp(info.socket.protocol, "NETLINK")) {
		put_buffer_at(d, addr, size, 0);
		return;
	}
	if (info.socket.family == AF_NETLINK && info.socket.netlink.port)
		protocol = info.socket.netlink.protocol;
	if (protocol == NETLINK_KOBJECT_UEVENT)
		put_device_event_at(d, addr, size);
	else
		put_netlink_at(d, protocol, addr, size);
}
