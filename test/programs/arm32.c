/* A 32-bit ARM program without libc. It says "ready", waits for its input to end, and exits with 7.
 */
enum {
	EXIT = 1,
	READ = 3,
	WRITE = 4,
};

static long call(long nr, long first, const void *second, long third)
{
	register long r0 __asm__("r0") = first, r1 __asm__("r1") = (long)second;
	register long r2 __asm__("r2") = third, r7 __asm__("r7") = nr;

	__asm__ volatile("svc 0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r7) : "memory");
	return r0;
}

void _start(void)
{
	char byte;
	long got;

	call(WRITE, 1, "ready\n", 6);
	while ((got = call(READ, 0, &byte, 1)) > 0)
		;
	call(EXIT, got ? 1 : 7, 0, 0);
}
