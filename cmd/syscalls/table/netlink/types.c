/* The names of each netlink protocol's message types, and the flags that go with each type. */
#include "cmd/syscalls/table/netlink/netlink.h"
#include "cmd/syscalls/table/uapi/netlink.h"

#include <sys/socket.h>

#include <linux/audit.h>
#include <linux/cryptouser.h>
#include <linux/genetlink.h>
#include <linux/inet_diag.h>
#include <linux/netfilter/ipset/ip_set.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_acct.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include <linux/netfilter/nfnetlink_cthelper.h>
#include <linux/netfilter/nfnetlink_cttimeout.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/netfilter/nfnetlink_queue.h>
#include <linux/rtnetlink.h>
#include <linux/selinux_netlink.h>
#include <linux/sock_diag.h>
#include <linux/xfrm.h>

static const struct names control_types =
	NAMES("NLMSG_???", N(NLMSG_NOOP), N(NLMSG_ERROR), N(NLMSG_DONE), N(NLMSG_OVERRUN));
static const struct names route_types = NAMES(
	"RTM_???", N(RTM_NEWLINK), N(RTM_DELLINK), N(RTM_GETLINK), N(RTM_SETLINK), N(RTM_NEWADDR),
	N(RTM_DELADDR), N(RTM_GETADDR), N(RTM_NEWROUTE), N(RTM_DELROUTE), N(RTM_GETROUTE),
	N(RTM_NEWNEIGH), N(RTM_DELNEIGH), N(RTM_GETNEIGH), N(RTM_NEWRULE), N(RTM_DELRULE),
	N(RTM_GETRULE), N(RTM_NEWQDISC), N(RTM_DELQDISC), N(RTM_GETQDISC), N(RTM_NEWTCLASS),
	N(RTM_DELTCLASS), N(RTM_GETTCLASS), N(RTM_NEWTFILTER), N(RTM_DELTFILTER), N(RTM_GETTFILTER),
	N(RTM_NEWACTION), N(RTM_DELACTION), N(RTM_GETACTION), N(RTM_NEWPREFIX), N(RTM_GETMULTICAST),
	N(RTM_GETANYCAST), N(RTM_NEWNEIGHTBL), N(RTM_GETNEIGHTBL), N(RTM_SETNEIGHTBL),
	N(RTM_NEWNDUSEROPT), N(RTM_NEWADDRLABEL), N(RTM_DELADDRLABEL), N(RTM_GETADDRLABEL),
	N(RTM_GETDCB), N(RTM_SETDCB), N(RTM_NEWNETCONF), N(RTM_DELNETCONF), N(RTM_GETNETCONF),
	N(RTM_NEWMDB), N(RTM_DELMDB), N(RTM_GETMDB), N(RTM_NEWNSID), N(RTM_DELNSID), N(RTM_GETNSID),
	N(RTM_NEWSTATS), N(RTM_GETSTATS), N(RTM_NEWCACHEREPORT), N(RTM_NEWCHAIN), N(RTM_DELCHAIN),
	N(RTM_GETCHAIN), N(RTM_NEWNEXTHOP), N(RTM_DELNEXTHOP), N(RTM_GETNEXTHOP),
	N(RTM_NEWLINKPROP), N(RTM_DELLINKPROP), N(RTM_GETLINKPROP), N(RTM_NEWVLAN), N(RTM_DELVLAN),
	N(RTM_GETVLAN), N(RTM_NEWNEXTHOPBUCKET), N(RTM_DELNEXTHOPBUCKET), N(RTM_GETNEXTHOPBUCKET),
	V(RTM_NEWMULTICAST, 56), V(RTM_DELMULTICAST, 57), V(RTM_NEWANYCAST, 60),
	V(RTM_DELANYCAST, 61), N(RTM_SETSTATS), N(RTM_NEWTUNNEL), N(RTM_DELTUNNEL),
	N(RTM_GETTUNNEL));
static const struct names diag_types =
	NAMES("SOCK_DIAG_???", N(TCPDIAG_GETSOCK), N(DCCPDIAG_GETSOCK), N(SOCK_DIAG_BY_FAMILY),
	      N(SOCK_DESTROY));
