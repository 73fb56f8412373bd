"""Each way in which a line of ours may differ from strace 6.1's, besides constants that are newer than it."""
from .compare import Difference

# A constant as any style of -X shows it, up to its name, and what ends the name.
SPELLED = r"(?:-?\w+ /\* )?"
END = r"\b(?: \*/)?"
REST = r".*(?=\) =)"


def of_request(why: str, requests: str, part: str = "") -> Difference:
    """By default the part is all of the request's argument."""
    where = rf"^ioctl\([^,]*, {SPELLED}(?:[^,]* or )?(?:{requests})\b"
    return Difference(why, where, part or rf"^(?P<keep>ioctl\([^,]*, (?:[^,(]|\([^)]*\))*?)(?:, {REST}|(?=\) =))")


def of_command(why: str, call: str, before: int, commands: str) -> Difference:
    """All that follows the command, which has `before` other arguments in front of it."""
    return Difference(why, rf"^{call}\((?:[^,]*, ){{{before}}}(?:{commands})\b",
                      rf"^(?P<keep>\w+\((?:[^,]*, ){{{before}}}[^,)]*).*(?=\) =)")


def of_attribute(why: str, names: str, sizes: str = r"\d+", part: str = "") -> Difference:
    """By default the part is all of the netlink attribute's value, which ends the message."""
    header = rf"nla_len=(?:{sizes}), nla_type={SPELLED}(?:{names}){END}\}}, "
    return Difference(why, header, part or rf"(?P<keep>{header}).*(?=\], \d+, )")


