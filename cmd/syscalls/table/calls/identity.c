/* Who a process is: its ids, groups, session and capabilities. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/capability.h>

static const struct result r_group = { &t_pgid };
static const struct result r_session = { &PID(PID_SESSION) };

SYSCALL(getpid, CLASS_PURE, r_pid);
SYSCALL(getppid, CLASS_PURE, r_pid);
SYSCALL(gettid, CLASS_PURE, r_tid);
SYSCALL(getpgrp, CLASS_PURE, r_group);
SYSCALL(getpgid, 0, r_group, (pid, t_pid));
SYSCALL(setpgid, 0, r_int, (pid, t_pid), (pgid, t_pgid));
SYSCALL(getsid, 0, r_session, (pid, t_pid));
SYSCALL(setsid, 0, r_session);

/* For users and for groups, and for compat with 16 bits as well as 32. */
#define ID_CALLS(x, suffix, id)                                                             \
	SYSCALL(get##x##suffix, CLASS_CREDS | CLASS_PURE, r_int);                           \
	SYSCALL(gete##x##suffix, CLASS_CREDS | CLASS_PURE, r_int);                          \
	SYSCALL(set##x##suffix, CLASS_CREDS, r_int, (x, id));                               \
	SYSCALL(setfs##x##suffix, CLASS_CREDS, r_int, (fs##x, id));                         \
	SYSCALL(setre##x##suffix, CLASS_CREDS, r_int, (r##x, id), (e##x, id));              \
	SYSCALL(setres##x##suffix, CLASS_CREDS, r_int, (r##x, id), (e##x, id), (s##x, id)); \
	SYSCALL(getres##x##suffix, CLASS_CREDS, r_int, (r##x, OUT(id)), (e##x, OUT(id)),    \
		(s##x, OUT(id)))

ID_CALLS(uid, , t_uid);
ID_CALLS(gid, , t_uid);
ID_CALLS(uid, 16, t_uid16);
ID_CALLS(gid, 16, t_uid16);

#define GROUPS_MAX 65536

static void show_groups(struct decoder *d, uint64_t addr)
{
	const struct type *id = d->type->target->target;
	uint32_t size = d->regs->args[0];
	uint64_t count = d->exiting ? (uint64_t)d->regs->ret : size;

	/* With a size of zero getgroups only counts. */
	if (d->error || count > GROUPS_MAX || (d->exiting && !size && count))
		put_unread(d, addr, 0);
	else
		put_array_at(d, id, addr, count);
}

#define GROUP_CALLS(suffix, id)                                       \
	SYSCALL(getgroups##suffix, CLASS_CREDS, r_int, (size, t_int), \
		(list, OUT(ARRAY(id, RET()), .show = show_groups)));  \
	SYSCALL(setgroups##suffix, CLASS_CREDS, r_int, (size, t_int), \
		(list, IN(ARRAY(id, ARG32(0)), .show = show_groups)))

GROUP_CALLS(, t_uid);
GROUP_CALLS(16, t_uid16);

static const struct names capabilities = NAMES(
	"CAP_???", N(CAP_CHOWN), N(CAP_DAC_OVERRIDE), N(CAP_DAC_READ_SEARCH), N(CAP_FOWNER),
	N(CAP_FSETID), N(CAP_KILL), N(CAP_SETGID), N(CAP_SETUID), N(CAP_SETPCAP),
	N(CAP_LINUX_IMMUTABLE), N(CAP_NET_BIND_SERVICE), N(CAP_NET_BROADCAST), N(CAP_NET_ADMIN),
	N(CAP_NET_RAW), N(CAP_IPC_LOCK), N(CAP_IPC_OWNER), N(CAP_SYS_MODULE), N(CAP_SYS_RAWIO),
	N(CAP_SYS_CHROOT), N(CAP_SYS_PTRACE), N(CAP_SYS_PACCT), N(CAP_SYS_ADMIN), N(CAP_SYS_BOOT),
	N(CAP_SYS_NICE), N(CAP_SYS_RESOURCE), N(CAP_SYS_TIME), N(CAP_SYS_TTY_CONFIG), N(CAP_MKNOD),
	N(CAP_LEASE), N(CAP_AUDIT_WRITE), N(CAP_AUDIT_CONTROL), N(CAP_SETFCAP), N(CAP_MAC_OVERRIDE),
	N(CAP_MAC_ADMIN), N(CAP_SYSLOG), N(CAP_WAKE_ALARM), N(CAP_BLOCK_SUSPEND), N(CAP_AUDIT_READ),
	N(CAP_PERFMON), N(CAP_BPF), N(CAP_CHECKPOINT_RESTORE));
static const struct names capability_versions =
	NAMES("_LINUX_CAPABILITY_VERSION_???", N(_LINUX_CAPABILITY_VERSION_1),
	      N(_LINUX_CAPABILITY_VERSION_2), N(_LINUX_CAPABILITY_VERSION_3));

const struct type t_capability = ENUM_LONG(capabilities);

/* The 32 capabilities from `first` on. */
static void put_capability_word(struct decoder *d, uint32_t word, unsigned int first)
{
	uint32_t unnamed = 0;

	if (!names_find(&capabilities, first + __builtin_ctz(word))) {
		put_flags(d, &NAMES("CAP_???", {}), word);
		return;
	}
	if (!put_symbolic(d, GROUP_FLAGS, word, FORMAT_HEX))
		return;
	for (; word; word &= word - 1) {
		const char *name = names_find(&capabilities, first + __builtin_ctz(word));

		if (name) {
			put_raw(element(d), "1<<");
			put_word(d, name);
		} else {
			unnamed |= word & -word;
		}
	}
	if (unnamed)
		put_hex(d, unnamed);
	put_close(d);
}

static void put_capability_set(struct decoder *d, uint32_t low, uint32_t high)
{
	put_open(d, GROUP_FLAGS);
	if (low)
		put_capability_word(d, low, 0);
	if (high)
		put_capability_word(d, high, 32);
	if (!low && !high && !d->json)
		put_uint(d, 0);
	put_close(d);
}

/* The header's version says whether the data has a second half. */
static void show_capability_data(struct decoder *d, uint64_t addr)
{
	struct uapi_user_cap_data_struct data[2] = {};
	uint32_t version = 0;
	int err = decode_read(d, d->regs->args[0], &version, sizeof(version));

	if (err) {
		put_unread(d, addr, err);
		return;
	}
	if (!decode_fetch(d, addr, data,
			  version == _LINUX_CAPABILITY_VERSION_2 ||
					  version == _LINUX_CAPABILITY_VERSION_3 ?
				  sizeof(data) :
				  sizeof(data[0])))
		return;
	put_open(d, GROUP_STRUCT);
	put_capability_set(member(d, "effective"), data[0].effective, data[1].effective);
	put_capability_set(member(d, "permitted"), data[0].permitted, data[1].permitted);
	put_capability_set(member(d, "inheritable"), data[0].inheritable, data[1].inheritable);
	put_close(d);
}

static const struct type t_capability_header = STRUCT(
	struct uapi_user_cap_header_struct, (version, ENUM(capability_versions)), (pid, t_pid));
static const struct type t_capability_data =
	BYTES(CONST(2 * sizeof(struct uapi_user_cap_data_struct)), .flags = TYPE_WHOLE);

SYSCALL(capget, CLASS_CREDS, r_int, (hdrp, IN_AGAIN(t_capability_header)),
	(datap, OUT(t_capability_data, .show = show_capability_data)));
SYSCALL(capset, CLASS_CREDS, r_int, (hdrp, IN(t_capability_header)),
	(datap, IN(t_capability_data, .show = show_capability_data)));
