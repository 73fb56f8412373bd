// Markers and functions that begin with a long no-op, where rewriting it as a call would show.
// Each is passed 100 times. Exits with 0 if all results are right, in a forked child too.
#include <sys/wait.h>
#include <unistd.h>

#define NOP5 ".byte 0x0f, 0x1f, 0x44, 0, 0\n"
#define NOP10 ".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0\n"
#define MARKER(name, code)                                                       \
	"990: " code ".pushsection .note.stapsdt, \"\", \"note\"; .balign 4\n"   \
	".4byte 8, 994f - 993f, 3; .asciz \"stapsdt\"; 993: .8byte 990b, 0, 0\n" \
	".asciz \"demo\", \"" name "\", \"\"; 994: .balign 4; .popsection\n"
#define FUNCTION(name, code)                                                                 \
	".text; .globl " name "; .type " name ", @function; " name ": .cfi_startproc\n" code \
	"\n.cfi_endproc; .size " name ", . - " name "\n"
#define KEEP "mov %rdi, -8(%rsp)\n"
#define GIVE "mov -8(%rsp), %rax; ret"

// clang-format off
__asm__(FUNCTION("in_five", KEEP MARKER("five", NOP5) GIVE)
	FUNCTION("in_ten", KEEP MARKER("ten", NOP10) GIVE)
	// What follows the marker is also reached without it.
	FUNCTION("in_joined", KEEP "test %rdi, %rdi; js 1f\n" MARKER("joined", NOP5) "1: " GIVE)
	FUNCTION("starts_five", NOP5 KEEP GIVE)
	FUNCTION("starts_ten", NOP10 KEEP GIVE)
	FUNCTION("starts_lea", ".byte 0x48, 0x8d, 0x74, 0x26, 0\n" KEEP GIVE)
	FUNCTION("starts_jump", ".byte 0xe9, 0, 0, 0, 0\n" KEEP GIVE)
	FUNCTION("starts_loop", NOP5 "1: inc %esi; test $3, %esi; jnz 1b\n" KEEP GIVE));
// clang-format on

long in_five(long), in_ten(long), in_joined(long), starts_five(long), starts_ten(long),
	starts_lea(long), starts_jump(long), starts_loop(long);

__attribute__((noinline)) int check(void)
{
	int wrong = 0;

	for (long i = 1; i <= 50; i++)
		wrong |= in_five(i) != i || in_ten(i) != i || in_joined(i) != i ||
			 in_joined(-i) != -i || starts_five(i) != i || starts_ten(i) != i ||
			 starts_lea(i) != i || starts_jump(i) != i || starts_loop(i) != i;
	return wrong;
}

int main(void)
{
	int wrong = check(), status;

	if (!fork())
		_exit(check());
	return wait(&status) < 0 || status || wrong;
}
