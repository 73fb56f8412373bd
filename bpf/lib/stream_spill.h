/* The stream's spill: what bpf/lib/stream_spill.bpf.h and core/event/spill.c share. */
#pragma once

#include "bpf/lib/event.h"

/* With the kernel's own header, a block fills a page. */
#define SPILL_BLOCK 4000
#define SPILL_BLOCKS(size) (((size) + SPILL_BLOCK - 1) / SPILL_BLOCK)
/* An event up to this size would waste most of a block. */
#define SPILL_SMALL 512

#define SPILL_STUB_KIND 0xfffe

/* Keeps a spilled event's place in the buffer, and has its time and count of losses. */
struct spill_stub {
	struct event event;
	__u32 first; /* its blocks are numbered from this on */
	__u32 size;
};

struct spill_state {
	__u32 above, small_above; /* the backlogs above which large and small events are spilled */
	__u32 capacity, used;	  /* in blocks */
	__u32 next;
	char blank[SPILL_BLOCK]; /* a map's new element has to be a copy of something */
	char taken[SPILL_BLOCK]; /* by the reader */
};
