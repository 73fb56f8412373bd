/* Every message type and attribute of netlink, at right and wrong sizes. See sweep.h. */
#include "sweep.h"

#include <sys/socket.h>

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>

static int sockets[MAX_LINKS], unbound;

static struct {
	struct nlmsghdr header;
	char body[2048];
} message;

static void begin(int type, int flags)
{
	message.header = (struct nlmsghdr){ NLMSG_HDRLEN, type, flags, 7 };
}

static void *append(const void *data, size_t size)
{
	char *at = (char *)&message + NLMSG_ALIGN(message.header.nlmsg_len);

	memset(at, 0, size + 3);
	message.header.nlmsg_len = at + size - (char *)&message;
	return memcpy(at, data, size);
}

static struct nlattr *attribute(int type, const void *data, size_t size)
{
	struct nlattr *attr = append(&(struct nlattr){ NLA_HDRLEN + size, type }, NLA_HDRLEN);

	append(data, size);
	return attr;
}

static void send_to(int fd, size_t size)
{
	if (fd >= 0)
		CALL(sendto, fd, keep(&message, size), size, 0);
}

static void finish(int protocol)
{
	send_to(sockets[protocol], message.header.nlmsg_len);
}

/*
 * A place where attributes go: inside those of `path`, after IFLA_INFO_KIND if there is a `kind`.
 */
static const struct place {
	int protocol, type, flags, family, header, count, path[3];
	const char *kind;
} places[] = {
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 70 },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 7, { IFLA_LINKINFO } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 50, { IFLA_LINKINFO, IFLA_INFO_DATA }, "bridge" },
	{ NETLINK_ROUTE,
	  RTM_NEWLINK,
	  0,
	  0,
	  16,
	  9,
	  { IFLA_LINKINFO, IFLA_INFO_DATA, 47 },
	  "bridge" },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 11, { IFLA_LINKINFO, IFLA_INFO_DATA }, "tun" },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 10, { IFLA_XDP } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, AF_BRIDGE, 16, 44, { IFLA_PROTINFO } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, AF_BRIDGE, 16, 8, { IFLA_AF_SPEC } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, AF_BRIDGE, 16, 5, { IFLA_AF_SPEC, 3 } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 3, { IFLA_AF_SPEC, AF_INET } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 11, { IFLA_AF_SPEC, AF_INET6 } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 3, { IFLA_AF_SPEC, AF_MCTP } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 15, { IFLA_VFINFO_LIST, IFLA_VF_INFO } },
	{ NETLINK_ROUTE,
	  RTM_NEWLINK,
	  0,
	  0,
	  16,
	  10,
	  { IFLA_VFINFO_LIST, IFLA_VF_INFO, IFLA_VF_STATS } },
	{ NETLINK_ROUTE,
	  RTM_NEWLINK,
	  0,
	  0,
	  16,
	  3,
	  { IFLA_VFINFO_LIST, IFLA_VF_INFO, IFLA_VF_VLAN_LIST } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 9, { IFLA_VF_PORTS, IFLA_VF_PORT } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 1, { IFLA_PROP_LIST } },
	{ NETLINK_ROUTE, RTM_NEWLINK, 0, 0, 16, 4, { IFLA_PROTO_DOWN_REASON } },
	{ NETLINK_ROUTE, RTM_NEWADDR, 0, AF_INET, 8, 14 },
	{ NETLINK_ROUTE, RTM_NEWADDR, 0, AF_INET6, 8, 3 },
	{ NETLINK_ROUTE, RTM_NEWADDR, 0, AF_UNSPEC, 8, 3 },
	{ NETLINK_ROUTE, RTM_NEWROUTE, 0, AF_INET, 12, 33 },
	{ NETLINK_ROUTE, RTM_NEWROUTE, 0, AF_INET, 12, 19, { RTA_METRICS } },
	{ NETLINK_ROUTE, RTM_NEWNEIGH, 0, AF_INET, 12, 19 },
	{ NETLINK_ROUTE, RTM_NEWNEIGH, 0, AF_INET, 12, 4, { NDA_FDB_EXT_ATTRS } },
	{ NETLINK_ROUTE, RTM_NEWNEIGHTBL, 0, 0, 4, 11 },
	{ NETLINK_ROUTE, RTM_NEWNEIGHTBL, 0, 0, 4, 21, { NDTA_PARMS } },
	{ NETLINK_ROUTE, RTM_NEWRULE, 0, AF_INET, 12, 27 },
	{ NETLINK_ROUTE, RTM_NEWQDISC, 0, 0, 20, 18 },
	{ NETLINK_ROUTE, RTM_NEWQDISC, 0, 0, 20, 10, { TCA_STATS2 } },
	{ NETLINK_ROUTE, RTM_NEWQDISC, 0, 0, 20, 4, { TCA_STAB } },
	{ NETLINK_ROUTE, RTM_NEWADDRLABEL, 0, AF_INET6, 12, 4 },
	{ NETLINK_ROUTE, RTM_NEWNETCONF, 0, 0, 4, 10 },
	{ NETLINK_ROUTE, RTM_NEWNSID, 0, 0, 4, 7 },
	{ NETLINK_ROUTE, RTM_NEWNEXTHOP, 0, AF_INET, 8, 15 },
	{ NETLINK_ROUTE, NLMSG_ERROR, NLM_F_CAPPED | NLM_F_ACK_TLVS, 0, 20, 8 },
	{ NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, 0, AF_UNIX, 16, 9 },
	{ NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, 0, AF_INET, 72, 20 },
	{ NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, 0, AF_INET, 72, 7, { 19, 2 } },
	{ NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, 0, AF_INET, 72, 13, { 19, 3 } },
	{ NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, 0, AF_PACKET, 16, 9 },
	{ NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, 0, AF_SMC, 64, 7 },
	{ NETLINK_ROUTE, RTM_NEWSTATS, 0, 0, 12, 7 },
	{ NETLINK_ROUTE, RTM_NEWSTATS, 0, 0, 12, 6, { IFLA_STATS_LINK_XSTATS, 1 } },
	{ NETLINK_ROUTE, RTM_NEWSTATS, 0, 0, 12, 9, { IFLA_STATS_LINK_XSTATS, 2, 1 } },
	{ NETLINK_ROUTE, RTM_NEWSTATS, 0, 0, 12, 3, { IFLA_STATS_AF_SPEC, AF_MPLS } },
	{ NETLINK_ROUTE, RTM_NEWMDB, 0, 0, 8, 3, { 1, 1 } },
	{ NETLINK_ROUTE, RTM_NEWMDB, 0, 0, 8, 3, { 2 } },
	{ NETLINK_ROUTE, RTM_NEWCACHEREPORT, 0, RTNL_FAMILY_IPMR, 4, 8 },
	{ NETLINK_ROUTE, RTM_NEWCACHEREPORT, 0, RTNL_FAMILY_IP6MR, 4, 7 },
	{ NETLINK_ROUTE, RTM_NEWACTION, 0, 0, 4, 12 },
	{ NETLINK_ROUTE, RTM_GETDCB, 0, 0, 4, 18 },
	{ NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, 0, AF_NETLINK, 28, 6 },
};

