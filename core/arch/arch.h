/*
 * The one way from portable code to what differs by processor. It needs no libc, so BPF programs
 * include it too. All is settled at compile time: meson defines ARCH as the name of a folder.
 *
 * Only files in a folder of that name may name a register, an instruction or an ABI, or assume a
 * size of pages or of addresses. Code elsewhere does one of three things:
 *
 *  - It uses what core/arch/ARCH/cpu.h defines for all layers; see the checklist.
 *  - It declares a function in a header of its own, and its layer's ARCH folder defines it.
 *  - Where it needs a type, a constant or inline code, it includes this header and then one of
 *    its layer's ARCH folder:
 *
 *	#include "core/arch/arch.h"
 *
 *	#include ARCH_SYSCALLS(abi.h)
 *
 * Porting checklist. Add the processor to `processors` in meson.build, and write these folders:
 *
 * core/arch/ARCH/cpu.h
 *	ARCH_NAME		for messages
 *	ARCH_PAGE_MIN		the smallest page: for sizes of arrays, and for cutting a read into
 *				pieces of which none crosses a page
 *	arch_page_size()	the page of the running kernel, and ARCH_HUGE_PAGE the next size up
 *	ARCH_USER_BITS		of the addresses that a program gets without asking for more
 *	arch_untagged()		a program's pointer, without the bits that are no part of the
 *address ARCH_THREAD_POINTER	the member of a task_struct that keeps it ARCH_KERNEL_BASE	all
 *the kernel's code, that of modules too, lies above it ARCH_ELF_MACHINE	e_machine of the
 *kernel and of native programs ARCH_ELF_MACHINE_COMPAT	that of 32-bit programs, or a number that no
 *file has ARCH_BREAKPOINT		the bytes that a uprobe puts in place of an instruction
 *	ARCH_LIBRARY_FOLDERS	the multiarch folders, and ARCH_HWCAPS those in glibc-hwcaps
 *	ARCH_INTERRUPT_ENTRIES	wildcards for the kernel's functions through which interrupts come
 *in struct kregs		the registers that the kernel saves on entry, as NT_PRSTATUS begins;
 *				portable code reads `ip` and `sp`
 *	UNWIND_SP, _FP, _BASE	DWARF's numbers for the registers that frames are based on;
 *				UNWIND_REGS counts all, and an unwind_reg_set has a bit for each
 * bpf/arch/ARCH/
 *	syscall.bpf.h		a call's number, arguments and result
 *	task.bpf.h		where the kernel keeps a task's registers
 *	unwind.h		one step of the user unwinder, for BPF and the host
 * symbols/ARCH/
 *	cfi.h, prologue.h	unwind rules from DWARF, and for code that has none
 *	orc.h			the kernel's unwind tables; without any, no row is ever found
 *	and the functions of symbols/vdso.h, elf/cold.h, elf/plt.h, elf/ifunc.h and unwind/gaps.h
 * cmd/syscalls/ARCH/
 *	abi.h, layouts.h	the ABIs, and the structures that differ between them
 *	numbers_ABI.def		the calls' numbers
 *	ptrace.h, uapi.h	the registers and requests that the ptrace call has here
 *	ioctl_names.inc		made by table/ioctl/make-ioctl-names
 *	calls.c, kvm.c		the calls and KVM requests that only this processor has
 *	and the arch_ functions of task/tracee.h
 * cmd/stacks/probe/ARCH/
 *	the functions of user/place.h, and user_probes_guard_nops()
 * cmd/bt/ARCH/
 *	regs.h			the frame of a task that is off its CPU, and the sizes of calls
 *	vmlinuz_unpack(), and the functions of registers.h, kernel/direct_map.h, dump/paging.h,
 *	live/sample.h, unwind/insn.h and unwind/unwind.h
 */
#pragma once

#define ARCH_QUOTE(path) #path
#define ARCH_PATH(path) ARCH_QUOTE(path)

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ARCH_CORE(file)		ARCH_PATH(core/arch/ARCH/file)
#define ARCH_BPF(file)		ARCH_PATH(bpf/arch/ARCH/file)
#define ARCH_SYMBOLS(file)	ARCH_PATH(symbols/ARCH/file)
#define ARCH_GO(file)		ARCH_PATH(symbols/runtime/go/ARCH/file)
#define ARCH_SYSCALLS(file)	ARCH_PATH(cmd/syscalls/ARCH/file)
#define ARCH_BT(file)		ARCH_PATH(cmd/bt/ARCH/file)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#include ARCH_CORE(cpu.h)