static const struct names xfrm_types = NAMES(
	"XFRM_MSG_???", N(XFRM_MSG_NEWSA), N(XFRM_MSG_DELSA), N(XFRM_MSG_GETSA),
	N(XFRM_MSG_NEWPOLICY), N(XFRM_MSG_DELPOLICY), N(XFRM_MSG_GETPOLICY), N(XFRM_MSG_ALLOCSPI),
	N(XFRM_MSG_ACQUIRE), N(XFRM_MSG_EXPIRE), N(XFRM_MSG_UPDPOLICY), N(XFRM_MSG_UPDSA),
	N(XFRM_MSG_POLEXPIRE), N(XFRM_MSG_FLUSHSA), N(XFRM_MSG_FLUSHPOLICY), N(XFRM_MSG_NEWAE),
	N(XFRM_MSG_GETAE), N(XFRM_MSG_REPORT), N(XFRM_MSG_MIGRATE), N(XFRM_MSG_NEWSADINFO),
	N(XFRM_MSG_GETSADINFO), N(XFRM_MSG_NEWSPDINFO), N(XFRM_MSG_GETSPDINFO), N(XFRM_MSG_MAPPING),
	N(XFRM_MSG_SETDEFAULT), N(XFRM_MSG_GETDEFAULT), V(XFRM_MSG_MIGRATE_STATE, 41));
static const struct names selinux_types =
	NAMES("SELNL_MSG_???", N(SELNL_MSG_SETENFORCE), N(SELNL_MSG_POLICYLOAD));
static const struct names crypto_types =
	NAMES("CRYPTO_MSG_???", N(CRYPTO_MSG_NEWALG), N(CRYPTO_MSG_DELALG), N(CRYPTO_MSG_UPDATEALG),
	      N(CRYPTO_MSG_GETALG), N(CRYPTO_MSG_DELRNG), N(CRYPTO_MSG_GETSTAT));
