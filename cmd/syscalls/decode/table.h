/* Finding calls by number, name or class. */
#pragma once

#include "cmd/syscalls/decode/schema.h"

/* The kernel's numbers lie below this. */
#define SYS_NR_LIMIT 512
/* The calls inside the compat socketcall and ipc follow them, at numbers that no kernel has. */
#define SYS_SOCKETCALL_BASE SYS_NR_LIMIT
#define SYS_IPC_BASE (SYS_SOCKETCALL_BASE + 32)
/* Then, in each ABI, io_uring's operations that stand for no call. */
#define SYS_URING_BASE (SYS_IPC_BASE + 32)
#define SYS_INDEX_LIMIT (SYS_URING_BASE + 32)

struct sys_call {
	const char *name;
	const struct signature *signature;
	uint16_t index; /* its number, or its place after SYS_NR_LIMIT: for sets and counters */
	/* socketcall and ipc: the real call is at this index plus the low 16 bits of register 0. */
	uint16_t subcalls;
	/* If not 0, the arguments are this many longs that register `packed_at` points to. */
	uint8_t packed_count, packed_at;
};

/* Has it any of these enum sys_class bits? `call` is NULL if it is unknown. */
static inline bool sys_call_is(const struct sys_call *call, uint32_t classes)
{
	return call && call->signature->classes & classes;
}

/* The call that the kernel knows by this number, or NULL. */
const struct sys_call *sys_call_by_number(enum abi abi, uint64_t nr);
/* The same for any index below SYS_INDEX_LIMIT. Two may share a name, as the compat "socket" do. */
const struct sys_call *sys_call_by_index(enum abi abi, unsigned int index);
/* The first of this name, or NULL. */
const struct sys_call *sys_call_by_name(enum abi abi, const char *name);
/* What socketcall or ipc stands for when register 0 is `selector`; otherwise `call` itself. */
const struct sys_call *sys_subcall(enum abi abi, const struct sys_call *call, uint64_t selector);

/* "%file", "%%stat", and the old bare "file", each with its enum sys_class bit. */
extern const struct names sys_class_names;
