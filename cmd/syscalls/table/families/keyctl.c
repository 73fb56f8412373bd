/* The kernel's key management. */
#include "cmd/syscalls/table/uapi/keyctl.h"
#include "cmd/syscalls/table/families/families.h"

#include <linux/keyctl.h>

static const struct names special_keys = DECIMAL_NAMES(
	NULL, N(KEY_SPEC_REQUESTOR_KEYRING), N(KEY_SPEC_REQKEY_AUTH_KEY), N(KEY_SPEC_GROUP_KEYRING),
	N(KEY_SPEC_USER_SESSION_KEYRING), N(KEY_SPEC_USER_KEYRING), N(KEY_SPEC_SESSION_KEYRING),
	N(KEY_SPEC_PROCESS_KEYRING), N(KEY_SPEC_THREAD_KEYRING));
static const struct names default_keyrings =
	DECIMAL_NAMES("KEY_REQKEY_DEFL_???", N(KEY_REQKEY_DEFL_NO_CHANGE),
		      N(KEY_REQKEY_DEFL_DEFAULT), N(KEY_REQKEY_DEFL_THREAD_KEYRING),
		      N(KEY_REQKEY_DEFL_PROCESS_KEYRING), N(KEY_REQKEY_DEFL_SESSION_KEYRING),
		      N(KEY_REQKEY_DEFL_USER_KEYRING), N(KEY_REQKEY_DEFL_USER_SESSION_KEYRING),
		      N(KEY_REQKEY_DEFL_GROUP_KEYRING), N(KEY_REQKEY_DEFL_REQUESTOR_KEYRING));
static const struct names commands = NAMES(
	"KEYCTL_???", N(KEYCTL_GET_KEYRING_ID), N(KEYCTL_JOIN_SESSION_KEYRING), N(KEYCTL_UPDATE),
	N(KEYCTL_REVOKE), N(KEYCTL_CHOWN), N(KEYCTL_SETPERM), N(KEYCTL_DESCRIBE), N(KEYCTL_CLEAR),
	N(KEYCTL_LINK), N(KEYCTL_UNLINK), N(KEYCTL_SEARCH), N(KEYCTL_READ), N(KEYCTL_INSTANTIATE),
	N(KEYCTL_NEGATE), N(KEYCTL_SET_REQKEY_KEYRING), N(KEYCTL_SET_TIMEOUT),
	N(KEYCTL_ASSUME_AUTHORITY), N(KEYCTL_GET_SECURITY), N(KEYCTL_SESSION_TO_PARENT),
	N(KEYCTL_REJECT), N(KEYCTL_INSTANTIATE_IOV), N(KEYCTL_INVALIDATE), N(KEYCTL_GET_PERSISTENT),
	N(KEYCTL_DH_COMPUTE), N(KEYCTL_PKEY_QUERY), N(KEYCTL_PKEY_ENCRYPT), N(KEYCTL_PKEY_DECRYPT),
	N(KEYCTL_PKEY_SIGN), N(KEYCTL_PKEY_VERIFY), N(KEYCTL_RESTRICT_KEYRING), N(KEYCTL_MOVE),
	N(KEYCTL_CAPABILITIES), N(KEYCTL_WATCH_KEY));
static const struct names operations =
	NAMES("KEYCTL_SUPPORTS_???", N(KEYCTL_SUPPORTS_ENCRYPT), N(KEYCTL_SUPPORTS_DECRYPT),
	      N(KEYCTL_SUPPORTS_SIGN), N(KEYCTL_SUPPORTS_VERIFY));
static const struct names move_flags = NAMES("KEYCTL_MOVE_???", N(KEYCTL_MOVE_EXCL));

