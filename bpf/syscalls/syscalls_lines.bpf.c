/* syscalls.bpf.c for a plain trace. */
#define ASSUME sys_assume_lines

#include "bpf/syscalls/syscalls.bpf.c" /* NOLINT(bugprone-suspicious-include) */
