/*
 * The language in which system calls are described, as constant data. Text, JSON, -y, -P and the
 * BPF engine's capture plans all derive from it. docs/internals/syscall-table.md is the guide.
 *
 * A type's shape (kind, target, length, fields, cases) declares all the memory that it reads. A
 * `show` or `show_data` hook changes only how that is shown, and reads nothing else.
 *
 * This header and sink.h include nothing from libc that clashes with the kernel's UAPI headers.
 */
#pragma once

#include "cmd/syscalls/decode/abi.h"
#include "cmd/syscalls/decode/each.h"

#include <stdbool.h>
#include <stddef.h>

struct decoder;

/* Named constants */

struct name {
	const char *text;
	uint64_t value;
	uint64_t mask; /* among flags: a value of this subfield, not a set of bits */
};

struct names {
	const struct name *list; /* ends with a NULL text; flags are shown in this order */
	const char *unknown;	 /* the comment on a value without a name: "O_???", or NULL */
	bool decimal;		 /* the number is shown in decimal, not in hex */
};

/* clang-format off */
#define N(constant) { #constant, (constant) }
/* One that some supported headers lack, or give another value. */
#define V(constant, value) { #constant, (value) }
#define MASKED(constant, mask) { #constant, (constant), (mask) }
/* Among flags, a constant that is the number of a bit. */
#define BIT(number) { "1<<" #number, 1ULL << (number) }
#define NEWER_BIT(name, number) { "1<<" #name, 1ULL << (number) }
/* clang-format on */

#define NAME_LIST(...) ((const struct name[]){ __VA_ARGS__, {} })
#define NAMES(unknown, ...) ((const struct names){ NAME_LIST(__VA_ARGS__), unknown })
#define DECIMAL_NAMES(unknown, ...) ((const struct names){ NAME_LIST(__VA_ARGS__), unknown, true })

/* Lengths, and the selectors of switches */

enum operand_source {
	FROM_NOWHERE,
	FROM_CONST, /* `value` */
	FROM_ARG,   /* register `arg`: its low size[abi] bytes */
	FROM_RET,   /* the return value */
	FROM_FIELD, /* the size[abi] bytes at offset[abi] of the enclosing structure */
	FROM_DEREF, /* the 32 bits that register `arg` points to: the lesser of entry and exit */
	FROM_TERMINATOR, /* elements up to one that is all zero */
};

enum unit {
	UNIT_ELEMENTS,
	UNIT_BYTES,
	UNIT_BITS, /* rounded up to whole longs */
};

struct quantity {
	uint8_t from; /* enum operand_source */
	uint8_t unit; /* enum unit */
	uint8_t arg;
	uint8_t size[ABI_COUNT];
	uint16_t offset[ABI_COUNT];
	uint32_t value;
};

/* Each takes further initialisers, as in ARG(2, .unit = UNIT_BYTES). */
#define QUANTITY(...) (__VA_ARGS__)
#define LENGTH(quantity) .length = { EACH_UNWRAP quantity }
#define CONST(n, ...) QUANTITY(.from = FROM_CONST, .value = (n), __VA_ARGS__)
#define ARG(n, ...) QUANTITY(.from = FROM_ARG, .arg = (n), .size = { 8, 4 }, __VA_ARGS__)
#define ARG32(n, ...) QUANTITY(.from = FROM_ARG, .arg = (n), .size = { 4, 4 }, __VA_ARGS__)
#define RET(...) QUANTITY(.from = FROM_RET, __VA_ARGS__)
#define DEREF(n, ...) QUANTITY(.from = FROM_DEREF, .arg = (n), __VA_ARGS__)
#define TERMINATED QUANTITY(.from = FROM_TERMINATOR)
#define SIBLING(c_type, member, ...) \
	QUANTITY(.from = FROM_FIELD, PLACE(c_type, c_type, member), __VA_ARGS__)
