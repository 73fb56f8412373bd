/* syscalls.bpf.c for -y and path filters. */
#define CAPTURES_FILES true

#include "bpf/syscalls.bpf.c" /* NOLINT(bugprone-suspicious-include) */
