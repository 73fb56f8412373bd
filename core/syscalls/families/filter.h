/* What classic and extended BPF, seccomp and ptrace have in common. */
#pragma once

#include "core/syscalls/families/values.h"

/* An instruction's opcode, as BPF_LD|BPF_W|BPF_ABS. */
void put_opcode(struct decoder *d, uint16_t code, bool extended);

extern const struct type t_audit_arch, t_seccomp_flags, t_seccomp_instruction;
/* A system call's number, as __NR_close if `arch` is one that we know. */
void put_syscall_number(struct decoder *d, uint32_t arch, uint64_t nr);
