/* The conventions by which a 64-bit kernel is called. They belong to a call, not to a program. */
#pragma once

#include "core/arch/arch.h"

#include <linux/audit.h>
#include <stdint.h>

#include ARCH_SYSCALLS(abi.h)

enum abi {
	ABI_NATIVE,
	ABI_COMPAT, /* that of 32-bit programs */
	ABI_COUNT,
};

/* The first so many are traced. A program of another is refused, and its calls have only names. */
#define ABIS_TRACED (ARCH_COMPAT_IS_TRACED ? ABI_COUNT : ABI_COMPAT)

/* The size of a long or a pointer. */
static inline unsigned int abi_word(enum abi abi)
{
	return abi == ABI_COMPAT ? 4 : 8;
}

/* A register as a long, such as a call's result. */
static inline int64_t abi_long(enum abi abi, int64_t value)
{
	return abi == ABI_COMPAT ? (int32_t)value : value;
}

/* As JSON names it. */
static inline const char *abi_name(enum abi abi)
{
	return abi == ABI_COMPAT ? ARCH_COMPAT_NAME : NATIVE_NAME;
}

/* The value by which ptrace and seccomp name it, and back. */
static inline uint32_t abi_audit_arch(enum abi abi)
{
	return abi == ABI_COMPAT ? COMPAT_AUDIT_ARCH : NATIVE_AUDIT_ARCH;
}

static inline enum abi abi_of_audit_arch(uint32_t arch)
{
	return arch == COMPAT_AUDIT_ARCH ? ABI_COMPAT : ABI_NATIVE;
}