FAMILIES = [
    of_request("strace does not decode it",
               "KVM_(ENABLE_CAP|CREATE_DEVICE|[GS]ET_(MSRS|MP_STATE)|GET_CPUID2|IRQ_LINE\\w*"
               "|SIGNAL_MSI|IRQFD|IOEVENTFD)|BTRFS_IOC_(RM_DEV|SNAP_DESTROY|LOGICAL_INO)_V2|DM_GET_TARGET_VERSION"),
    of_request("strace takes this input for an output", "BTRFS_IOC_QGROUP_LIMIT|EVIOC[GS]MASK"),
    of_request("we do not decode it", r"TEE_IOC_\w+|SG_GET_REQUEST_TABLE"),
    of_request("strace shows a member twice", "SG_IO", r"(?P<keep>duration=\d+), response_len=\d+"),
    of_request("a null pointer is NULL", r"DM_\w+", r", (0|NULL)(?=\) =)"),
    of_request("strace calls the three sets by name", "BTRFS_IOC_GET_SUPPORTED_FEATURES", r" /\* s[a-z ]+ \*/"),
    of_request("strace has no key for the counters", "BTRFS_IOC_GET_DEV_STATS", "values="),
    of_request("the kernel may change the tree", "BTRFS_IOC_INO_LOOKUP", r"(?<==> \{)treeid=[^,]*, "),
    of_request("the items that a search found are not decoded", "BTRFS_IOC_TREE_SEARCH(_V2)?",
               r", (\.\.\.|buf=.*)(?=\}\) =)"),
    of_request("strace takes two bounds for none", "BTRFS_IOC_TREE_SEARCH(_V2)?",
               rf"min_objectid=(256 /\* )?BTRFS_FIRST_FREE_OBJECTID{END}, "
               rf"|max_objectid={SPELLED}BTRFS_LAST_FREE_OBJECTID{END}, "),
    of_request("an unreadable pointer is shown once", "BTRFS_IOC_BALANCE_V2", r" => (NULL|0x1)(?=\) =)"),
    of_request("strace has no second half without destinations", "FIDEDUPERANGE", r" => \{info=\[\]\}"),
    of_request("strace has no second half for a list that ends early", "FIDEDUPERANGE",
               r" => \{info=.*\.\.\. /\* \w+ \*/\]\}"),
    of_request("a member was reserved", "PTP_CLOCK_GETCAPS2?", r", (max_phase_adj=\S+, )?rsv=\[.*\]"),
    of_request("a member was reserved", "PTP_SYS_OFFSET_EXTENDED2?",
               r", (clockid=[^,]*?(, rsv=\[[^]]*\])?|rsv=\[[^]]*\])(?=, ts=|\})"),
    of_request("a code has two names, or none that is more than a reservation", r"EVIOC\w+",
               r"KEY_(ZOOM|FULL_SCREEN|SCREEN|ASPECT_RATIO)\b|ABS_RESERVED|0x2e( /\* ABS_\?\?\? \*/)?"),
    of_request("strace cuts a 32-bit program's pointer", "BTRFS_IOC_(SNAP|SUBVOL)_CREATE_V2",
               "(?<=qgroup_inherit=0xffffffff)f{8}"),
    of_request("a bit has a new name", r"VIDIOC_\w+",
               r"V4L2_(CAP_(ASYNCIO|EDID)|BUF_FLAG_(INPUT|M2M_HOLD_CAPTURE_BUF))"),
    of_request("strace has no more names than fit the type", "BTRFS_IOC_GET_DEV_STATS", r", \.\.\.(?=\]\})"),
    of_request("we show no list where there was no room for one", "BTRFS_IOC_SPACE_INFO", r", spaces=\[\]"),
    of_request("strace names the list otherwise", r"EVIOCGPROP", r"INPUT_(?=PROP_\?)"),
    Difference("a 32-bit program's request has two names", r"^ioctl\(", r"(?<=SUBMITURB)32\b|_TIME32\b"),
    Difference("a null pointer is NULL", r"^ioctl\(\S+ _IOC\((_IOC_NONE, 0x89|_IOC_WRITE, 0x45),",
               r", (0|NULL)(?=\) =)"),
    of_attribute("the kernel has reordered the counters", "IFLA_INET6_STATS",
                 part=r"\[(IPSTATS_MIB_\w+|\d+( /\* IPSTATS_MIB_\S+ \*/)?)\]="),
    of_attribute("strace does not follow a pointer to the filter", "PACKET_DIAG_FILTER"),
    of_attribute("strace shows a number that is too long as bytes",
                 r"IFLA_(BR_VLAN_PROTOCOL|VF_IB_\w+|EXT_MASK|TUN_TYPE|XDP_ATTACHED|INET6_(FLAGS|ADDR_GEN_MODE))"
                 r"|IFLA_BRIDGE_(FLAGS|MODE|VLAN_TUNNEL_FLAGS)|NDA_(FLAGS_EXT|NDM_\w+)"
                 r"|NFEA_ACTIVITY_NOTIFY|NHA_GROUP_TYPE"
                 r"|(INET|SMC)_DIAG_SHUTDOWN|TLS_INFO_(VERSION|CIPHER|[RT]XCONF)|MPTCP_SUBFLOW_ATTR_FLAGS"
                 r"|IP6?MRA_CREPORT_MSGTYPE|TCA_ACT_(FLAGS|\w*HW_STATS)", "20|44|204|404"),
    of_attribute("strace pads these flags", "SMC_DIAG_CONNINFO", part="(?<=_flags=0)0"),
    Difference("strace takes a link's protocol for an address family", r"RTM_\w+MDB", r"(AF|ETH_P)_\?\?\?"),
    Difference("-s cuts a group's address of an unknown kind", r"RTM_\w+MDB", r'(?P<keep>u="(\\x..){7})(\\x..)*"\.*'),
    Difference("strace has no flags for a message that is newer", "NFT_MSG_GET[A-Z]*_RESET",
               r"(?<=NLM_F_REQUEST)\|[\w|]+"),
    Difference("strace nests one comment in another", "L2CAP_CID_DYN_START",
               r"0x40 /\* (?=L2CAP)|(?<=DYN_START) \*/(?=\+)"),
    Difference("strace does not decode a 32-bit jump", "BPF_JMP32", rf"(?P<keep>BPF_JMP32{END})[^,]*"),
    Difference("strace calls all ones by name", r"^bpf\(.*map_extra=",
               r"(?<=map_extra=)(UINT64_MAX|\d{20}( /\* UINT64_MAX \*/)?)"),
    Difference("strace shows the members of a short bpf_attr that it lacks", r"^bpf\(.*, (\d|\d\d)\) =",
               r"(, \w+=(0|NULL|BPF_ANY|BPF_CGROUP_INET_INGRESS|BPF_FD_TYPE_RAW_TRACEPOINT))+(?=\}+, \d+\) =)"),
    Difference("strace shows no flags for a success that it injected", "GET_METADATA.*INJECTED", r", flags=[^}]*"),
    Difference("strace knows no such message", "SCM_PIDFD",
               r"(?<=cmsg_type=)(SCM_PIDFD|0x4( /\* SCM_\S+ \*/)?)(, cmsg_data=[^}]*)?"),
    Difference("strace takes another family's names", r"^socket\w*\(AF_IRDA", r"(?<=, )[^,]*(?=\) =)"),
    of_request("strace knows no later switches", r"EVIOCG(SW|BIT)", rf" {SPELLED}SW_(MACHINE_COVER|USB_INSERT){END}"),
    of_request("controls have come and gone", "VIDIOC_S_CTRL",
               r"V4L2_CID_([HV]CENTER|COLORFX_RGB)|V4L2_CTRL_CLASS_USER\+0x9(16|17|2b)"),
    of_request("strace knows no such kind of key", "KD[GS]KBENT", r"K\(0xf, \w+\)|K_CSI_\w+|K\(KT_CSI, \w+\)"),
]