static const struct names audit_types = NAMES(
	"AUDIT_???", N(AUDIT_GET), N(AUDIT_SET), N(AUDIT_LIST), N(AUDIT_ADD), N(AUDIT_DEL),
	N(AUDIT_USER), N(AUDIT_LOGIN), N(AUDIT_WATCH_INS), N(AUDIT_WATCH_REM), N(AUDIT_WATCH_LIST),
	N(AUDIT_SIGNAL_INFO), N(AUDIT_ADD_RULE), N(AUDIT_DEL_RULE), N(AUDIT_LIST_RULES),
	N(AUDIT_TRIM), N(AUDIT_MAKE_EQUIV), N(AUDIT_TTY_GET), N(AUDIT_TTY_SET),
	N(AUDIT_SET_FEATURE), N(AUDIT_GET_FEATURE), N(AUDIT_FIRST_USER_MSG), N(AUDIT_USER_AVC),
	N(AUDIT_USER_TTY), N(AUDIT_LAST_USER_MSG), N(AUDIT_DAEMON_START), N(AUDIT_DAEMON_END),
	N(AUDIT_DAEMON_ABORT), N(AUDIT_DAEMON_CONFIG), N(AUDIT_SYSCALL), V(AUDIT_FS_WATCH, 0x515),
	N(AUDIT_PATH), N(AUDIT_IPC), N(AUDIT_SOCKETCALL), N(AUDIT_CONFIG_CHANGE), N(AUDIT_SOCKADDR),
	N(AUDIT_CWD), N(AUDIT_EXECVE), N(AUDIT_IPC_SET_PERM), N(AUDIT_MQ_OPEN),
	N(AUDIT_MQ_SENDRECV), N(AUDIT_MQ_NOTIFY), N(AUDIT_MQ_GETSETATTR), N(AUDIT_KERNEL_OTHER),
	N(AUDIT_FD_PAIR), N(AUDIT_OBJ_PID), N(AUDIT_TTY), N(AUDIT_EOE), N(AUDIT_BPRM_FCAPS),
	N(AUDIT_CAPSET), N(AUDIT_MMAP), N(AUDIT_NETFILTER_PKT), N(AUDIT_NETFILTER_CFG),
	N(AUDIT_SECCOMP), N(AUDIT_PROCTITLE), N(AUDIT_FEATURE_CHANGE), N(AUDIT_REPLACE),
	N(AUDIT_KERN_MODULE), N(AUDIT_FANOTIFY), N(AUDIT_TIME_INJOFFSET), N(AUDIT_TIME_ADJNTPVAL),
	N(AUDIT_BPF), N(AUDIT_EVENT_LISTENER), N(AUDIT_URINGOP), N(AUDIT_OPENAT2), N(AUDIT_DM_CTRL),
	N(AUDIT_DM_EVENT), N(AUDIT_AVC), N(AUDIT_SELINUX_ERR), N(AUDIT_AVC_PATH),
	N(AUDIT_MAC_POLICY_LOAD), N(AUDIT_MAC_STATUS), N(AUDIT_MAC_CONFIG_CHANGE),
	N(AUDIT_MAC_UNLBL_ALLOW), N(AUDIT_MAC_CIPSOV4_ADD), N(AUDIT_MAC_CIPSOV4_DEL),
	N(AUDIT_MAC_MAP_ADD), N(AUDIT_MAC_MAP_DEL), N(AUDIT_MAC_IPSEC_ADDSA),
	N(AUDIT_MAC_IPSEC_DELSA), N(AUDIT_MAC_IPSEC_ADDSPD), N(AUDIT_MAC_IPSEC_DELSPD),
	N(AUDIT_MAC_IPSEC_EVENT), N(AUDIT_MAC_UNLBL_STCADD), N(AUDIT_MAC_UNLBL_STCDEL),
	N(AUDIT_MAC_CALIPSO_ADD), N(AUDIT_MAC_CALIPSO_DEL), N(AUDIT_ANOM_PROMISCUOUS),
	N(AUDIT_ANOM_ABEND), N(AUDIT_ANOM_LINK), N(AUDIT_ANOM_CREAT), N(AUDIT_LAST_KERN_ANOM_MSG),
	N(AUDIT_INTEGRITY_DATA), N(AUDIT_INTEGRITY_METADATA), N(AUDIT_INTEGRITY_STATUS),
	N(AUDIT_INTEGRITY_HASH), N(AUDIT_INTEGRITY_PCR), N(AUDIT_INTEGRITY_RULE),
	N(AUDIT_INTEGRITY_EVM_XATTR), N(AUDIT_INTEGRITY_POLICY_RULE), N(AUDIT_KERNEL),
	N(AUDIT_FIRST_USER_MSG2), N(AUDIT_LAST_USER_MSG2), V(AUDIT_IPE_ACCESS, 0x58c),
	V(AUDIT_IPE_CONFIG_CHANGE, 0x58d), V(AUDIT_IPE_POLICY_LOAD, 0x58e),
	V(AUDIT_LANDLOCK_ACCESS, 0x58f), V(AUDIT_LANDLOCK_DOMAIN, 0x590),
	V(AUDIT_MAC_TASK_CONTEXTS, 0x591), V(AUDIT_MAC_OBJ_CONTEXTS, 0x592),
	V(AUDIT_INTEGRITY_USERSPACE, 0x710));

static const struct names netfilter_batch_types =
	NAMES(NULL, N(NFNL_MSG_BATCH_BEGIN), N(NFNL_MSG_BATCH_END));
const struct names netfilter_subsystems =
	NAMES("NFNL_SUBSYS_???", N(NFNL_SUBSYS_NONE), N(NFNL_SUBSYS_CTNETLINK),
	      N(NFNL_SUBSYS_CTNETLINK_EXP), N(NFNL_SUBSYS_QUEUE), N(NFNL_SUBSYS_ULOG),
	      N(NFNL_SUBSYS_OSF), N(NFNL_SUBSYS_IPSET), N(NFNL_SUBSYS_ACCT),
	      N(NFNL_SUBSYS_CTNETLINK_TIMEOUT), N(NFNL_SUBSYS_CTHELPER), N(NFNL_SUBSYS_NFTABLES),
	      N(NFNL_SUBSYS_NFT_COMPAT), N(NFNL_SUBSYS_HOOK));