static void attributes(const struct place *place, int type, enum filling filling, size_t size)
{
	struct nlattr *open[COUNT(place->path)];
	size_t depth;

	/* strace never gets past a hop whose length is 0. */
	if (place->type == RTM_NEWROUTE && !place->path[0] && type == RTA_MULTIPATH)
		return;

	begin(place->type, place->flags);
	*(char *)append(filled(ZEROS), place->header) = place->family;
	for (depth = 0; depth < COUNT(open) && place->path[depth]; depth++) {
		open[depth] = attribute(place->path[depth], "", 0);
		if (place->kind && !depth)
			attribute(IFLA_INFO_KIND, place->kind, strlen(place->kind) + 1);
	}
	attribute(type, filled(filling), size);
	while (depth--)
		open[depth]->nla_len =
			(char *)&message + message.header.nlmsg_len - (char *)open[depth];
	finish(place->protocol);
}

static void types(void)
{
	static const int families[] = { AF_UNIX,      AF_INET,	  AF_INET6,
					AF_APPLETALK, AF_NETLINK, AF_PACKET };

	/* Generic netlink's names depend on the kernel, and the tracer asks it for them. */
	for (int protocol = 0; protocol < MAX_LINKS; protocol++) {
		for (int type = 0; type < (protocol == NETLINK_ROUTE ? 128 : 48); type++) {
			begin(type, protocol == NETLINK_KOBJECT_UEVENT ? 0 : 0x1f01);
			finish(protocol);
		}
	}
	for (int type = 1000; type < 2600; type += type % 100 < 45 ? 1 : 55) {
		begin(type, NLM_F_REQUEST);
		finish(NETLINK_AUDIT);
	}
	for (int type = 0; type < 14 * 32; type++) {
		begin(type / 32 << 8 | type % 32, 0x0701);
		append(filled(SMALL), type % 3 * 6);
		finish(NETLINK_NETFILTER);
	}
	for (size_t i = 0; i < COUNT(places); i++) {
		for (int value = 0; value < 256 && !places[i].path[0];
		     value += value < 20 ? 1 : 47) {
			begin(places[i].type, places[i].flags);
			memset(append(filled(ZEROS), places[i].header), value, places[i].header);
			message.body[0] = places[i].family;
			finish(places[i].protocol);
		}
	}
	for (size_t i = 0; i < COUNT(families) * 8; i++) {
		begin(i & 4 ? SOCK_DIAG_BY_FAMILY : 18, i & 1);
		*(char *)append(filled(i & 2 ? ONES : PATTERN),
				families[i / 8] == AF_PACKET ? 20 - !(i & 1) * 4 : 8) =
			families[i / 8];
		finish(NETLINK_SOCK_DIAG);
	}
}