OF_32_BITS = [
    of_request("strace leaves a 32-bit program's disk settings raw", r"HDIO_(?!GETGEO|DRIVE_CMD)\w+"),
    Difference("strace names a 32-bit program's offsets as 64-bit registers", "PTRACE_P(EEK|OKE)USER",
               r"(?P<keep>USER( \*/)?, \d+, )[^,]*"),
    of_request("we do not decode it for a 32-bit program",
               "VIDIOC_([GS]_FBUF|(G|S|TRY)_(FMT|EXT_CTRLS)|ENUM(STD|INPUT)|CREATE_BUFS)"
               "|BTRFS_IOC_(SEND|SET_RECEIVED_SUBVOL|DEV_REPLACE)"),
    of_request("nor its result", "VIDIOC_CREATE_BUFS", r" \(\{index=.*\}\)"),
]

OF_ARM64 = [
    of_request("strace does not decode it", "KVM_(ARM_(VCPU_INIT|PREFERRED_TARGET)|[GS]ET_ONE_REG)"),
    of_request("strace decodes a request that only x86 has", "KVM_[GS]ET_S?REGS"),
    Difference("strace names a request that only a 32-bit tracer has", r"^ptrace\(0x\w+ /\* COMPAT_",
               r"COMPAT_PTRACE_\w+|PTRACE_\?\?\?"),
    Difference("strace takes a signed byte for a char", "^quotactl", r"(?<=_version=)(-\d+|1[3-9]\d|2\d\d)\b"),
    of_request("strace repeats the note of an earlier call", "NS_GET_NSTYPE", r" \(flags [\w|]+\)$"),
    Difference("we show where a frame that cannot be read is", r"^rt_sigreturn\(\)", r"\{mask=0x\w+\}"),
]

SIGNAL_CALLS = r"\w*sig\w*|ppoll\w*|epoll_pwait2?|pselect6\w*|io_pgetevents\w*"

