/*
 * A 32-bit ARM program without libc. It says "ready", waits for its input to end, and exits with 7.
 * If that input had an "f", it faults and exits with 9 from its handler.
 */
enum {
	EXIT = 1,
	READ = 3,
	WRITE = 4,
	SIGACTION = 67,
	SEGV = 11,
};

static long call(long nr, long first, const void *second, long third)
{
	register long r0 __asm__("r0") = first, r1 __asm__("r1") = (long)second;
	register long r2 __asm__("r2") = third, r7 __asm__("r7") = nr;

	__asm__ volatile("svc 0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r7) : "memory");
	return r0;
}

static void on_fault(int signal)
{
	call(EXIT, 9, 0, 0);
}

static void fault(void)
{
	static const struct {
		void (*handler)(int);
		long mask, flags, restorer;
	} action = { on_fault };
	static char *volatile nowhere = (char *)16;

	call(SIGACTION, SEGV, &action, 0);
	*nowhere = 1;
}

void _start(void)
{
	char byte = 0;
	long got;

	call(WRITE, 1, "ready\n", 6);
	while ((got = call(READ, 0, &byte, 1)) > 0)
		if (byte == 'f')
			fault();
	call(EXIT, got ? 1 : 7, 0, 0);
}
