/* Calls target() through functions whose unwind information is made to exhaust whoever reads it. */
__attribute__((noinline)) void target(void)
{
	__asm__ volatile("");
}

void hostile(void);

__asm__(".text\n.globl hostile\n.type hostile, @function\nhostile:\n.cfi_startproc\n"
	"sub $8, %rsp\n.cfi_def_cfa_offset 16\n"
#ifdef MEMORY
	/* Register 4194304 is undefined; then remember that state a thousand times. */
	".cfi_escape 0x07, 0x80, 0x80, 0x80, 0x02\n.rept 1000\n.cfi_escape 0x0a\n.endr\n"
#else
	/* Remember and restore a large state many times, before each of many rows. */
	".cfi_escape 0x07, 0x80, 0x80, 0x01\n.rept 5000\n.cfi_escape 0x0a, 0x0b\n.endr\n"
	".rept 2000\nnop\n.cfi_def_cfa_offset 16\n.endr\n"
#endif
	"call target\nadd $8, %rsp\nret\n.cfi_endproc\n.size hostile, .-hostile\n");

int main(void)
{
	hostile();
	return 0;
}
