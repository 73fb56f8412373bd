/*
 * The one way from portable code to what differs by processor. It needs no libc, so BPF programs
 * include it too. Meson defines ARCH as the name of a folder. Only bt, which reads the dumps of
 * any processor, chooses at run time: see cmd/bt/kernel/processor.h.
 *
 * Only files in a folder of that name may name a register, an instruction or an ABI, or assume a
 * size of pages or of addresses. Code elsewhere does one of three things:
 *
 *  - It uses what core/arch/ARCH/cpu.h defines for all layers.
 *  - It declares a function in a header of its own, and its layer's ARCH folder defines it.
 *  - Where it needs a type, a constant or inline code, it includes this header and then one of
 *    its layer's ARCH folder:
 *
 *	#include "core/arch/arch.h"
 *
 *	#include ARCH_SYSCALLS(abi.h)
 *
 * docs/architecture.md lists what each folder defines.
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