static void framing(void)
{
	begin(RTM_NEWADDR, NLM_F_MULTI);
	append(&(struct ifaddrmsg){ AF_INET, 8, 0, 0, 1 }, sizeof(struct ifaddrmsg));
	attribute(IFA_LABEL, "lo", 3);
	attribute(IFA_LOCAL | NLA_F_NET_BYTEORDER, "\x7f\0\0\1", 4);
	for (size_t size = 0; size < message.header.nlmsg_len + 24; size++) {
		send_to(sockets[NETLINK_ROUTE], size);
		send_to(unbound, size);
	}
	for (size_t size = 0; size < message.header.nlmsg_len; size++)
		CALL(sendto, sockets[NETLINK_ROUTE], memcpy(BAD - size, &message, size),
		     message.header.nlmsg_len, 0);
	for (int i = 0; i < 40; i++)
		attribute(IFA_FLAGS, &i, sizeof(i));
	finish(NETLINK_ROUTE);
	for (size_t size = 0; size < 48; size++) {
		begin(size & 1 ? NLMSG_DONE : NLMSG_ERROR, 0);
		append(WORDS(-2, 20, RTM_GETLINK, 0, 0, 0, 8 | NLMSGERR_ATTR_OFFS << 16, 16),
		       size & ~1);
		finish(NETLINK_ROUTE);
	}
	for (size_t size = 16; size <= 32; size += 16) {
		begin(RTM_NEWROUTE, 0);
		append(&(struct rtmsg){ AF_INET }, sizeof(struct rtmsg));
		attribute(RTA_MULTIPATH,
			  WORDS(16, 1, 8 | RTA_GATEWAY << 16, 1, 16 | 0xff0000, 0, 8, 2), size);
		finish(NETLINK_ROUTE);
	}
	begin(NLMSG_NOOP, 0);
	for (size_t i = 1; i < 40; i++)
		memcpy(&message.header + i, &message.header, NLMSG_HDRLEN);
	send_to(sockets[NETLINK_ROUTE], 40 * NLMSG_HDRLEN);
	for (uint32_t test = 0; test < 15; test++) {
		begin(SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST);
		*(char *)append(filled(ZEROS), 56) = AF_INET;
		attribute(1, WORDS(test | 0xc0800, AF_INET | 8 << 8, 80, 0x0100007f), 16);
		finish(NETLINK_SOCK_DIAG);
	}
	memcpy(memcpy(&message, filled(PATTERN), 64), "libudev", 8);
	send_to(sockets[NETLINK_KOBJECT_UEVENT], 40);
	send_to(sockets[NETLINK_KOBJECT_UEVENT], 64);
	for (socklen_t size = 0; size <= 12; size += 12)
		CALL(sendmsg, sockets[NETLINK_ROUTE],
		     KEEP(struct msghdr, WORDS(AF_NETLINK), size,
			  LONGS(ADDRESS(WORDS(16, RTM_GETLINK)), 16), 1));
	CALL(sendto, sockets[NETLINK_ROUTE], BAD, 100, 0);
	CALL(recvfrom, sockets[NETLINK_ROUTE], NULL, 0, MSG_PEEK | MSG_TRUNC);
}

int main(int argc, char **argv)
{
	static const int sizes[] = { 0, 1, 2, 4, 8, 16, 40, 400 };

	for (int protocol = 0; protocol < MAX_LINKS; protocol++) {
		int fd = socket(AF_NETLINK, SOCK_RAW, protocol);

		sockets[protocol] =
			bind(fd, (void *)&(struct sockaddr_nl){ AF_NETLINK }, 12) ? -1 : fd;
	}
	unbound = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	sweep_start(argc, argv);
	framing();
	types();
	for (size_t i = 0; i < COUNT(places); i++) {
		for (int type = 0; type < places[i].count; type++) {
			for (size_t j = 0; j < COUNT(sizes); j++)
				attributes(&places[i], type, j == 7 ? SMALL : PATTERN, sizes[j]);
			attributes(&places[i], type, ONES, 4);
			attributes(&places[i], type, SMALL, 4);
			attributes(&places[i], type, ONES, 200);
		}
	}
	return 0;
}
