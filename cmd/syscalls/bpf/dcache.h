/* Finding the hash table of the dentry cache, for bpf/syscalls/lookup.bpf.h. */
#pragma once

#include "bpf/syscalls/syscalls.h"

/* Set `state->names`, unless this kernel hashes in another way. `sampler` fills `state->sample`. */
int dcache_find(volatile struct sys_state *state, int sampler);