static const struct names *const subsystem_types[] = {
	[NFNL_SUBSYS_CTNETLINK] =
		&NAMES("IPCTNL_MSG_CT_???", N(IPCTNL_MSG_CT_NEW), N(IPCTNL_MSG_CT_GET),
		       N(IPCTNL_MSG_CT_DELETE), N(IPCTNL_MSG_CT_GET_CTRZERO),
		       N(IPCTNL_MSG_CT_GET_STATS_CPU), N(IPCTNL_MSG_CT_GET_STATS),
		       N(IPCTNL_MSG_CT_GET_DYING), N(IPCTNL_MSG_CT_GET_UNCONFIRMED)),
	[NFNL_SUBSYS_CTNETLINK_EXP] =
		&NAMES("IPCTNL_MSG_EXP_???", N(IPCTNL_MSG_EXP_NEW), N(IPCTNL_MSG_EXP_GET),
		       N(IPCTNL_MSG_EXP_DELETE), N(IPCTNL_MSG_EXP_GET_STATS_CPU)),
	[NFNL_SUBSYS_QUEUE] = &NAMES("NFQNL_MSG_???", N(NFQNL_MSG_PACKET), N(NFQNL_MSG_VERDICT),
				     N(NFQNL_MSG_CONFIG), N(NFQNL_MSG_VERDICT_BATCH)),
	[NFNL_SUBSYS_ULOG] = &NAMES("NFULNL_MSG_???", N(NFULNL_MSG_PACKET), N(NFULNL_MSG_CONFIG)),
	[NFNL_SUBSYS_OSF] = &NAMES("OSF_MSG_???", V(OSF_MSG_ADD, 0), V(OSF_MSG_REMOVE, 1)),
	[NFNL_SUBSYS_IPSET] = &NAMES(
		"IPSET_CMD_???", N(IPSET_CMD_NONE), N(IPSET_CMD_PROTOCOL), N(IPSET_CMD_CREATE),
		N(IPSET_CMD_DESTROY), N(IPSET_CMD_FLUSH), N(IPSET_CMD_RENAME), N(IPSET_CMD_SWAP),
		N(IPSET_CMD_LIST), N(IPSET_CMD_SAVE), N(IPSET_CMD_ADD), N(IPSET_CMD_DEL),
		N(IPSET_CMD_TEST), N(IPSET_CMD_HEADER), N(IPSET_CMD_TYPE), N(IPSET_CMD_RESTORE),
		N(IPSET_CMD_HELP), N(IPSET_CMD_VERSION), N(IPSET_CMD_QUIT), N(IPSET_CMD_COMMIT),
		N(IPSET_CMD_GET_BYNAME), N(IPSET_CMD_GET_BYINDEX)),
	[NFNL_SUBSYS_ACCT] = &NAMES("NFNL_MSG_ACCT_???", N(NFNL_MSG_ACCT_NEW), N(NFNL_MSG_ACCT_GET),
				    N(NFNL_MSG_ACCT_GET_CTRZERO), N(NFNL_MSG_ACCT_DEL),
				    N(NFNL_MSG_ACCT_OVERQUOTA)),
	[NFNL_SUBSYS_CTNETLINK_TIMEOUT] =
		&NAMES("IPCTNL_MSG_TIMEOUT_???", N(IPCTNL_MSG_TIMEOUT_NEW),
		       N(IPCTNL_MSG_TIMEOUT_GET), N(IPCTNL_MSG_TIMEOUT_DELETE),
		       N(IPCTNL_MSG_TIMEOUT_DEFAULT_SET), N(IPCTNL_MSG_TIMEOUT_DEFAULT_GET)),
	[NFNL_SUBSYS_CTHELPER] = &NAMES("NFNL_MSG_CTHELPER_???", N(NFNL_MSG_CTHELPER_NEW),
					N(NFNL_MSG_CTHELPER_GET), N(NFNL_MSG_CTHELPER_DEL)),
	[NFNL_SUBSYS_NFTABLES] = &NAMES(
		"NFT_MSG_???", N(NFT_MSG_NEWTABLE), N(NFT_MSG_GETTABLE), N(NFT_MSG_DELTABLE),
		N(NFT_MSG_NEWCHAIN), N(NFT_MSG_GETCHAIN), N(NFT_MSG_DELCHAIN), N(NFT_MSG_NEWRULE),
		N(NFT_MSG_GETRULE), N(NFT_MSG_DELRULE), N(NFT_MSG_NEWSET), N(NFT_MSG_GETSET),
		N(NFT_MSG_DELSET), N(NFT_MSG_NEWSETELEM), N(NFT_MSG_GETSETELEM),
		N(NFT_MSG_DELSETELEM), N(NFT_MSG_NEWGEN), N(NFT_MSG_GETGEN), N(NFT_MSG_TRACE),
		N(NFT_MSG_NEWOBJ), N(NFT_MSG_GETOBJ), N(NFT_MSG_DELOBJ), N(NFT_MSG_GETOBJ_RESET),
		N(NFT_MSG_NEWFLOWTABLE), N(NFT_MSG_GETFLOWTABLE), N(NFT_MSG_DELFLOWTABLE),
		V(NFT_MSG_GETRULE_RESET, 25), V(NFT_MSG_DESTROYTABLE, 26),
		V(NFT_MSG_DESTROYCHAIN, 27), V(NFT_MSG_DESTROYRULE, 28), V(NFT_MSG_DESTROYSET, 29),
		V(NFT_MSG_DESTROYSETELEM, 30), V(NFT_MSG_DESTROYOBJ, 31),
		V(NFT_MSG_DESTROYFLOWTABLE, 32), V(NFT_MSG_GETSETELEM_RESET, 33)),
	[NFNL_SUBSYS_HOOK] = &NAMES("NFT_MSG_HOOK_???", V(NFNL_MSG_HOOK_GET, 0)),
	[NFNL_SUBSYS_NFT_COMPAT] = &NAMES("NFNL_MSG_COMPAT_???", N(NFNL_MSG_COMPAT_GET)),
};

