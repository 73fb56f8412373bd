/* --seccomp-bpf: a filter in the program, so that only the calls of interest stop it. */
#pragma once

#include "cmd/syscalls/options/sets.h"

#include <linux/filter.h>

/* The data of our SECCOMP_RET_TRACE, to tell it from that of a program's own filter. */
#define SECCOMP_MARK 0x6b74

typedef VEC(struct sock_filter) seccomp_program;

/* NULL if this process can have such a filter, else the cause and the remedy. */
const char *seccomp_lacks(void);
void seccomp_compile(seccomp_program *program, const struct call_set *calls);
/* In the program, once it is traced. Returns a negative errno; does not log. */
int seccomp_install(const seccomp_program *program);
