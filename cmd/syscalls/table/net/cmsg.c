/* Control messages. */
#include "cmd/syscalls/table/net/socket.h"
#include "cmd/syscalls/table/uapi/socket.h"
#include "core/base/alloc.h"

#include <netinet/in.h>

const struct type t_ucred = STRUCT(struct uapi_ucred, (pid, t_pid), (uid, t_uid), (gid, t_uid));

static const struct type t_pktinfo = STRUCT(struct uapi_in_pktinfo, (ipi_ifindex, t_ifindex),
					    (ipi_spec_dst, t_ipv4), (ipi_addr, t_ipv4));

struct ip_error {
	uint32_t ee_errno;
	uint8_t ee_origin, ee_type, ee_code, ee_pad;
	uint32_t ee_info, ee_data;
	struct uapi_sockaddr_in offender;
};

static const struct type t_ip_error =
	STRUCT(struct ip_error, (ee_errno, t_uint), (ee_origin, t_uint), (ee_type, t_uint),
	       (ee_code, t_uint), (ee_info, t_uint), (ee_data, t_uint), (offender, t_sockaddr));

struct timeval64 {
	int64_t tv_sec, tv_usec;
};

static const struct type t_timeval64 = STRUCT(struct timeval64, (tv_sec, t_s64), (tv_usec, t_u64));

static void show_label(struct decoder *d, const void *data, size_t size)
{
	put_quoted(d, data, size, 0);
}

static const struct type t_label = HELD(show_label);

enum shape {
	ONE,
	MANY,	/* as many as there are */
	STAMP,	/* one, and "???" if it is cut short */
	STAMPS, /* three of those */
};

static const struct control {
	int level, type;
	const char *name;
	const struct type *data;
	enum shape shape;
} controls[] = {
/* clang-format off */
#define CONTROL(level, type, ...) { level, type, #type, __VA_ARGS__ }
	/* clang-format on */
	CONTROL(SOL_SOCKET, SCM_RIGHTS, &t_fd, MANY),
	CONTROL(SOL_SOCKET, SCM_CREDENTIALS, &t_ucred),
	{ SOL_SOCKET, 3, "SCM_SECURITY", &t_label },
	CONTROL(SOL_SOCKET, SO_TIMESTAMP_OLD, &t_timeval, STAMP),
	CONTROL(SOL_SOCKET, SO_TIMESTAMPNS_OLD, &t_timespec, STAMP),
	CONTROL(SOL_SOCKET, SO_TIMESTAMPING_OLD, &t_timespec, STAMPS),
	CONTROL(SOL_SOCKET, SO_WIFI_STATUS),
	CONTROL(SOL_SOCKET, SCM_TIMESTAMPING_OPT_STATS),
	CONTROL(SOL_SOCKET, SCM_TIMESTAMPING_PKTINFO),
	CONTROL(SOL_SOCKET, SO_TXTIME),
	CONTROL(SOL_SOCKET, SO_TIMESTAMP_NEW, &t_timeval64, STAMP),
	CONTROL(SOL_SOCKET, SO_TIMESTAMPNS_NEW, &t_timespec64, STAMP),
	CONTROL(SOL_SOCKET, SO_TIMESTAMPING_NEW, &t_timespec64, STAMPS),
	{ SOL_SOCKET, 4, "SCM_PIDFD", &t_fd },
	{ SOL_SOCKET, 78, "SCM_DEVMEM_LINEAR" },
	{ SOL_SOCKET, 79, "SCM_DEVMEM_DMABUF" },
	{ SOL_SOCKET, 81, "SCM_TS_OPT_ID", &t_uint },
	{ SOL_SOCKET, 84, "SCM_INQ", &t_int },
	CONTROL(SOL_IP, IP_TOS, &t_hex8, MANY),
	CONTROL(SOL_IP, IP_TTL, &t_uint, MANY),
	{ SOL_IP, 3, "SCM_SECURITY", &t_label },
	CONTROL(SOL_IP, IP_RECVOPTS, &t_hex8, MANY),
	CONTROL(SOL_IP, IP_RETOPTS, &t_hex8, MANY),
	CONTROL(SOL_IP, IP_PKTINFO, &t_pktinfo),
	CONTROL(SOL_IP, IP_RECVERR, &t_ip_error),
	CONTROL(SOL_IP, IP_ORIGDSTADDR, &t_sockaddr),
	CONTROL(SOL_IP, IP_CHECKSUM, &t_uint, MANY),
};

static void put_control_data(struct decoder *d, const struct control *control, const char *data,
			     size_t size)
{
	size_t each = control->data == &t_sockaddr ? sizeof(struct uapi_sockaddr_in) :
						     type_size(control->data, d->regs->abi);

	if (!size || (size < each && control->shape < STAMP))
		return;
	member(d, "cmsg_data");
	if (size < each * (control->shape == STAMPS ? 3 : 1)) {
		put_word(d, "???");
	} else if (control->shape == STAMPS) {
		put_open(d, GROUP_ARRAY);
		for (size_t i = 0; i < 3; i++)
			put_data(element(d), control->data, data + i * each, each);
		put_close(d);
	} else if (control->shape == MANY) {
		put_elements(d, control->data, data, size, NULL);
	} else {
		put_data(d, control->data, data, size);
	}
}

static void put_control(struct decoder *d, uint32_t level, uint32_t type, const char *data,
			size_t size)
{
	put_enum(member(d, "cmsg_level"), &(struct names){ socket_levels.list, "SOL_???" }, level);
	member(d, "cmsg_type");
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		const struct control *control = &controls[i];

		if ((uint32_t)control->level != level || (uint32_t)control->type != type)
			continue;
		put_name(d, control->name, type);
		if (control->data)
			put_control_data(d, control, data, size);
		return;
	}
	put_unnamed(d, level == SOL_SOCKET ? "SCM_???" : level == SOL_IP ? "IP_???" : NULL, type);
}

void put_control_at(struct decoder *d, uint64_t addr, uint64_t total)
{
	size_t word = decode_word(d), header = word + 8, size = MIN(total, CONTROL_MAX), at = 0;
	_cleanup_(freep) char *buf = NULL;

	if (size < header) {
		put_addr(d, addr);
		return;
	}
	buf = xmalloc(size);
	if (!decode_fetch(d, addr, buf, size))
		return;
	put_open(d, GROUP_ARRAY);
	while (at + header <= size) {
		uint64_t claimed = load_uint(buf + at, word);
		size_t len = MAX(MIN(claimed, size - at), header);

		put_open(d, GROUP_STRUCT);
		put_uint(member(d, "cmsg_len"), claimed);
		put_control(d, load_uint(buf + at + word, 4), load_uint(buf + at + word + 4, 4),
			    buf + at + header, len - header);
		put_close(d);
		at += roundup(len, word);
		if (claimed < header)
			break;
	}
	if (at < size)
		put_more_unread(d, addr + at, 0);
	else if (size < total)
		put_more(d);
	put_close(d);
}
