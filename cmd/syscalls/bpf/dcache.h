/* Finding the kernel's table of cached names, for bpf/syscalls/lookup.bpf.h. */
#pragma once

#include "bpf/syscalls/syscalls.h"

/* Set `state->names`, unless this kernel hashes in another way. `sampler` fills `state->sample`. */
int name_table_find(volatile struct sys_state *state, int sampler);
