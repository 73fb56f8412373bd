/*
 * The structures that differ between the ABIs, as `struct NAME_64` and `struct NAME_32`.
 * test/unit/layouts.h checks both against the kernel's headers.
 */
#pragma once

#include "cmd/syscalls/decode/abi.h"

#include <stddef.h>

#define LAYOUT_SIZE(abi, tag) \
	((abi) == ABI_COMPAT ? sizeof(struct tag##_32) : sizeof(struct tag##_64))
#define LAYOUT_OFFSET(abi, tag, member)                            \
	((abi) == ABI_COMPAT ? offsetof(struct tag##_32, member) : \
			       offsetof(struct tag##_64, member))

#define ABI(name) name##_64
#define long_t int64_t
#define ulong_t uint64_t
#define u64_t uint64_t
#include "cmd/syscalls/decode/layouts.def"
#undef ABI
#undef long_t
#undef ulong_t
#undef u64_t

#define ABI(name) name##_32
#define long_t int32_t
#define ulong_t uint32_t
#define u64_t compat_u64
#include "cmd/syscalls/decode/layouts.def" /* NOLINT(readability-duplicate-include) */
#undef ABI
#undef long_t
#undef ulong_t
#undef u64_t

#include ARCH_SYSCALLS(layouts.h)