/* clang-format off */
#define RIGHTS(who, shift) \
	{ "KEY_" #who "_VIEW", 1 << (shift) }, { "KEY_" #who "_READ", 2 << (shift) }, \
	{ "KEY_" #who "_WRITE", 4 << (shift) }, { "KEY_" #who "_SEARCH", 8 << (shift) }, \
	{ "KEY_" #who "_LINK", 16 << (shift) }, { "KEY_" #who "_SETATTR", 32 << (shift) }
/* clang-format on */

static const struct names rights =
	NAMES("KEY_???", RIGHTS(POS, 24), RIGHTS(USR, 16), RIGHTS(GRP, 8), RIGHTS(OTH, 0));

static const struct names *const capabilities[] = {
	&NAMES("KEYCTL_CAPS0_???", N(KEYCTL_CAPS0_CAPABILITIES),
	       N(KEYCTL_CAPS0_PERSISTENT_KEYRINGS), N(KEYCTL_CAPS0_DIFFIE_HELLMAN),
	       N(KEYCTL_CAPS0_PUBLIC_KEY), N(KEYCTL_CAPS0_BIG_KEY), N(KEYCTL_CAPS0_INVALIDATE),
	       N(KEYCTL_CAPS0_RESTRICT_KEYRING), N(KEYCTL_CAPS0_MOVE)),
	&NAMES("KEYCTL_CAPS1_???", N(KEYCTL_CAPS1_NS_KEYRING_NAME), N(KEYCTL_CAPS1_NS_KEY_TAG),
	       N(KEYCTL_CAPS1_NOTIFICATIONS)),
};

static void show_capabilities(struct decoder *d, const void *data, size_t size)
{
	const uint8_t *bytes = data;

	put_open(d, GROUP_ARRAY);
	for (size_t i = 0; i < MIN(size, d->regs->args[2]); i++) {
		if (i < ARRAY_SIZE(capabilities))
			put_flags(d, capabilities[i], bytes[i]);
		else
			put_hex(d, bytes[i]);
	}
	put_close(d);
}

/* The result is the size of the whole answer, even if the buffer in register 2 is smaller. */
static void show_answer(struct decoder *d, uint64_t addr)
{
	if (d->error)
		put_addr(d, addr);
	else
		put_buffer_at(d, addr, MIN((uint64_t)d->regs->ret, d->regs->args[3]),
			      d->type->target->flags);
}

/* The kernel's public keys give their sizes in 16 bits. */
#define OPERAND_MAX UINT16_MAX

/* The lengths are in the struct keyctl_pkey_params that register 1 points to. */
static void show_operand(struct decoder *d, uint64_t addr)
{
	char params[sizeof(struct uapi_keyctl_pkey_params)];

	if (d->error || decode_terse(d) || decode_read(d, d->regs->args[1], params, sizeof(params)))
		put_addr(d, addr);
	else
		put_buffer_at(d, addr, load_uint(params + d->type->variant, sizeof(uint32_t)), 0);
}

struct kdf_64 {
	uint64_t hashname, otherinfo;
	uint32_t otherinfolen, __spare[8];
};

struct kdf_32 {
	uint32_t hashname, otherinfo, otherinfolen, __spare[8];
};

static const struct type t_key = ENUM(special_keys, .format = FORMAT_SIGNED);
static const struct type t_payload = IN(BYTES(ARG(3)));
static const struct type t_bytes = OUT(BYTES(RET()), .show = show_answer);
static const struct type t_text = OUT(BYTES(RET(), .flags = TYPE_TEXT), .show = show_answer);
static const struct type t_dh =
	STRUCT(struct uapi_keyctl_dh_params, (private, t_key), (prime, t_key), (base, t_key));
static const struct type t_kdf =
	ABI_STRUCT(kdf, (hashname, t_string),
		   (otherinfo, SWITCH(ABI_SIBLING(kdf, otherinfolen),
				      IN(BYTES(ABI_SIBLING(kdf, otherinfolen))), (0, t_addr))),
		   (otherinfolen, t_uint), (__spare, t_reserved, .when = IF_NONZERO));
static const struct type t_query = STRUCT(
	struct uapi_keyctl_pkey_query, (supported_ops, FLAGS(operations)), (key_size, t_uint),
	(max_data_size, t_uint), (max_sig_size, t_uint), (max_enc_size, t_uint),
	(max_dec_size, t_uint), (__spare, t_reserved, .when = IF_NONZERO));

#define OPERANDS(second)                                                                   \
	IN_AGAIN(STRUCT(struct uapi_keyctl_pkey_params, (key_id, t_key), (in_len, t_uint), \
			(second, t_uint), (__spare, t_reserved, .when = IF_NONZERO)))

static const struct type t_one_key = PARAMS((key, t_key));
static const struct type t_two_keys = PARAMS((key, t_key), (keyring, t_key));
static const struct type t_describe = PARAMS((key, t_key), (buffer, t_text), (size, t_ulong));
#define OPERAND(how, length)                                 \
	how(BYTES(CONST(OPERAND_MAX)), .show = show_operand, \
	    .variant = offsetof(struct uapi_keyctl_pkey_params, length))

static const struct type t_input = OPERAND(IN, in_len);
static const struct type t_transform = PARAMS((params, OPERANDS(out_len)), (info, t_string),
					      (in, t_input), (out, OPERAND(OUT, out_len)));

/* clang-format off */
static const struct type t_arguments = SWITCH(ARG32(0),
	PARAMS((arg2, t_hex_long), (arg3, t_hex_long), (arg4, t_hex_long), (arg5, t_hex_long)),
	(KEYCTL_GET_KEYRING_ID, PARAMS((key, t_key), (create, t_int))),
	(KEYCTL_JOIN_SESSION_KEYRING, PARAMS((name, t_string))),
	(KEYCTL_UPDATE, PARAMS((key, t_key), (payload, t_payload), (size, t_ulong))),
	(KEYCTL_REVOKE, t_one_key),
	(KEYCTL_CLEAR, t_one_key),
	(KEYCTL_INVALIDATE, t_one_key),
	(KEYCTL_ASSUME_AUTHORITY, t_one_key),
	(KEYCTL_CHOWN, PARAMS((key, t_key), (uid, t_uid), (gid, t_uid))),
	(KEYCTL_SETPERM, PARAMS((key, t_key), (perm, FLAGS(rights)))),
	(KEYCTL_DESCRIBE, t_describe),
	(KEYCTL_GET_SECURITY, t_describe),
	(KEYCTL_READ, PARAMS((key, t_key), (buffer, t_bytes), (size, t_ulong))),
	(KEYCTL_LINK, t_two_keys),
	(KEYCTL_UNLINK, t_two_keys),
	(KEYCTL_SEARCH, PARAMS((keyring, t_key), (type, t_string), (description, t_string),
			       (destination, t_key))),
	(KEYCTL_INSTANTIATE, PARAMS((key, t_key), (payload, t_payload), (size, t_ulong),
				    (keyring, t_key))),
	(KEYCTL_INSTANTIATE_IOV, PARAMS((key, t_key), (payload, IN(IOVEC(ARG(3)))),
					(count, t_ulong), (keyring, t_key))),
	(KEYCTL_NEGATE, PARAMS((key, t_key), (timeout, t_uint), (keyring, t_key))),
	(KEYCTL_REJECT, PARAMS((key, t_key), (timeout, t_uint), (error, CUSTOM(32, put_errno)),
			       (keyring, t_key))),
	(KEYCTL_SET_REQKEY_KEYRING,
	 PARAMS((keyring, ENUM(default_keyrings, .format = FORMAT_SIGNED)))),
	(KEYCTL_SET_TIMEOUT, PARAMS((key, t_key), (timeout, t_uint))),
	(KEYCTL_SESSION_TO_PARENT, t_none),
	(KEYCTL_GET_PERSISTENT, PARAMS((uid, t_uid), (keyring, t_key))),
	(KEYCTL_DH_COMPUTE, PARAMS((params, IN(t_dh)), (buffer, t_bytes), (size, t_ulong),
				   (kdf, IN(t_kdf)))),
	(KEYCTL_PKEY_QUERY, PARAMS((key, t_key), (reserved, t_hex_long), (info, t_string),
				   (result, OUT(t_query)))),
	(KEYCTL_PKEY_ENCRYPT, t_transform),
	(KEYCTL_PKEY_DECRYPT, t_transform),
	(KEYCTL_PKEY_SIGN, t_transform),
	(KEYCTL_PKEY_VERIFY, PARAMS((params, OPERANDS(in2_len)), (info, t_string), (in, t_input),
				    (in2, OPERAND(IN, out_len)))),
	(KEYCTL_RESTRICT_KEYRING, PARAMS((keyring, t_key), (type, t_string),
					 (restriction, t_string))),
	(KEYCTL_MOVE, PARAMS((key, t_key), (from, t_key), (to, t_key), (flags, FLAGS(move_flags)))),
	(KEYCTL_CAPABILITIES,
	 PARAMS((buffer, OUT(BYTES(RET(), .max = 32, .show_data = show_capabilities))),
		(size, t_ulong))));
/* clang-format on */

SYSCALL(keyctl, 0, r_int, (operation, ENUM(commands)), (arguments, t_arguments));
SYSCALL(add_key, 0, r_int, (type, t_string), (description, t_string), (payload, t_payload),
	(size, t_ulong), (keyring, t_key));
SYSCALL(request_key, 0, r_int, (type, t_string), (description, t_string), (callout_info, t_string),
	(keyring, t_key));
