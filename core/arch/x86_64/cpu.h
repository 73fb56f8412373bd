/* What every layer needs to know of x86-64. docs/architecture.md says what each name means. */
#pragma once

#define ARCH_NAME "x86-64"

#define ARCH_PAGE_MIN 4096
#define ARCH_HUGE_PAGE (2ULL << 20)
#define ARCH_USER_BITS 47

static inline unsigned long arch_page_size(void)
{
	return ARCH_PAGE_MIN;
}

static inline unsigned long arch_untagged(unsigned long address)
{
	return address;
}

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_ELF_MACHINE_COMPAT EM_386
#define ARCH_COMPAT_NAME "i386"
#define ARCH_COMPAT_IS_TRACED 1
#define ARCH_REORDERS 0
#define ARCH_CALL_PUSH 8
#define ARCH_BREAKPOINT "\xcc"
#define ARCH_LIBRARY_FOLDERS \
	"/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib/i386-linux-gnu:/usr/lib/i386-linux-gnu"
#define ARCH_INTERRUPT_ENTRIES \
	"asm_sysvec_*", "asm_common_interrupt", "common_interrupt", "fred_sysvec_*"
#define ARCH_EXCEPTION_STUBS "asm_*"
#define ARCH_HWCAPS "x86-64-v2", "x86-64-v3", "x86-64-v4",

/* The kernel's struct pt_regs. */
struct kregs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
	unsigned long ip, cs, flags, sp, ss; /* pushed by the CPU */
};

/* DWARF's numbers, in 32-bit code too. Frames are based on %rsp, %rbp or, once realigned, %rbx. */
enum {
	UNWIND_AX = 0,
	UNWIND_BASE = 3,
	UNWIND_FP = 6,
	UNWIND_SP = 7,
	UNWIND_REGS = 16
};

typedef unsigned short unwind_reg_set;

#define UNWIND_ADDRESS_BITS ARCH_USER_BITS
#define UNWIND_PTHREAD_REACH 0
#define UNWIND_THREAD_POINTER_LAGS 0
