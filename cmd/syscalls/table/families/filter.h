/* What classic and extended BPF, seccomp and ptrace have in common. */
#pragma once

#include "cmd/syscalls/table/families/families.h"

/* An instruction's opcode, as BPF_LD|BPF_W|BPF_ABS. */
void put_opcode(struct decoder *d, uint16_t code, bool extended);

extern const struct type t_seccomp_flags, t_seccomp_instruction;
