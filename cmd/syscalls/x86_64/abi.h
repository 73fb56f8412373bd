/* The calling conventions of an x86-64 kernel. Each call has its own: 64-bit code may int $0x80. */
#pragma once

#include <stdint.h>

enum abi {
	ABI_X86_64,
	ABI_I386,
	ABI_COUNT,
};

/* The size of a long or a pointer. */
static inline unsigned int abi_word(enum abi abi)
{
	return abi == ABI_I386 ? 4 : 8;
}

/* As JSON names it. */
static inline const char *abi_name(enum abi abi)
{
	return abi == ABI_I386 ? "i386" : "x86_64";
}

/* i386 aligns 64-bit members to four bytes. */
typedef uint64_t __attribute__((aligned(4))) packed_u64;
