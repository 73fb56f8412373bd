/*
 * Capture plans: programs that say which of a task's memory and descriptors go into a record.
 * cmd/syscalls/bpf/plan.c compiles them from the table and bpf/syscalls/machine.h runs them.
 */
#pragma once

#include "bpf/syscalls/syscalls.h"

/* The call's own registers come first. */
enum plan_register {
	REG_RET = SYS_REGISTERS,
	REG_ZERO,
	REG_ONES,
	REG_SCRATCH, /* for what the next few operations read, or none does */
	REG_FREE,
	PLAN_REGISTERS = 32
};

/* `x` is register `a`, and `y` is register `b` plus `constant`. */
enum plan_code {
	OP_END,
	/* x = y, x += y, and so on. All are unsigned. */
	OP_SET,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_AND,
	OP_MIN,
	OP_LOAD, /* x = the `size` bytes at address y, or 0 if they cannot be read */
	/* Go to `target` if x == y, if x < y. */
	OP_JUMP_EQUAL,
	OP_JUMP_BELOW,
	/*
	 * From here on they capture. From address x, as many bytes as the lesser of register `b`
	 * and `constant`; a string also stops after its NUL. If none can be had, go to `target`. A
	 * copy leaves the number that it got in REG_SCRATCH.
	 */
	OP_COPY,
	OP_STRING,
	OP_FILE, /* capture what `size` asks about descriptor y; x = whether it is a netlink socket
		  */
	OP_PID,	 /* capture what the process id y means */
	OP_LOOKUP, /* capture where the path at y leads from descriptor x, as `size` says */
};

enum lookup_how {
	LOOKUP_NOFOLLOW = 1 << 0,
	LOOKUP_LAST_TRY = 1 << 1, /* the call has run, so what is not cached does not exist */
};

enum file_want {
	WANT_PATH = 1 << 0,
	WANT_PID = 1 << 1,
	WANT_SOCKET = 1 << 2,
	WANT_NETLINK = 1 << 3,	/* the socket, if it is of that family */
	WANT_ANY_NAME = 1 << 4, /* the path, whatever `name_lengths` says */
};

struct plan_op {
	__u8 code, a, b, size;
	__u32 target;
	__u64 constant;
};

enum plan_phase {
	PHASE_ENTER,
	PHASE_AGAIN, /* at exit: the part of ENTER that the call cannot have changed */
	PHASE_SUCCESS,
	PHASE_FAILURE,
	PLAN_PHASES
};

enum row_flag {
	ROW_WANTED = 1 << 0,
	ROW_FORKS = 1 << 1, /* a new task returns from it too */
	ROW_EXECS = 1 << 2,
	ROW_RENUMBERED = 1 << 3, /* another call can seem to be this one at its exit */
	/* These can wait with some of their bytes moved; the last two only with MSG_WAITALL. */
	ROW_SENDS = 1 << 4,
	ROW_RECEIVES = 1 << 5,
	ROW_RECEIVES_MESSAGE = 1 << 6,
	ROW_RESTARTS = 1 << 7, /* it may be made again after EINTR */
};

struct plan_row {
	__u32 start[PLAN_PHASES]; /* 0 if there is nothing to capture */
	__u16 flags;		  /* enum row_flag */
	__u16 subcalls;		  /* as in struct sys_call */
};

#define SYS_SUBCALLS 32
/* A record is sent before it has grown past this. */
#define CAPTURE_PART_MAX (16 << 10)
