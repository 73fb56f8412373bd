/* bio.bpf.c for --stacks. It is an object of its own because the unwinder takes time to load. */
#define WITH_USER_STACKS
#include "bpf/bio/bio.bpf.c" /* NOLINT(bugprone-suspicious-include) */
