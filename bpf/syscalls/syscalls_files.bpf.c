/* syscalls.bpf.c for -y and path filters. */
#define CAPTURES_FILES true

#include "bpf/syscalls/syscalls.bpf.c" /* NOLINT(bugprone-suspicious-include) */
