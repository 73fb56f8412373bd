#include "symbols/vdso.h"

#include <errno.h>

/* No stack of a 32-bit program is walked. */
int vdso_copy_narrow(pid_t thread)
{
	return -EOPNOTSUPP;
}
