#include "cmd/syscalls/decode/table.h"

#include <string.h>

/*
 * The lines of numbers_ABI.def:
 *
 *	NUMBER(nr, name)			described by SYSCALL(name, ...)
 *	NUMBER_AS(nr, name, row)		described by SYSCALL(row, ...)
 *	PACKED(nr, name, row, count, at)	the same, with `count` arguments in memory
 *	MULTIPLEXER(nr, name, base)		stands for one of the calls from `base` on
 */
#define NUMBER(nr, name) ENTRY(nr, #name, name)
#define NUMBER_AS(nr, name, row) ENTRY(nr, #name, row)
#define PACKED(nr, name, row, count, at) \
	ENTRY(nr, #name, row, .packed_count = (count), .packed_at = (at))
#define MULTIPLEXER(nr, name, base) ENTRY(nr, #name, name, .subcalls = (base))

/* NOLINTBEGIN(readability-redundant-declaration, readability-duplicate-include) */
#define ENTRY(nr, name, row, ...) extern const struct signature call_##row;
#include COMPAT_NUMBERS
#include NATIVE_NUMBERS
#include "cmd/syscalls/decode/operations.def"
#undef ENTRY

#define ENTRY(nr, name, row, ...) [nr] = { name, &call_##row, nr, __VA_ARGS__ },
static const struct sys_call native_calls[SYS_INDEX_LIMIT] = {
#include NATIVE_NUMBERS
#include "cmd/syscalls/decode/operations.def"
};

static const struct sys_call compat_calls[SYS_INDEX_LIMIT] = {
#include COMPAT_NUMBERS
#include "cmd/syscalls/decode/operations.def"
};
/* NOLINTEND(readability-redundant-declaration, readability-duplicate-include) */

const struct sys_call *sys_call_by_index(enum abi abi, unsigned int index)
{
	const struct sys_call *calls = abi == ABI_COMPAT ? compat_calls : native_calls;

	return index < SYS_INDEX_LIMIT && calls[index].signature ? &calls[index] : NULL;
}

const struct sys_call *sys_call_by_number(enum abi abi, uint64_t nr)
{
	return nr < SYS_NR_LIMIT ? sys_call_by_index(abi, nr) : NULL;
}

const struct sys_call *sys_call_by_name(enum abi abi, const char *name)
{
	for (unsigned int index = 0; index < SYS_INDEX_LIMIT; index++) {
		const struct sys_call *call = sys_call_by_index(abi, index);

		if (call && !strcmp(call->name, name))
			return call;
	}
	return NULL;
}

const struct sys_call *sys_subcall(enum abi abi, const struct sys_call *call, uint64_t selector)
{
	/* Only ipc has a version in the upper half. */
	uint32_t which = call->subcalls == SYS_IPC_BASE ? (uint16_t)selector : (uint32_t)selector;

	if (!call->subcalls || which >= SYS_IPC_BASE - SYS_SOCKETCALL_BASE)
		return call;
	return sys_call_by_index(abi, call->subcalls + which) ?: call;
}

/* clang-format off */
#define OLD_CLASS(name, bit) { "%" name, bit }, { name, bit }
/* clang-format on */

const struct names sys_class_names =
	NAMES(NULL, OLD_CLASS("file", CLASS_FILE), OLD_CLASS("desc", CLASS_DESC),
	      OLD_CLASS("network", CLASS_NETWORK), { "%net", CLASS_NETWORK },
	      OLD_CLASS("process", CLASS_PROCESS), OLD_CLASS("signal", CLASS_SIGNAL),
	      OLD_CLASS("ipc", CLASS_IPC), OLD_CLASS("memory", CLASS_MEMORY),
	      { "%creds", CLASS_CREDS }, { "%clock", CLASS_CLOCK }, { "%pure", CLASS_PURE },
	      { "%stat", CLASS_STAT }, { "%lstat", CLASS_LSTAT }, { "%fstat", CLASS_FSTAT },
	      { "%%stat", CLASS_ANY_STAT }, { "%statfs", CLASS_STATFS },
	      { "%fstatfs", CLASS_FSTATFS }, { "%%statfs", CLASS_ANY_STATFS });
