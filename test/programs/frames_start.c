/* For arm64, without a C library: _start jumps to begin(), which calls target() and exits. */
__attribute__((noinline)) void target(void)
{
	__asm__ volatile("nop");
}

void begin(void)
{
	volatile long zeros[8];

	for (int i = 0; i < 8; i++)
		zeros[i] = 0;
	target();
	__asm__ volatile("mov x0, %0; mov x8, #93; svc #0" ::"r"(zeros[0]) : "x0", "x8");
	__builtin_trap();
}

__asm__(".globl _start; _start: mov x29, #0; mov x30, #0; b begin");
