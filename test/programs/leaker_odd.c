/* Allocators in which a breakpoint on the wrong byte changes what the program prints. */
#include <stdio.h>
#include <stdlib.h>

extern const unsigned char after_call[], inside_instruction[], in_data[];
void *mallocx(size_t size, int flags);
void *rallocx(void *old, size_t size, int flags);
void *je_calloc(size_t count, size_t size);

#define FUNCTION(name, code)                                                           \
	".globl " #name "; .type " #name ",@function; " #name ": .cfi_startproc;" code \
	"; .cfi_endproc; .size " #name ",.-" #name ";"

/* clang-format off */
asm(".text;"
    /* A table that looks like a return follows a call that never returns. */
    FUNCTION(mallocx,
	     "test %rdi,%rdi; jnz malloc@plt; push %rax; .cfi_adjust_cfa_offset 8; call abort@plt;"
	     "after_call: .byte 0xc3")
    /* A branch that is never taken leads into the middle of an instruction. */
    FUNCTION(rallocx,
	     "test %rsp,%rsp; jz inside_instruction; mov $0xc3,%al; inside_instruction = .-1;"
	     "jmp realloc@plt")
    /* It leaves the clearing, and the return, to the C library. */
    FUNCTION(je_calloc,
	     "imul %rsi,%rdi; push %rdi; .cfi_adjust_cfa_offset 8; call malloc@plt; pop %rdx;"
	     ".cfi_adjust_cfa_offset -8; mov %rax,%rdi; xor %esi,%esi; jmp memset@plt")
    ".section .rodata; .globl je_free; .type je_free,@function; .size je_free,1;"
    "je_free: in_data: .byte 0xc3; .text");
/* clang-format on */

static __attribute__((noinline)) void at_odd(void)
{
	void *volatile blocks[] = { rallocx(mallocx(10, 0), 501, 0), je_calloc(2, 503) };
}

int main(void)
{
	at_odd();
	printf("%x %x %x\n", *after_call, *inside_instruction, *in_data);
	return 0;
}