static const struct names *netfilter_types(uint16_t type)
{
	return NFNL_SUBSYS_ID(type) < ARRAY_SIZE(subsystem_types) ?
		       subsystem_types[NFNL_SUBSYS_ID(type)] :
		       NULL;
}

static const struct names *types_of(const struct netlink *nl)
{
	switch (nl->type < NLMSG_MIN_TYPE ? -1 : nl->protocol) {
	case NETLINK_ROUTE:
		return &route_types;
	case NETLINK_SOCK_DIAG:
		return &diag_types;
	case NETLINK_XFRM:
		return &xfrm_types;
	case NETLINK_SELINUX:
		return &selinux_types;
	case NETLINK_AUDIT:
		return &audit_types;
	case NETLINK_CRYPTO:
		return &crypto_types;
	default:
		return &control_types;
	}
}

static void put_netfilter_type(struct decoder *d, uint16_t type)
{
	if (names_find(&netfilter_batch_types, type)) {
		put_enum(d, &netfilter_batch_types, type);
		return;
	}
	put_open(d, GROUP_TEXT);
	put_enum(d, &netfilter_subsystems, NFNL_SUBSYS_ID(type));
	put_raw(d, "<<8|");
	if (netfilter_types(type))
		put_enum(d, netfilter_types(type), NFNL_MSG_TYPE(type));
	else
		put_hex(d, NFNL_MSG_TYPE(type));
	put_close(d);
}

