/* The probes of `stacks -K`, which load nothing of the unwinder. */
#include "bpf/stacks/stacks.bpf.h"
