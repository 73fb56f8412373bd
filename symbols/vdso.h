/* Copies of the vDSO, which has no file. Each returns a descriptor or a negative errno. */
#pragma once

#include <sys/types.h>

/* Every 64-bit process has the one that we have. */
int vdso_copy_own(void);
/* The 32-bit one: from the kernel if it will map it for us, else from `thread` (0 if gone). */
int vdso_copy_narrow(pid_t thread);
