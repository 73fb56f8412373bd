/* The unwinder in the kernel: what bpf/unwind/ and core/stack/user/ share. */
#pragma once

#include "bpf/lib/stream.h"
#include "bpf/unwind/rule.h"

/* The `kind` of a struct unwind_event, among the subcommand's own events. */
#define UNWIND_EVENT_KIND 0xffff

/* Stack ids that no event ever defines. */
#define UNWIND_ID_NONE 0 /* the task has no user stack */
#define UNWIND_ID_LOST 1
#define UNWIND_ID_NO_MEMORY 2
#define UNWIND_ID_NARROW 3

struct unwind_config {
	__u64 salt;	  /* changing it gives every stack a new id */
	__u32 cpu_count;  /* this many walks are the CPUs' own */
	__u16 by_address; /* the same code at other addresses is another stack */
	__u16 lines;	  /* and so is another line of the same interpreted function */
};

/* Walks to spare, for a probe that interrupts another and for uprobes that preempt each other. */
#define UNWIND_SPARE_WALKS 16
#define UNWIND_SPARE_WALKS_MAX 160

/*
 * A mapped file as the kernel knows it. All zero for the vDSO, but for its word size in `size`.
 * Memory that may hold a copy of some file's code has UNWIND_NO_DEVICE, its address in `inode`, and
 * the number of its address space in `generation`.
 */
#define UNWIND_NO_DEVICE (~0U)

struct unwind_file_key {
	__u64 inode, size, seconds;
	__u32 nanoseconds, device;
	__u64 generation;
};

/*
 * Tables live in one array of 32-bit cells. A file has a directory there, with a cell for each
 * page: 0 until the page is loaded, then the position of its row count, which the rows follow.
 */
struct unwind_file {
	__u32 id; /* 0 for a file that is not ELF, whose code is taken like a JIT's */
	__u32 directory, pages;
	__u32 shift; /* from an offset in what is mapped to one in the file, where code was moved */
};

#define UNWIND_BLOCK_CELLS 1024

union unwind_cell {
	__u32 number;
	struct unwind_row row;
};

struct unwind_block {
	union unwind_cell cells[UNWIND_BLOCK_CELLS];
};

struct unwind_frame {
	__u64 addr;
	union {
		__u64 sp;
		__u64 mark; /* if `is_marked`: as in a struct user_frame */
	};
	union {
		__u32 offset;	/* of `addr` in the file */
		__u32 position; /* if `is_marked` */
	};
	__u32 file : 29;      /* 0 for code that no file holds */
	__u32 is_marked : 1;  /* a runtime has generated the code, and will name it */
	__u32 by_pointer : 1; /* its caller was found through the frame pointer */
	__u32 is_return : 1;
};

/* How much of a stack is searched for a copy, and how many words are kept. */
#define UNWIND_COPY_SPAN (256 << 10)
#define UNWIND_OVERFLOW_SPAN (8 << 20) /* of one that has overflowed, which happens but once */
#define UNWIND_COPY_WORDS 4096
#define UNWIND_CODE_REACH 8
/*
 * A word is its distance from the word before divided by 4, and in the low bits its value.
 * A gap that is too long for that is bridged by words that hold UNWIND_NO_POINTER.
 */
#define UNWIND_WORD_STEP_SHIFT UNWIND_ADDRESS_BITS
#define UNWIND_WORD_STEP_MAX ((1 << (64 - UNWIND_ADDRESS_BITS)) - 1)
/* Stands for a word that was left out. It is no address, and not the 0 that ends a stack. */
#define UNWIND_NO_POINTER 1

/* The stacks that a copy may have parts of. */
enum {
	RANGE_CURRENT,
	RANGE_INTERRUPTED, /* when the first is the signal stack */
	RANGE_GOROUTINE,   /* when neither is the goroutine's */
	RANGE_GO_SYSTEM,   /* from where C has called Go */
	UNWIND_RANGES,
};

/*
 * The rest of a walk that came to a page with no table yet. Of the stack it holds only the words
 * that point into code or into the stack itself, and the zeros beside them: a walk uses no others.
 */
struct unwind_copy {
	struct unwind_cursor cursor;
	struct unwind_file_key key; /* of the cursor's file */
	__u32 offset;		    /* of the cursor's address in it */
	__u32 word_count;
	__u8 code[2 * UNWIND_CODE_REACH]; /* around the cursor's address */
	struct unwind_range {
		__u64 start;
		__u32 size, word_count;
	} ranges[UNWIND_RANGES];
	__u64 words[]; /* of each range in turn, in ascending order */
};

/* Sent when an id is first seen. With UNWIND_GOING for its `end`, a copy follows the frames. */
struct unwind_event {
	struct event event;
	__u64 id;
	__u32 pid;
	__u16 end, frame_count;
	struct unwind_frame frames[];
};
