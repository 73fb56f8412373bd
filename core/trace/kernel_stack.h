/* Names for a kernel stack that BPF took, without the frames that tracing itself put there. */
#pragma once

#include "bpf/probe.h"
#include "core/base/vec.h"
#include "symbols/kallsyms.h"
#include "symbols/vmlinux.h"

typedef VEC(struct frame) framevec;

/* The running kernel's symbols, read when first needed. Zero is ready for use. */
struct kernel_names {
	struct kallsyms *table;
	char *loaded_code; /* the modules and BPF programs that `table` knows */
	bool checked;
	struct symbolizer *symbolizer; /* once source lines were asked for */
	struct vmlinux vmlinux;
};

void kernel_names_deinit(struct kernel_names *names);
/* Time has passed: the next use looks for code that has come or gone. Frames become invalid. */
void kernel_names_expire(struct kernel_names *names);

/* Append the frames of `addrs`. `caller` is the word on top of the stack at a kprobe. */
void kernel_stack_resolve(struct kernel_names *names, enum probe_hook hook, const __u64 *addrs,
			  size_t depth, uint64_t caller, framevec *frames);
/* Add source lines and inlined calls to one such stack, if a vmlinux with DWARF can be found. */
void kernel_stack_add_lines(struct kernel_names *names, enum probe_hook hook,
			    unsigned int symbolizer_flags, framevec *frames);
