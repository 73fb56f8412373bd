/* syscalls.bpf.c for -c. */
#define ASSUME sys_assume_counts

#include "bpf/syscalls/syscalls.bpf.c" /* NOLINT(bugprone-suspicious-include) */
