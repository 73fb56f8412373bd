/* Security modules: Landlock, and the calls that all of them share. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/landlock.h>

#define RULE_NET_PORT 2

static const struct type t_file_access = FLAGS64(NAMES(
	"LANDLOCK_ACCESS_FS_???", N(LANDLOCK_ACCESS_FS_EXECUTE), N(LANDLOCK_ACCESS_FS_WRITE_FILE),
	N(LANDLOCK_ACCESS_FS_READ_FILE), N(LANDLOCK_ACCESS_FS_READ_DIR),
	N(LANDLOCK_ACCESS_FS_REMOVE_DIR), N(LANDLOCK_ACCESS_FS_REMOVE_FILE),
	N(LANDLOCK_ACCESS_FS_MAKE_CHAR), N(LANDLOCK_ACCESS_FS_MAKE_DIR),
	N(LANDLOCK_ACCESS_FS_MAKE_REG), N(LANDLOCK_ACCESS_FS_MAKE_SOCK),
	N(LANDLOCK_ACCESS_FS_MAKE_FIFO), N(LANDLOCK_ACCESS_FS_MAKE_BLOCK),
	N(LANDLOCK_ACCESS_FS_MAKE_SYM), N(LANDLOCK_ACCESS_FS_REFER),
	V(LANDLOCK_ACCESS_FS_TRUNCATE, 0x4000), V(LANDLOCK_ACCESS_FS_IOCTL_DEV, 0x8000),
	V(LANDLOCK_ACCESS_FS_RESOLVE_UNIX, 0x10000)));
static const struct type t_net_access =
	FLAGS64(NAMES("LANDLOCK_ACCESS_NET_???", V(LANDLOCK_ACCESS_NET_BIND_TCP, 1),
		      V(LANDLOCK_ACCESS_NET_CONNECT_TCP, 2), V(LANDLOCK_ACCESS_NET_BIND_UDP, 4),
		      V(LANDLOCK_ACCESS_NET_CONNECT_SEND_UDP, 8)));
static const struct names scopes =
	NAMES("LANDLOCK_SCOPE_???", V(LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET, 1),
	      V(LANDLOCK_SCOPE_SIGNAL, 2));
static const struct type t_ruleset_flags =
	FLAGS(NAMES("LANDLOCK_CREATE_RULESET_???", N(LANDLOCK_CREATE_RULESET_VERSION),
		    V(LANDLOCK_CREATE_RULESET_ERRATA, 2)));
static const struct names rule_kinds = NAMES("LANDLOCK_RULE_???", N(LANDLOCK_RULE_PATH_BENEATH),
					     V(LANDLOCK_RULE_NET_PORT, RULE_NET_PORT));

struct ruleset {
	uint64_t handled_access_fs, handled_access_net, scoped;
};

struct port_rule {
	uint64_t allowed_access, port;
};

static const struct type t_ruleset =
	TYPE(FIELDS(struct ruleset, (handled_access_fs, t_file_access),
		    (handled_access_net, t_net_access), (scoped, FLAGS(scopes))),
	     GROWABLE(ARG(1), sizeof(uint64_t)));
static const struct type t_rule =
	SWITCH(ARG32(1), t_addr,
	       (LANDLOCK_RULE_PATH_BENEATH,
		IN(STRUCT(struct uapi_landlock_path_beneath_attr, (allowed_access, t_file_access),
			  (parent_fd, t_fd)))),
	       (RULE_NET_PORT,
		IN(STRUCT(struct port_rule, (allowed_access, t_net_access), (port, t_u64)))));

/* With a flag it answers a question, and makes no descriptor. */
SYSCALL(landlock_create_ruleset, CLASS_DESC, r_int, (attr, IN(t_ruleset)), (size, t_ulong),
	(flags, SWITCH(ARG32(2), t_ruleset_flags, (0, t_ruleset_flags, &r_fd))));
