/* exit.bpf.c for -k. It is an object of its own because the unwinder takes time to load. */
#define UNWIND_KEEPS_LATEST

#include "bpf/stack/kernel_names.bpf.h"
#include "bpf/unwind/unwind.bpf.h"

#define TAKES_STACKS true

#include "bpf/exit/exit.bpf.c" /* NOLINT(bugprone-suspicious-include) */
