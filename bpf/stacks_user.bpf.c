/* The same probes with user stacks. As a second object, the unwinder costs -K nothing to load. */
#include "bpf/unwind.bpf.h"

#define WITH_USER_STACKS
#include "bpf/stacks.bpf.c"
