/* The frames of a kernel stack that BPF took, without those that tracing itself put there. */
#pragma once

#include "bpf/stack/stackmap.h"
#include "core/base/vec.h"
#include "core/stack/kernel_names.h"
#include "symbols/kernel/vmlinux.h"

/* The kernel cuts a stack at a sysctl too, and does not say so. */
unsigned int kernel_stack_depth_max(void);

static inline bool kernel_stack_is_cut(size_t depth)
{
	return depth && depth >= kernel_stack_depth_max();
}

/* Append the frames of `addrs`. `caller` is the return address at a kprobe or a sample, or 0. */
void kernel_stack_resolve(struct kernel_names *names, enum probe_hook hook, const __u64 *addrs,
			  size_t depth, uint64_t caller, framevec *frames);

/* The running kernel's DWARF, looked for when first needed. Leave all but the flags zero. */
struct kernel_lines {
	unsigned int symbolizer_flags;
	struct symbolizer *symbolizer;
	struct vmlinux vmlinux;
};

/* Add source lines and inlined calls to the frames of one stack, if there is a vmlinux. */
void kernel_stack_add_lines(struct kernel_lines *lines, enum probe_hook hook, framevec *frames);
