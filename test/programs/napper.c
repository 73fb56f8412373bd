// Says that it is ready, then sleeps in short naps for ever. It needs its file no more by then.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) void nap_once(void)
{
	usleep(50000);
	__asm__ volatile("");
}

int main(void)
{
	nap_once();
	mlockall(MCL_CURRENT);
	puts("ready");
	fflush(stdout);
	for (;;)
		nap_once();
}
