#include "cmd/syscalls/task/sockdiag.h"

#include "core/base/text.h"
#include "core/os/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <linux/inet_diag.h>
#include <linux/netlink_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

static const struct protocol {
	const char *name;
	uint8_t family, number;
} protocols[] = {
	{ "UNIX", AF_UNIX },
	{ "UNIX-STREAM", AF_UNIX },
	{ "TCP", AF_INET, IPPROTO_TCP },
	{ "UDP", AF_INET, IPPROTO_UDP },
	{ "UDPLITE", AF_INET, IPPROTO_UDPLITE },
	{ "DCCP", AF_INET, IPPROTO_DCCP },
	{ "SCTP", AF_INET, IPPROTO_SCTP },
	{ "L2TP/IP", AF_INET, 115 },
	{ "PING", AF_INET, IPPROTO_ICMP },
	{ "RAW", AF_INET, IPPROTO_RAW },
	{ "TCPv6", AF_INET6, IPPROTO_TCP },
	{ "UDPv6", AF_INET6, IPPROTO_UDP },
	{ "UDPLITEv6", AF_INET6, IPPROTO_UDPLITE },
	{ "DCCPv6", AF_INET6, IPPROTO_DCCP },
	{ "SCTPv6", AF_INET6, IPPROTO_SCTP },
	{ "L2TP/IPv6", AF_INET6, 115 },
	{ "PINGv6", AF_INET6, IPPROTO_ICMPV6 },
	{ "RAWv6", AF_INET6, IPPROTO_RAW },
	{ "NETLINK", AF_NETLINK },
};

static const struct protocol *find_protocol(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (!strcmp(protocols[i].name, name))
			return &protocols[i];
	return NULL;
}

bool sockdiag_knows(const char *protocol)
{
	return find_protocol(protocol);
}

/*
 * Only a Unix socket can be asked for by inode, and a TCP socket by the endpoints that it is
 * `expected` to have. The others have to be found in a dump.
 */
static bool send_request(int fd, const struct protocol *protocol, uint64_t inode,
			 const struct socket_info *expected)
{
	struct {
		struct nlmsghdr header;
		union {
			struct unix_diag_req local;
			struct inet_diag_req_v2 inet;
			struct netlink_diag_req netlink;
		};
	} request = { .header = { .nlmsg_type = SOCK_DIAG_BY_FAMILY,
				  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP } };

	if (protocol->family == AF_UNIX) {
		request.header.nlmsg_flags = NLM_F_REQUEST;
		request.header.nlmsg_len = NLMSG_LENGTH(sizeof(request.local));
		request.local = (struct unix_diag_req){
			.sdiag_family = AF_UNIX,
			.udiag_states = ~0U,
			.udiag_ino = inode,
			.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
			.udiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
		};
	} else if (protocol->family == AF_NETLINK) {
		request.header.nlmsg_len = NLMSG_LENGTH(sizeof(request.netlink));
		request.netlink = (struct netlink_diag_req){ .sdiag_family = AF_NETLINK,
							     .sdiag_protocol = NDIAG_PROTO_ALL };
	} else {
		request.header.nlmsg_len = NLMSG_LENGTH(sizeof(request.inet));
		request.inet =
			(struct inet_diag_req_v2){ .sdiag_family = protocol->family,
						   .sdiag_protocol = protocol->number,
						   .idiag_states = ~0U,
						   .id.idiag_cookie = { INET_DIAG_NOCOOKIE,
									INET_DIAG_NOCOOKIE } };
		if (expected)
			request.inet.id.idiag_sport = htons(expected->inet.local_port);
		if (expected && protocol->number == IPPROTO_TCP) {
			request.header.nlmsg_flags = NLM_F_REQUEST;
			request.inet.id.idiag_dport = htons(expected->inet.remote_port);
			memcpy(request.inet.id.idiag_src, expected->inet.local,
			       sizeof(expected->inet.local));
			memcpy(request.inet.id.idiag_dst, expected->inet.remote,
			       sizeof(expected->inet.remote));
		}
	}
	return TEMP_FAILURE_RETRY(send(fd, &request, request.header.nlmsg_len, 0)) > 0;
}