SYSCALL(landlock_add_rule, CLASS_DESC, r_int, (ruleset_fd, t_fd), (rule_type, ENUM(rule_kinds)),
	(rule_attr, t_rule), (flags, t_hex));
SYSCALL(landlock_restrict_self, CLASS_DESC, r_int, (ruleset_fd, t_fd), (flags, t_hex));

static const struct type t_module =
	TYPE(.kind = KIND_ENUM, BITS(64),
	     .names = &NAMES("LSM_ID_???", V(LSM_ID_UNDEF, 0), V(LSM_ID_CAPABILITY, 100),
			     V(LSM_ID_SELINUX, 101), V(LSM_ID_SMACK, 102), V(LSM_ID_TOMOYO, 103),
			     V(LSM_ID_APPARMOR, 104), V(LSM_ID_YAMA, 105), V(LSM_ID_LOADPIN, 106),
			     V(LSM_ID_SAFESETID, 107), V(LSM_ID_LOCKDOWN, 108), V(LSM_ID_BPF, 109),
			     V(LSM_ID_LANDLOCK, 110), V(LSM_ID_IMA, 111), V(LSM_ID_EVM, 112),
			     V(LSM_ID_IPE, 113)));
static const struct type t_attribute =
	ENUM(NAMES("LSM_ATTR_???", V(LSM_ATTR_UNDEF, 0), V(LSM_ATTR_CURRENT, 100),
		   V(LSM_ATTR_EXEC, 101), V(LSM_ATTR_FSCREATE, 102), V(LSM_ATTR_KEYCREATE, 103),
		   V(LSM_ATTR_PREV, 104), V(LSM_ATTR_SOCKCREATE, 105)));

struct context {
	uint64_t id, flags, len, ctx_len;
};

#define CONTEXTS_MAX 4096

/* Returns how far it is to the next, or 0. */
static size_t put_context(struct decoder *d, const char *data, size_t size)
{
	struct context context;

	memcpy(&context, data, sizeof(context));
	size -= sizeof(context);
	put_open(d, GROUP_STRUCT);
	put_value(member(d, "id"), &t_module, context.id);
	put_hex(member(d, "flags"), context.flags);
	put_uint(member(d, "len"), context.len);
	put_uint(member(d, "ctx_len"), context.ctx_len);
	put_bytes(member(d, "ctx"), data + sizeof(context), MIN(context.ctx_len, size),
		  context.ctx_len > size ? QUOTE_CUT : 0);
	put_close(d);
	return context.len >= sizeof(context) && context.len - sizeof(context) <= size ?
		       context.len :
		       0;
}

static void show_context(struct decoder *d, const void *data, size_t size)
{
	put_context(d, data, size);
}

static void show_contexts(struct decoder *d, const void *data, size_t size)
{
	size_t at = 0, step = 1;

	put_open(d, GROUP_ARRAY);
	for (int64_t i = 0; i < d->regs->ret && step && size - at >= sizeof(struct context); i++) {
		step = put_context(d, (const char *)data + at, size - at);
		at += step;
	}
	put_close(d);
}

#define CONTEXTS(size, hook) \
	BYTES(size, .min_size = sizeof(struct context), .max = CONTEXTS_MAX, .show_data = (hook))

static const struct type t_size = UPDATE(t_uint, .flags = TYPE_ON_ERROR);

SYSCALL(lsm_get_self_attr, 0, r_int, (attr, t_attribute),
	(ctx, OUT(CONTEXTS(DEREF(2), show_contexts))), (size, t_size),
	(flags, FLAGS(NAMES("LSM_FLAG_???", V(LSM_FLAG_SINGLE, 1)))));
SYSCALL(lsm_set_self_attr, 0, r_int, (attr, t_attribute),
	(ctx, IN(CONTEXTS(ARG32(2), show_context))), (size, t_uint), (flags, t_hex));
SYSCALL(lsm_list_modules, 0, r_int, (ids, OUT(ARRAY(t_module, RET()))), (size, t_size),
	(flags, t_hex));