ROWS = [
    # What is newer than strace. test_uapi.py holds the numbers of these calls and their constants to the headers.
    Difference("strace does not know the call", "^syscall_0x", r"^.*\) = (\d.*|\S+ ERESTART.*|(?P<keep>.*))$"),
    of_command("strace does not know the command", "fcntl(64)?", 1, "0x403|0x404|0x40f|0x410"),
    of_command("strace does not know the command", "arch_prctl", 0, "0x[45]00[1-5]"),
    of_command("strace does not know the command", "prctl", 0, "0x[45][0-9a-f]|0x41555856"),
    of_command("strace does not know the rule", "landlock_add_rule", 1, "0x2"),
    Difference("strace does not know the command's result", r"^prctl\(0x[45][0-9a-f]\b",
               r"(?<=\) = )(0x)?(?P<keep>\d)( \(.*\))?$"),
    Difference("strace does not know the policy", r"^sched_getscheduler.* = 7\b", r" \(SCHED_EXT\)"),
    Difference("strace does not know these members", "^landlock_create_ruleset",
               r", (\.\.\.|handled_access_net=.*)(?=\})"),
    Difference("two bits together have a new name", "^fanotify_mark.*FAN_MARK_MNTNS",
               r"FAN_MARK_(MOUNT|MNTNS)|\|FAN_MARK_FILESYSTEM"),
    Difference("no header has these", r"^f?statfs",
               r"(?<=f_type=)(0x19800202|0x786f4256|MQUEUE_MAGIC|VBOXSF_SUPER_MAGIC)[^,]*"),
    Difference("strace nests one comment in another", "^remap_file_pages", r"0x8 /\* MAP_\?\?\? \*/|MAP_DROPPABLE"),
    Difference("strace shows a priority in hex", "^io_submit", r"(?<=aio_reqprio=)0x(?=\d\b)"),

    # The manual lists these.
    Difference("strace does not decode it", r"^(ustat|old(old)?uname)\(", r"(\{.*\}|\w+)(?=\) =)"),
    Difference("strace shows members that it lacks", r"^old[lf]?stat\(", "st_blksize=0, st_blocks=0, "),
    Difference("the call filled no buffer", r"^[lf]?getxattr.*, 0\) =", r'("([^"\\]|\\.)*"\.*|0x\w+)(?=, 0\) =)'),
    Difference("the call filled no buffer", r"^getgroups\w*\(0,", r"(?<=\(0, ).*(?=\) =)"),
    Difference("strace drops a last NUL from a value that it cuts", r"^[lf]?[gs]etxattr",
               r'(\\0|\\x00)*"(\.\.\.)?(?=, \d+[,)])'),
    Difference("strace drops a bar", r"^(sem|msg|shm)get", r"(?<=[0-9a-f])\|(?=0\d+\) =)"),
    Difference("strace omits a zero", r"^statx\(.*, [|,]", r"(?<=, )0(?=[|,] ?0)"),
    Difference("strace omits the type", r"^msgrcv\(\d+, (NULL|0x\w+), \d+, [^,]*\) =",
               r"(?P<keep>^msgrcv\(\d+, \w+, \d+, )(-?\d+|NULL), "),
    Difference("only one of us takes the result for a descriptor", r"^(mount_setattr|open_by_handle_at)\(",
               r"(?<=\d)<[^>]*>$"),
    Difference("we name the descriptor by its copy", r"^pidfd_getfd\(", r"<[^>]*>(?=, \w+\) =)"),
    Difference("we name the flags", r"^get_mempolicy\(\[0x\w+ /\* MPOL_\?", r"(?<=\(\[)[^]]*"),
    Difference("strace has no names for these under -X raw", r"^futex", r" /\* FUTEX_OP_(CMP_)?\?\?\? \*/"),
    Difference("-e raw shows the arguments, not their address", r"^(mmap|select)\(0x\w+\) ", r"(?<=\().*(?=\) =)"),
    Difference("only a call that we showed is named", "^restart_syscall", r"(?<=interrupted )(system call|\w+)"),

    # No kernel accepts these arguments or gives this result.
    Difference("entries at NULL", r"^getdents\w*\([^,]*, NULL", r" /\* 0\+ entries \*/"),
    Difference("less than an entry", r"^getdents.* = (\d|1\d)$", r'(".*"|\[\.\.\.\])(?=, \d+\) =)'),
    Difference("messages without room for any", r"^recvmmsg.*, 0, MSG_.* = [1-9]",
               r"\[\.\.\.\]|0x\w+ /\* not captured \*/"),
    Difference("a netlink address on another kind of socket", r"^sendm?msg.*AF_NETLINK",
               r"(?<=msg_iov=).*?(?=, msg_iovlen)"),
    Difference("more operations than there can be", r"IORING_REGISTER_PROBE, 0x\w+, \d{3,}\)",
               r"(?<=PROBE, ).*(?=, \d+\) =)"),
    Difference("less room than a filter's number", r"GET_METADATA, \d+, [0-7],", r"(0x\w+|\{filter_off=\d+\})(?=\) =)"),
    Difference("an entry of a wrong size", "^getdents.*bytes (ov|und)erflow",
               r" /\* (d_reclen )?\d+ bytes \w+erflow \*/|, \.\.\.(?=\])|\+(?= entries)"),
    Difference("more ready than were asked for", r"^\w*select", r"(?<=\])\]+(?=[,)])"),
    Difference("a segment at 0", r"^shmat.*= \?$", r"[?0]$"),
    Difference("a set of four to seven bytes", rf"^({SIGNAL_CALLS})\(.*[ =][4-7](\}}?\) =|, \w+(\|\w+)*\) =)",
               r"~?\[[\w ]*\]|0x1000[0-9a-f]{4}"),
    Difference("less room than the first version", r"^sched_getattr.*\}, ([0-9]|[1-3][0-9]|4[0-7]), \d+\)", r"\{.*\}"),
    Difference("a vector at NULL", r"^io_submit.*aio_buf=NULL", r"aio_buf=(NULL|0(, aio_nbytes=\d+)?)\b"),
]