/* Generic netlink numbers its families as they register, so the kernel has to be asked. */
static bool generic_family_name(uint16_t id, char name[GENL_NAMSIZ])
{
	_cleanup_(closep) int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	const struct {
		struct uapi_nlmsghdr header;
		struct uapi_genlmsghdr generic;
		struct uapi_nlattr attr;
		uint32_t id;
	} request = { { sizeof(request), GENL_ID_CTRL, NLM_F_REQUEST },
		      { CTRL_CMD_GETFAMILY, 1 },
		      { NLA_HDRLEN + sizeof(id), CTRL_ATTR_FAMILY_ID },
		      id };
	struct {
		struct uapi_nlmsghdr header;
		struct uapi_genlmsghdr generic;
		struct uapi_nlattr attr;
		char name[GENL_NAMSIZ];
	} reply = {};

	/* The name is the first attribute, and the rest of the reply may be dropped. */
	if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0 ||
	    recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) < 0 ||
	    reply.header.nlmsg_type != GENL_ID_CTRL || reply.attr.nla_type != CTRL_ATTR_FAMILY_NAME)
		return false;
	memcpy(name, reply.name, GENL_NAMSIZ - 1);
	return true;
}

void netlink_put_type(const struct netlink *nl)
{
	char name[GENL_NAMSIZ] = "";

	if (nl->type >= NLMSG_MIN_TYPE && nl->protocol == NETLINK_NETFILTER)
		put_netfilter_type(nl->d, nl->type);
	else if (nl->type < NLMSG_MIN_TYPE || nl->protocol != NETLINK_GENERIC)
		put_enum(nl->d, types_of(nl), nl->type);
	else if (generic_family_name(nl->type, name))
		put_name(nl->d, name, nl->type);
	else
		put_unnamed(nl->d, "GENERIC_FAMILY_???", nl->type);
}

#define FLAGS_AND(...)                                                                    \
	NAMES("NLM_F_???", N(NLM_F_REQUEST), N(NLM_F_MULTI), N(NLM_F_ACK), N(NLM_F_ECHO), \
	      N(NLM_F_DUMP_INTR), N(NLM_F_DUMP_FILTERED), ##__VA_ARGS__)

static const struct names common_flags = FLAGS_AND();
static const struct names ack_flags = FLAGS_AND(N(NLM_F_CAPPED), N(NLM_F_ACK_TLVS));
static const struct names get_flags =
	FLAGS_AND(N(NLM_F_DUMP), N(NLM_F_ROOT), N(NLM_F_MATCH), N(NLM_F_ATOMIC));
static const struct names new_flags =
	FLAGS_AND(N(NLM_F_REPLACE), N(NLM_F_EXCL), N(NLM_F_CREATE), N(NLM_F_APPEND));
static const struct names delete_flags = FLAGS_AND(N(NLM_F_NONREC), N(NLM_F_BULK));

/* The high bits mean one thing in a request to get, and others in those to create and delete. */
static const struct names *flags_of(const struct netlink *nl)
{
	static const struct names *const by_kind[] = { &new_flags, &delete_flags, &get_flags,
						       &common_flags };
	const char *name;

	if (nl->type < NLMSG_MIN_TYPE)
		return nl->type == NLMSG_ERROR ? &ack_flags : &common_flags;
	switch (nl->protocol) {
	case NETLINK_ROUTE:
		/* Actions are deleted by the lot, as they are dumped. */
		return nl->type == RTM_DELACTION ? &get_flags : by_kind[nl->type & 3];
	case NETLINK_SOCK_DIAG:
		return &get_flags;
	case NETLINK_NETFILTER:
		name = netfilter_types(nl->type) ?
			       names_find(netfilter_types(nl->type), NFNL_MSG_TYPE(nl->type)) :
			       NULL;
		break;
	case NETLINK_XFRM:
	case NETLINK_CRYPTO:
		name = names_find(types_of(nl), nl->type);
		break;
	default:
		return &common_flags;
	}
	if (!name || strstr(name, "IPSET") || strstr(name, "DEFAULT"))
		return &common_flags;
	if (strstr(name, "_NEW"))
		return &new_flags;
	if (strstr(name, "_DEL"))
		return &delete_flags;
	return strstr(name, "_GET") ? &get_flags : &common_flags;
}

void netlink_put_flags(const struct netlink *nl)
{
	put_flags(nl->d, flags_of(nl), nl->flags);
}
