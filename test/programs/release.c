/* Preloaded, it gives RELEASE as the kernel's. */
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifndef RELEASE
#define RELEASE "0"
#endif

int uname(struct utsname *name)
{
	int err = syscall(SYS_uname, name);

	snprintf(name->release, sizeof(name->release), RELEASE);
	return err;
}
