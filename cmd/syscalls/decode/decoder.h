/* The state of the decoder: its options, the call that it is given, and how far it has come. */
#pragma once

#include "cmd/syscalls/decode/table.h"

struct mem;
struct strbuf;
struct sys_view;

enum hex_style {
	HEX_NEVER,
	HEX_NON_ASCII,	     /* -x */
	HEX_ALWAYS,	     /* -xx */
	HEX_NON_ASCII_CHARS, /* --strings-in-hex=non-ascii-chars */
};

enum const_style { /* -X */
	CONST_ABBREV,
	CONST_RAW,
	CONST_VERBOSE,
};

#define STRING_LIMIT_DEFAULT 32
#define STRING_LIMIT_NONE 0x3fffffff

struct decode_options {
	bool json;
	uint32_t string_limit; /* -s: bytes of a string, elements of an array */
	enum hex_style hex;
	enum const_style constants;
	unsigned int fd_details; /* -y and -yy: enum fdinfo_detail */
	bool pid_comms;		 /* -Y */
	bool pid_namespaces;	 /* --decode-pids=pidns */
	bool arg_names;		 /* -N */
};

/* How one call is shown. Zero is strace's default. */
enum show_flag {
	SHOW_RAW = 1 << 0,   /* in -e raw= */
	SHOW_FULL = 1 << 1,  /* not in -e abbrev=, as with -v */
	SHOW_TERSE = 1 << 2, /* not in -e verbose=: structures are addresses */
};

/* What an io_uring operation has besides the call that it stands for. */
struct sys_operation {
	uint64_t user_data;
	int32_t res; /* as in its CQE */
	uint32_t cqe_flags;
	uint8_t opcode, sqe_flags;
	bool partial; /* its submission was not seen: of its arguments, at most a file is known */
	bool terse;   /* the kernel has chosen its buffer, which its structures do not show */
	bool untimed; /* its duration is not known */
};

/* A call at one of its two stops. Only `ret` and the memory may differ between them. */
struct sys_regs {
	enum abi abi;
	uint64_t nr;
	const struct sys_call *call; /* NULL if unknown; set by sys_regs_resolve() */
	uint64_t args[SYS_ARGS + 1]; /* and SYS_ARG_SP */
	bool args_unread;  /* they are in memory that cannot be read; set by sys_regs_resolve() */
	int64_t ret;	   /* sign-extended */
	unsigned int show; /* enum show_flag */
	int tid;	   /* in our PID namespace */
	struct mem *mem;
	struct sys_view *view;		       /* for descriptors; may be NULL */
	const struct sys_operation *operation; /* NULL for a real call; else `nr` is an index */
};

/* A parameter of one particular call, its switches decided. */
struct argument {
	const struct param *param;
	const struct type *type;
	uint64_t value;
	bool late_comma;
};

#define SYS_ARGUMENTS_MAX 8

struct arguments {
	struct argument list[SYS_ARGUMENTS_MAX];
	unsigned int count;
	const struct result *result;
};

/* Groups nest no deeper than this; code that recurses on traced data must stop well short. */
#define SINK_DEPTH 40

struct sink_level {
	const char *key; /* of the current member */
	uint32_t start;	 /* where a text group began */
	uint8_t group;	 /* enum group */
	uint8_t state;
	uint8_t unseen; /* groups open inside this one that have no level of their own */
	uint8_t outer_constants;
	bool outer_json, in_comment;
};

/* One for each traced thread: it carries a call from entry to exit. Zero it and set `options`. */
struct decoder {
	const struct decode_options *options;

	/* For hooks. */
	const struct sys_regs *regs;
	const struct type *type; /* whose hook this is, until that puts a value which has one too */
	bool exiting;
	int error;     /* at exit: the errno, or 0 */
	uint64_t addr; /* of the data that a show_data hook was given, if a pointer led to it */
	const void *parent; /* the structure whose member is being shown */
	size_t parent_size;
	uint64_t saved[4];	    /* free for a hook's use between entry and exit */
	struct arguments arguments; /* a hook may change the result */
	bool half_shown; /* of a DIR_INOUT argument; its hook clears this if there is no more */

	/* The sink's own. */
	struct strbuf *out;
	bool json;
	uint8_t constants;
	unsigned int depth;
	struct sink_level levels[SINK_DEPTH];

	/* The decoder's own. */
	unsigned int next_argument;
	bool announced;			    /* its comma is out */
	const struct sys_call *interrupted; /* what restart_syscall would resume */
	char *before;
	size_t before_size, before_capacity;
};