#define ABI_SIBLING(tag, member, ...) \
	QUANTITY(.from = FROM_FIELD, PLACE(struct tag##_64, struct tag##_32, member), __VA_ARGS__)

#define PLACE(wide, narrow, member)                                     \
	.offset = { offsetof(wide, member), offsetof(narrow, member) }, \
	.size = { sizeof(((wide *)0)->member), sizeof(((narrow *)0)->member) }

/* Types */

enum kind {
	KIND_NONE, /* not shown; as a parameter it still takes a register */
	/* Values, in a register or in memory. */
	KIND_INT,
	KIND_ENUM,    /* `names` */
	KIND_FLAGS,   /* `names` */
	KIND_POINTER, /* to `target`, read as `direction` says */
	/* Memory, behind a pointer or inside a structure. */
	KIND_STRING, /* up to a NUL, within `length` if there is one */
	KIND_BYTES,  /* `length` of them */
	KIND_STRUCT, /* `fields` in size[abi] bytes; with a `length`, as many bytes as that says */
	KIND_ARRAY,  /* `length` of `target` */
	KIND_IOVEC,  /* `length` struct iovec, and their data: at exit, up to the result */
	/* Indirection. */
	KIND_SWITCH, /* the first of `cases` that equals `length` & `mask`, or else `target` */
	KIND_PARAMS, /* as a case of a parameter: several `params` in its place */
};

enum format {
	FORMAT_UNSIGNED,
	FORMAT_SIGNED, /* hooks get the value sign-extended */
	FORMAT_HEX,
	FORMAT_OCTAL,
	FORMAT_ADDRESS,
};

/*
 * When a parameter's target is read. Parameters are shown at entry up to the first that is not
 * IN or IN_AGAIN, and the rest at exit: an engine may serve a late IN from what it read at entry.
 * A value that is no pointer may be DIR_OUT too, to be shown at exit. A pointer inside other
 * data is read whenever that data is shown; declare it IN.
 */
enum direction {
	DIR_IN,
	DIR_OUT,    /* at exit, if the call succeeded */
	DIR_INOUT,  /* shown at entry, then after " => " at exit if the call succeeded */
	DIR_UPDATE, /* the target itself is kept at entry for decode_before(), and shown at exit */
	DIR_IN_AGAIN, /* shown at entry, and read again at exit for the result's note */
};

enum type_flag {
	TYPE_FD = 1 << 0,	/* a descriptor, for -y and -P */
	TYPE_DIRFD = 1 << 1,	/* with TYPE_FD: may be AT_FDCWD, and anchors the next path */
	TYPE_PATH = 1 << 2,	/* a string that names a file: -s does not cut it, -P matches it */
	TYPE_WHOLE = 1 << 3,	/* -s does not cut this string, buffer or array */
	TYPE_HEX = 1 << 4,	/* bytes that are always shown as \xNN */
	TYPE_TEXT = 1 << 5,	/* bytes: a last NUL is not shown; a string: it needs no NUL */
	TYPE_ON_ERROR = 1 << 6, /* a pointer that is read at exit even if the call failed */
	TYPE_LATE_COMMA = 1 << 7,   /* a parameter or its switch: ", " waits for the exit too */
	TYPE_IF_VERBOSE = 1 << 8,   /* a pointer whose target is read only with -v */
	TYPE_FD_SET = 1 << 9,	    /* bytes that are a bitmap of descriptors */
	TYPE_NOFOLLOW = 1 << 10,    /* with TYPE_PATH: the call acts on a last symlink itself */
	TYPE_SOCKET_DATA = 1 << 11, /* bytes or iovec: read whole from a netlink socket */
	TYPE_UNOFFICIAL = 1 << 12,  /* names that no header gives programs: they stay comments */
	TYPE_CONTROL = 1 << 13, /* bytes that are control messages, which may pass descriptors */
	/* A parameter that is another task's descriptor; with TYPE_PID, that task. For -y alone. */
	TYPE_FOREIGN = 1 << 14,
	TYPE_PID = 1 << 15, /* a process id, for -Y and --decode-pids */
};

struct type {
	uint8_t kind;	   /* enum kind */
	uint8_t format;	   /* enum format */
	uint8_t direction; /* enum direction */
	uint16_t flags;	   /* enum type_flag */
	/* In a structure the member's own size counts instead. */
	uint16_t size[ABI_COUNT];
	uint16_t min_size; /* a structure with a shorter `length` is shown as an address */
	uint32_t max; /* no more bytes than this are read, whatever `length` says; 0: no limit */
	struct quantity length;
	union {
		uint64_t mask;	  /* of a switch; 0: every bit */
		uint64_t variant; /* tells a hook which of the types that share it this is */
	};
	/*
	 * Of a structure: what follows it in memory. Of bytes: a structure that they may start
	 * with, for the ids and descriptors in it that a hook shows.
	 */
	const struct type *target;
	union {
		const struct names *names;
		const struct field *fields; /* each list ends with an empty entry */
		const struct choice *cases;
		const struct param *params;
	};
	/*
	 * Shows a value. A pointer's hook gets the address, even NULL or after a failure, and reads
	 * for itself; under DIR_INOUT it is called at entry and again at exit, unless it clears
	 * the decoder's `half_shown`.
	 */
	void (*show)(struct decoder *d, uint64_t value);
	/* Shows a structure, or bytes (give them a `max`), once all of it has been read. */
	void (*show_data)(struct decoder *d, const void *data, size_t size);
};

enum field_when {
	IF_VERBOSE = 1 << 0, /* only with -v; without it the structure ends in "..." */
	IF_NONZERO = 1 << 1,
	IF_ENTERING = 1 << 2,
	IF_EXITING = 1 << 3,
	IS_TRAILER = 1 << 4, /* no member, but the place to show what follows the structure */
};

struct field {
	const char *name;
	const struct type *type;
	uint16_t offset[ABI_COUNT], size[ABI_COUNT];
	uint8_t when;	   /* enum field_when */
	const char *label; /* shown in place of the member's name */
};

/* How a return value is shown, and what follows it in brackets. */
struct result {
	const struct type *type;
	/* Called after a success. It opens a GROUP_NOTE if it has something to say. */
	void (*note)(struct decoder *d);
	/* For a `note` that several results share. */
	const char *key;
	const struct names *names;
};

struct choice {
	uint64_t value;
	const struct type *type;
	const struct result *result; /* in place of the call's own */
	uint8_t abis;		     /* 1 << abi for each that has this case; 0: all */
};

/* A parameter takes the next register, and a compat one of 64 bits takes two. */
struct param {
	const char *name;
	const struct type *type;
	uint8_t at[ABI_COUNT]; /* its register plus one, if not the next */
	bool labelled;	       /* text shows name=value */
};

#define SYS_ARGS 6
/* The stack pointer counts as one more register, for the calls that return from a signal. */
#define SYS_ARG_SP SYS_ARGS
#define AT(n) .at = { (n) + 1, (n) + 1 }

/* Each gives a `const struct type`. Those that end in `...` take further initialisers. */
#define TYPE(...) ((const struct type){ __VA_ARGS__ })
#define BITS(n) .size = { (n) / 8, (n) / 8 }
#define LONG_SIZED .size = { 8, 4 }

#define INT(bits, how, ...) TYPE(.kind = KIND_INT, BITS(bits), .format = (how), __VA_ARGS__)
#define LONG(how, ...) TYPE(.kind = KIND_INT, LONG_SIZED, .format = (how), __VA_ARGS__)
#define ENUM(table, ...) TYPE(.kind = KIND_ENUM, BITS(32), .names = &(table), __VA_ARGS__)
#define ENUM8(table, ...) TYPE(.kind = KIND_ENUM, BITS(8), .names = &(table), __VA_ARGS__)
#define ENUM16(table, ...) TYPE(.kind = KIND_ENUM, BITS(16), .names = &(table), __VA_ARGS__)
#define ENUM_LONG(table, ...) TYPE(.kind = KIND_ENUM, LONG_SIZED, .names = &(table), __VA_ARGS__)
#define FLAGS(table, ...) TYPE(.kind = KIND_FLAGS, BITS(32), .names = &(table), __VA_ARGS__)
#define FLAGS8(table, ...) TYPE(.kind = KIND_FLAGS, BITS(8), .names = &(table), __VA_ARGS__)
#define FLAGS16(table, ...) TYPE(.kind = KIND_FLAGS, BITS(16), .names = &(table), __VA_ARGS__)
#define FLAGS_LONG(table, ...) TYPE(.kind = KIND_FLAGS, LONG_SIZED, .names = &(table), __VA_ARGS__)
#define FLAGS64(table, ...) TYPE(.kind = KIND_FLAGS, BITS(64), .names = &(table), __VA_ARGS__)
#define CUSTOM(bits, hook, ...) INT(bits, FORMAT_UNSIGNED, .show = (hook), __VA_ARGS__)
#define CUSTOM_LONG(hook, ...) LONG(FORMAT_UNSIGNED, .show = (hook), __VA_ARGS__)

#define POINTER(how, to, ...) \
	TYPE(.kind = KIND_POINTER, LONG_SIZED, .direction = (how), .target = &(to), __VA_ARGS__)
#define IN(to, ...) POINTER(DIR_IN, to, __VA_ARGS__)
#define OUT(to, ...) POINTER(DIR_OUT, to, __VA_ARGS__)
#define INOUT(to, ...) POINTER(DIR_INOUT, to, __VA_ARGS__)
#define UPDATE(to, ...) POINTER(DIR_UPDATE, to, __VA_ARGS__)
#define IN_AGAIN(to, ...) POINTER(DIR_IN_AGAIN, to, __VA_ARGS__)

#define STRING(...) TYPE(.kind = KIND_STRING, __VA_ARGS__)
#define BYTES(count, ...) TYPE(.kind = KIND_BYTES, LENGTH(count), __VA_ARGS__)
/* Bytes that are already in hand, such as an array inside a structure, shown by `hook`. */
#define HELD(hook, ...) TYPE(.kind = KIND_BYTES, .show_data = (hook), __VA_ARGS__)
/* As many `of` as fit what is in hand. With an `index`, as [[NAME]=1, [OTHER]=2]. */
#define ELEMENTS(of, index) TYPE(.kind = KIND_ARRAY, .target = &(of), .names = (index))
/* Bytes that a hook reads for itself, all of them up to `limit`. */
#define OPAQUE_BYTES(count, limit, ...) \
	BYTES(count, .flags = TYPE_WHOLE, .max = (limit), __VA_ARGS__)
#define ARRAY(of, count, ...) TYPE(.kind = KIND_ARRAY, .target = &(of), LENGTH(count), __VA_ARGS__)
#define IOVEC(count, ...) TYPE(.kind = KIND_IOVEC, LENGTH(count), __VA_ARGS__)

/*
 * STRUCT(struct flock, (l_type, t_lock_type), (l_pid, t_pid, .when = IF_EXITING)) takes offsets
 * and sizes from a C structure that is the same in every ABI, and shows the members in the order
 * given. ABI_STRUCT(flock, ...) takes them from `struct flock_64` and `struct flock_32`. For more
 * initialisers write TYPE(FIELDS(struct flock, ...), LENGTH(ARG(2)), .show_data = hook).
 */
#define STRUCT(...) TYPE(FIELDS(__VA_ARGS__))
#define ABI_STRUCT(...) TYPE(ABI_FIELDS(__VA_ARGS__))
#define FIELDS(c_type, ...)                                              \
	.kind = KIND_STRUCT, .size = { sizeof(c_type), sizeof(c_type) }, \
	.fields = ((const struct field[]){ EACH(FIELD, c_type, __VA_ARGS__){} })
#define ABI_FIELDS(tag, ...)                                                               \
	.kind = KIND_STRUCT, .size = { sizeof(struct tag##_64), sizeof(struct tag##_32) }, \
	.fields = ((const struct field[]){ EACH(ABI_FIELD, tag, __VA_ARGS__){} })

#define VERBOSE(member, type) (member, type, .when = IF_VERBOSE)
#define RESERVED(member, type) (member, type, .when = IF_NONZERO)

/* Among the fields of a structure with a `target`: show that here. `any` is any of its members. */
#define TRAILER(any, name, ...) \
	(any, t_none, .label = #name, .when = IS_TRAILER __VA_OPT__(|) __VA_ARGS__)

/* A structure without pointers or descriptors that `hook` shows by itself. */
#define OPAQUE(c_type, hook)                                                  \
	TYPE(.kind = KIND_STRUCT, .size = { sizeof(c_type), sizeof(c_type) }, \
	     .fields = (const struct field[]){ {} }, .show_data = (hook))
#define ABI_OPAQUE(tag, hook)                                                                   \
	TYPE(.kind = KIND_STRUCT, .size = { sizeof(struct tag##_64), sizeof(struct tag##_32) }, \
	     .fields = (const struct field[]){ {} }, .show_data = (hook))
/* For a structure whose size the caller states: it began with `oldest` bytes and may grow. */
#define GROWABLE(size, oldest) LENGTH(size), .min_size = (oldest), .max = 4096

/* SWITCH(ARG32(1), t_otherwise, (F_SETFD, t_fd_flags), (F_DUPFD, t_int, .result = &r_fd)) */
#define SWITCH(...) TYPE(CASES(__VA_ARGS__))
#define CASES(selector, otherwise, ...)                                \
	.kind = KIND_SWITCH, LENGTH(selector), .target = &(otherwise), \
	.cases = ((const struct choice[]){ EACH(CASE, , __VA_ARGS__){} })

/* `type` if the selector has any of `bits`; otherwise the value is left out. */
#define IF_ANY(selector, bits, type) TYPE(CASES(selector, type, (0, t_none)), .mask = (bits))

#define PARAMS(...) TYPE(.kind = KIND_PARAMS, .params = PARAM_LIST(__VA_ARGS__))
#define PARAM_LIST(...) ((const struct param[]){ EACH(PARAM, , __VA_ARGS__){} })

/* One entry of each list, for lists that are written out because they have more than 48. */
/* clang-format off */
#define FIELD(c_type, member, of, ...) \
	{ #member, &(of), PLACE(c_type, c_type, member), __VA_ARGS__ }
#define ABI_FIELD(tag, member, of, ...) \
	{ #member, &(of), PLACE(struct tag##_64, struct tag##_32, member), __VA_ARGS__ }
#define CASE(unused, value, of, ...) { (value), &(of), __VA_ARGS__ }
#define PARAM(unused, name, of, ...) { #name, &(of), __VA_ARGS__ }
/* clang-format on */

/* Calls */

enum sys_class {
	/* strace's %classes. */
	CLASS_FILE = 1 << 0,
	CLASS_DESC = 1 << 1,
	CLASS_NETWORK = 1 << 2,
	CLASS_PROCESS = 1 << 3,
	CLASS_SIGNAL = 1 << 4,
	CLASS_IPC = 1 << 5,
	CLASS_MEMORY = 1 << 6,
	CLASS_CREDS = 1 << 7,
	CLASS_CLOCK = 1 << 8,
	CLASS_PURE = 1 << 9,
	CLASS_STAT = 1 << 10,
	CLASS_LSTAT = 1 << 11,
	CLASS_FSTAT = 1 << 12,
	CLASS_ANY_STAT = 1 << 13,
	CLASS_STATFS = 1 << 14,
	CLASS_FSTATFS = 1 << 15,
	CLASS_ANY_STATFS = 1 << 16,

	/* It moves data through the descriptor in register 0, from or to register 1... */
	CALL_READS = 1 << 18,
	CALL_WRITES = 1 << 19,
	/* ...which is a buffer (register 2 has its size), unless it is one of these. */
	CALL_IOVEC = 1 << 20,
	CALL_MSGHDR = 1 << 21,
	CALL_MMSGHDR = 1 << 22,

	CALL_FORKS = 1 << 23, /* it makes a thread or a child */
	CALL_EXECS = 1 << 24,
	CALL_EXITS = 1 << 25,
	CALL_NO_RESTART = 1 << 26, /* it has done its work when it fails with EINTR */
	CALL_COPIES = 1 << 27,	   /* it moves data from one of its two descriptors to the other */
	CALL_SUBMITS = 1 << 28,	   /* a program that makes it has io_uring operations */
};

struct signature {
	uint32_t classes; /* enum sys_class */
	const struct result *result;
	const struct param *params;
};

/* One row of the table. numbers_ABI.def gives it its numbers, and its names. */
#define SYSCALL(name, classes, result, ...) \
	const struct signature call_##name = { (classes), &(result), PARAM_LIST(__VA_ARGS__) }

/* Layout */

static inline bool type_is_value(const struct type *type)
{
	return type->kind >= KIND_INT && type->kind <= KIND_POINTER;
}

/* The bytes that one of this type takes in memory; 0 if that is known only at run time. */
size_t type_size(const struct type *type, enum abi abi);

/* The first register of `param`, given the one that follows the parameter before it. */
static inline unsigned int param_register(const struct param *param, enum abi abi,
					  unsigned int next)
{
	return param->at[abi] ? param->at[abi] - 1U : next;
}

/* How many registers a parameter of this type takes. */
static inline unsigned int type_registers(const struct type *type, enum abi abi)
{
	return type_is_value(type) && type->size[abi] > abi_word(abi) ? 2 : 1;
}

/*
 * A bit for each register, from `next` on, that may hold a parameter whose type is `wanted` under
 * some choice of the switches. NULL wants every type.
 */
unsigned int params_register_set(const struct param *params, enum abi abi, unsigned int next,
				 bool (*wanted)(const struct type *));
