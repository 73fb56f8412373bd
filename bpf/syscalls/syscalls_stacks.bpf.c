/* syscalls.bpf.c for -k. It is an object of its own because the unwinder takes time to load. */
#define STREAM_SPILLS
#define UNWIND_KEEPS_LATEST

#include "bpf/lib/stream_fill.bpf.h"
#include "bpf/unwind/unwind.bpf.h"

#define CAPTURES_FILES true
#define capture_stack(ctx) unwind_user_stack(ctx, false)

#include "bpf/syscalls/syscalls.bpf.c" /* NOLINT(bugprone-suspicious-include) */
