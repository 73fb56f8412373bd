/* The probes of `stacks`, with user stacks. */
#define WITH_USER_STACKS
#include "bpf/stacks/stacks.bpf.h"