static bool match_inet(const struct nlmsghdr *header, struct socket_info *socket)
{
	const struct inet_diag_msg *msg = NLMSG_DATA(header);

	if (header->nlmsg_len < NLMSG_LENGTH(sizeof(*msg)) || msg->idiag_inode != socket->inode)
		return false;
	memcpy(socket->inet.local, msg->id.idiag_src, sizeof(socket->inet.local));
	memcpy(socket->inet.remote, msg->id.idiag_dst, sizeof(socket->inet.remote));
	socket->inet.local_port = ntohs(msg->id.idiag_sport);
	socket->inet.remote_port = ntohs(msg->id.idiag_dport);
	return true;
}

static bool match_netlink(const struct nlmsghdr *header, struct socket_info *socket)
{
	const struct netlink_diag_msg *msg = NLMSG_DATA(header);

	if (header->nlmsg_len < NLMSG_LENGTH(sizeof(*msg)) || msg->ndiag_ino != socket->inode)
		return false;
	socket->netlink.protocol = msg->ndiag_protocol;
	socket->netlink.port = msg->ndiag_portid;
	socket->settled = true;
	return true;
}

static bool match_unix(const struct nlmsghdr *header, struct socket_info *socket)
{
	const struct unix_diag_msg *msg = NLMSG_DATA(header);
	int left = (int)header->nlmsg_len - NLMSG_LENGTH(sizeof(*msg));

	if (left < 0 || msg->udiag_ino != socket->inode)
		return false;
	socket->local.peer = socket->local.name_len = 0;
	for (const struct rtattr *attr = (const void *)(msg + 1); RTA_OK(attr, left);
	     attr = RTA_NEXT(attr, left)) {
		size_t size = RTA_PAYLOAD(attr);

		if (attr->rta_type == UNIX_DIAG_PEER && size >= sizeof(uint32_t)) {
			socket->local.peer = *(const uint32_t *)RTA_DATA(attr);
		} else if (attr->rta_type == UNIX_DIAG_NAME) {
			socket->local.name_len = MIN(size, sizeof(socket->local.name));
			memcpy(socket->local.name, RTA_DATA(attr), socket->local.name_len);
		}
	}
	socket->settled = msg->udiag_type != SOCK_DGRAM &&
			  (socket->local.peer || msg->udiag_state == TCP_LISTEN);
	return socket->local.peer || socket->local.name_len;
}

/* It lists the sockets of the network namespace that it is made in. Only root can enter another. */
static int open_socket(pid_t tid)
{
	_cleanup_(closep) int theirs = procfs_open(tid, "ns/net", O_RDONLY);
	_cleanup_(closep) int ours = procfs_open(gettid(), "ns/net", O_RDONLY);
	struct stat a, b;
	bool entered = !fstat(theirs, &a) && !fstat(ours, &b) && a.st_ino != b.st_ino &&
		       !setns(ours, CLONE_NEWNET) && !setns(theirs, CLONE_NEWNET);
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (entered)
		setns(ours, CLONE_NEWNET);
	return fd;
}

static bool query(const struct protocol *protocol, pid_t tid, const struct socket_info *expected,
		  struct socket_info *found)
{
	/* A socket for each question: closing it is the only way to abandon a dump. */
	_cleanup_(closep) int fd = open_socket(tid);
	uint32_t buf[8192];

	if (fd < 0 || !send_request(fd, protocol, found->inode, expected))
		return false;
	for (;;) {
		int left = TEMP_FAILURE_RETRY(recv(fd, buf, sizeof(buf), MSG_DONTWAIT));

		if (left <= 0)
			return false;
		for (struct nlmsghdr *header = (void *)buf; NLMSG_OK(header, (unsigned int)left);
		     header = NLMSG_NEXT(header, left)) {
			if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return false;
			if (protocol->family == AF_UNIX	   ? match_unix(header, found) :
			    protocol->family == AF_NETLINK ? match_netlink(header, found) :
							     match_inet(header, found)) {
				found->family = protocol->family;
				return true;
			}
		}
	}
}

void sockdiag_query(struct socket_info *socket, pid_t tid, const struct socket_info *before)
{
	/* An MPTCP socket is listed under the TCP socket of its first subflow. */
	const size_t prefix = starts_with(socket->protocol, "MPTCP") ? strlen("MP") : 0;
	const struct protocol *protocol = find_protocol(socket->protocol + prefix);

	if (protocol && ((before && query(protocol, tid, before, socket)) ||
			 query(protocol, tid, NULL, socket)))
		strcpy(socket->protocol, protocol->name);
}
