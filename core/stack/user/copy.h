/* A stack copy from the kernel, as memory that the host unwinder can read. */
#pragma once

#include "bpf/unwind/unwind.h"
#include "core/base/mem.h"
#include "symbols/space.h"

struct copy_mem {
	struct mem mem;
	const struct unwind_copy *copy;
	const struct space *space;	    /* its files supply the code */
	uint32_t places[UNWIND_COPY_WORDS]; /* of the words, in ascending order */
};

void copy_mem_init(struct copy_mem *mem, const struct unwind_copy *copy, const struct space *space);
