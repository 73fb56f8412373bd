/* x86-64 and i386, whose calls even 64-bit code can make, with int $0x80. See decode/abi.h. */
#pragma once

#include <stdint.h>

#define NATIVE_NAME "x86_64"
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_X86_64
#define NATIVE_NUMBERS "cmd/syscalls/x86_64/numbers_x86_64.def"

#define COMPAT_AUDIT_ARCH AUDIT_ARCH_I386
#define COMPAT_NUMBERS "cmd/syscalls/x86_64/numbers_i386.def"

#define STOP_HIDES_SIGRETURN false

/* Those that strace takes after an @, besides 64. x32's calls are not told apart. */
/* clang-format off */
#define OTHER_PERSONALITIES { "32", 1 << ABI_COMPAT }, { "x32", 0 }
/* clang-format on */

/* Entries among the flags of mmap, mprotect and pkey_alloc, each after a comma. */
#define ARCH_MAP_FLAGS , N(MAP_32BIT), V(MAP_ABOVE4G, 0x80)
#define ARCH_PROT_FLAGS
#define ARCH_PKEY_RIGHTS

/* x86-64 keeps the layout of struct epoll_event that i386 has. */
#define ARCH_EPOLL_PACKED __attribute__((packed))

/* i386 aligns 64-bit members to four bytes. */
typedef uint64_t __attribute__((aligned(4))) compat_u64;
