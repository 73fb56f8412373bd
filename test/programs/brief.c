// brief [MS]: call getppid from a function named by -DNAME, stay busy there that long, and exit.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef NAME
#define NAME visited
#endif

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

__attribute__((noinline)) void NAME(long ms)
{
	for (long end = now() + ms; now() < end;)
		;
	syscall(SYS_getppid);
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	NAME(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	return 0;
}
