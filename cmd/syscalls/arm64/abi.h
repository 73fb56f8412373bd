/* arm64, and 32-bit ARM, whose programs are refused. See decode/abi.h. */
#pragma once

#include <stdint.h>

#define NATIVE_NAME "arm64"
#define NATIVE_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define NATIVE_NUMBERS "cmd/syscalls/arm64/numbers_arm64.def"

#define COMPAT_AUDIT_ARCH AUDIT_ARCH_ARM
#define COMPAT_NUMBERS "cmd/syscalls/arm64/numbers_arm.def"

/* At a stop for a signal, a failed call looks the same before and after a handler has run. */
#define STOP_HIDES_SIGRETURN true

/* Those that strace takes after an @, besides 64, with the ABIs that each selects. */
/* clang-format off */
#define OTHER_PERSONALITIES { "32", 0 }
/* clang-format on */

/* Entries among the flags of mmap, mprotect and pkey_alloc, each after a comma. */
#define ARCH_MAP_FLAGS
#define ARCH_PROT_FLAGS , N(PROT_BTI), N(PROT_MTE)
#define ARCH_PKEY_RIGHTS , V(PKEY_DISABLE_READ, 8)

#define ARCH_EPOLL_PACKED

typedef uint64_t compat_u64;
