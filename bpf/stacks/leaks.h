/* What bpf/stacks/leaks.bpf.h shares with the probes on allocators and with their weigher. */
#pragma once

#include "bpf/lib/stream.h"

/* What a probed instruction begins, and so what the arguments mean. */
enum leak_role {
	ALLOC_NONE,
	ALLOC_FREE,	      /* block */
	ALLOC_MUNMAP,	      /* address, size */
	ALLOC_ESCAPE,	      /* nothing: a throw or a jump, which may leave an allocator */
	ALLOC_TAIL_CALL,      /* block: a function's last step is to have memset() return it */
	ALLOC_RETURN,	      /* nothing: it is a function's last */
	ALLOC_MALLOC,	      /* size */
	ALLOC_NEW,	      /* size; an exception may pass through it */
	ALLOC_CALLOC,	      /* count, size */
	ALLOC_REALLOC,	      /* block, size */
	ALLOC_MEMALIGN,	      /* alignment, size */
	ALLOC_POSIX_MEMALIGN, /* where to put the block, alignment, size */
	ALLOC_MMAP,
	ALLOC_MREMAP,
};

/*
 * The probes of a group have one cookie, which is the group's number, and differ in these low bits
 * of their addresses. Return probes have the cookie 0.
 */
#define LEAKS_SITE_SPAN 4096
#define LEAKS_GROUPS_MAX 256

struct leak_group {
	__u8 roles[LEAKS_SITE_SPAN];
};

#define LEAKS_THREADS_MAX (1 << 16)

/* A space is one program in one process, so a fork or an exec begins another. */
struct block_key {
	__u64 space, addr;
};

struct block {
	__u64 size, stack;
	__u64 time;    /* of its first allocation, however often it has been resized */
	__u64 resizer; /* the task that last began a realloc of it, or 0 */
};

struct leak_losses {
	__u64 blocks, bytes; /* that found no room in the table */
	__u64 calls;	     /* by threads that found none in theirs */
};

/* Clear of enum probe_hook. */
enum leak_event_kind {
	LEAK_UNMAP = 0x100,
	LEAK_MAP,
	LEAK_REMAP,	      /* of a file or a reservation */
	LEAK_REMAP_ANONYMOUS, /* of memory */
	LEAK_REMAP_UNKNOWN,   /* while another thread had the mappings locked */
	LEAK_EXEC,
	LEAK_EXIT,
};

/* Mappings can be split and overlaid, so user space keeps them. */
struct leak_event {
	struct event event;
	__u64 space;
	__u64 addr;
	struct block block; /* its time is that of the call's start */
	__u64 old_addr, old_size;
};
