/* A stack copy from the kernel, as memory that the host unwinder can read. */
#pragma once

#include "bpf/unwind.h"
#include "core/base/mem.h"
#include "symbols/space.h"

/* Stands for a word that was left out. It is no address, and not the 0 that ends a stack. */
#define COPY_NO_POINTER 1

struct copy_mem {
	struct mem mem;
	const struct unwind_copy *copy;
	const struct space *space; /* its files supply the code */
};

void copy_mem_init(struct copy_mem *mem, const struct unwind_copy *copy, const struct space *space);
