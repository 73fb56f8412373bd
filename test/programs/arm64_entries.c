/* Calls 50 times each of some functions that begin in ways which matter to a probe, and prints the
 * sum. */
#include <stdio.h>

#define FUNCTION(name, code)                                                             \
	long name(long *);                                                               \
	__asm__(".text; .balign 8; .global " #name "; .type " #name ",%function\n" #name \
		": .cfi_startproc\n" code "\n.cfi_endproc; .size " #name ", .-" #name)

FUNCTION(at_literal, "ldr x0, 1f; ldr d0, 1f; ret; nop; 1: .quad 1");
FUNCTION(at_literal_in_a_loop,
	 "2: ldr x1, 1f; ldr x2, [x0]; tbnz x2, 63, 2b; mov x0, x1; ret; nop; 1: .quad 2");
FUNCTION(at_exclusive,
	 "1: ldxr x1, [x0]; add x1, x1, 1; stxr w2, x1, [x0]; cbnz w2, 1b; mov x0, x1; ret");
FUNCTION(at_signing,
	 "paciasp; .cfi_negate_ra_state; mov x0, 3; autiasp; .cfi_negate_ra_state; ret");
FUNCTION(at_landing_pad, "bti c; mov x0, 4; ret");
FUNCTION(at_branch, "cbz x0, 1f; mov x0, 5; 1: ret");
FUNCTION(at_page,
	 "adrp x1, at_page; add x1, x1, :lo12:at_page; adr x0, at_page; sub x0, x0, x1; ret");

int main(void)
{
	long (*volatile functions[])(long *) = { at_literal, at_literal_in_a_loop, at_exclusive,
						 at_signing, at_landing_pad,	   at_branch,
						 at_page };
	long counter = 0, sum = 0;

	for (int i = 0; i < 50 * 7; i++)
		sum += functions[i % 7](&counter);
	printf("%ld\n", sum);
	return 0;
}
