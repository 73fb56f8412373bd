/* What every layer needs to know of arm64. docs/architecture.md says what each name means. */
#pragma once

#define ARCH_NAME "arm64"

/* A kernel is built for pages of 4, 16 or 64 KiB, and for addresses of 39 to 52 bits. */
#define ARCH_PAGE_MIN 4096
#define ARCH_HUGE_PAGE (arch_page_size() * (arch_page_size() / sizeof(long)))
#define ARCH_USER_BITS 48

#ifdef __bpf__
/* loader_load() sets it. */
const volatile unsigned long page_size __attribute__((section(".rodata.page")));

static inline unsigned long arch_page_size(void)
{
	return page_size;
}
#else
#include <unistd.h>

static inline unsigned long arch_page_size(void)
{
	return getpagesize();
}
#endif

/* The processor ignores the top byte, and bit 55 says whose address it is. */
static inline unsigned long arch_untagged(unsigned long address)
{
	return address & (long)(address << 8) >> 8;
}

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_ELF_MACHINE_COMPAT EM_ARM
#define ARCH_COMPAT_NAME "ARM"
#define ARCH_COMPAT_IS_TRACED 0
#define ARCH_REORDERS 1
#define ARCH_CALL_PUSH 0
#define ARCH_BREAKPOINT "\xa0\x00\x20\xd4" /* brk #5 */
#define ARCH_LIBRARY_FOLDERS "/lib/aarch64-linux-gnu:/usr/lib/aarch64-linux-gnu"
#define ARCH_INTERRUPT_ENTRIES "el[01]_interrupt"
#define ARCH_EXCEPTION_STUBS "el1h_64_*[qc]"
#define ARCH_HWCAPS

/* The start of the kernel's struct pt_regs. */
struct kregs {
	unsigned long regs[31], sp, ip, flags;
};

/* DWARF's numbers. Besides sp and x29, a signal's frame must give back the link register. */
enum {
	UNWIND_FP = 29,
	UNWIND_LR = 30,
	UNWIND_BASE = UNWIND_LR,
	UNWIND_SP = 31,
	UNWIND_REGS = 32
};

typedef unsigned int unwind_reg_set;

#define UNWIND_ADDRESS_BITS 52
#define UNWIND_PTHREAD_REACH 4096
#define UNWIND_THREAD_POINTER_LAGS 1
