/* How to get from a frame to its caller: the tables that BPF and the host both read. */
#pragma once

#include "core/arch/arch.h"

#include <linux/types.h>

#define UNWIND_MAX_FRAMES 1024

/* Why a walk ended. */
enum unwind_end {
	UNWIND_COMPLETE,    /* at the entry point of the program or thread */
	UNWIND_TOO_DEEP,    /* after UNWIND_MAX_FRAMES */
	UNWIND_NO_RULE,	    /* in code with neither unwind information nor a frame pointer */
	UNWIND_UNSUPPORTED, /* at unwind information that a rule cannot express */
	UNWIND_UNREADABLE,  /* at stack memory that is not there, or paged out */
	UNWIND_BAD_FRAME,   /* at a return address outside any code, or a frame that goes nowhere */
	UNWIND_NO_FILE,	    /* in a file that could not be read */
	UNWIND_COPY_CUT,    /* at the end of the copy that stood in for the stack */
	UNWIND_LOST,	    /* its frames found no room on their way from the kernel */
	UNWIND_NO_MEMORY,   /* it never began: the task is exiting, or in the midst of an exec */
	UNWIND_NARROW,	    /* nor in a 32-bit program, on a processor where those are not walked */
	UNWIND_GO_SYSTEM,   /* on Go's system stack, whose goroutine could not be found */
	/* It reached an end, but may have passed over frames. See symbols/unwind/gaps.h. */
	UNWIND_SKIPPING,
	/* Some of a language's frames are missing. */
	UNWIND_NO_PYTHON,
	UNWIND_NO_JAVA,
	UNWIND_ENDS,
	UNWIND_GOING = UNWIND_ENDS,
};

/* Where the caller's value of a register is. */
enum unwind_how {
	PLACE_UNKNOWN,
	PLACE_AT_CFA, /* in memory, at the frame's address + `offset` */
	PLACE_AT_REG, /* in memory, at `reg` + `offset` */
	PLACE_IN_REG, /* in `reg`, which may be the register itself */
};

struct unwind_place {
	__s16 offset;
	__u8 how, reg;
};

/* How to find the canonical frame address (CFA), which is the caller's stack pointer. */
enum unwind_kind {
	RULE_NONE,	/* no unwind information: try the frame pointer */
	RULE_OFFSET,	/* `reg` + `offset` */
	RULE_DEREF,	/* the word at `reg` + `offset`, + `extra` */
	RULE_PLT,	/* `reg` + `offset`, + a word from byte `extra` of each 16-byte entry on */
	RULE_OUTERMOST, /* there is no caller */
	RULE_UNSUPPORTED, /* by an expression of another form */
	RULE_CLONED, /* RULE_OFFSET in the caller of clone, and RULE_OUTERMOST in the new thread */
};

/* Besides the stack pointer, only the two registers that callers' rules need are recovered. */
struct unwind_rule {
	__s32 offset;
	__s16 extra;
	__u8 kind, reg;
	struct unwind_place ra, fp, base;
	__u8 signal;	 /* the caller was interrupted, so its address is not a return address */
	__u8 injected;	 /* likewise, but this is no trampoline: a handler has faked a call to it */
	__u8 by_pointer; /* made up for code that has no rule */
	__u8 go_step;	 /* an enum go_step */
};

/*
 * A file's rows come in pages, by file offset, so that each can be made when it is first needed.
 * These are the tables' own pages, whatever the size of the processor's.
 */
#define UNWIND_PAGE_SHIFT 12
#define UNWIND_PAGE_SIZE (1U << UNWIND_PAGE_SHIFT)
/* Rules are shared by all files. Rule 0 is RULE_NONE. */
#define UNWIND_MAX_RULES 32768

/* In force up to the next row. A page's first row has offset 0. */
struct unwind_row {
	__u16 offset, rule;
};

/* Where a walk stands. */
struct unwind_cursor {
	__u64 pc;
	__u64 regs[UNWIND_REGS];
	__u64 address_mask; /* has the bits of any address of code, and none of a signature */
	__u64 thread_pointer;
	__u64 goroutine_sp, goroutine_pc; /* where it has left its own stack; 0 if there is none */
	__u64 goroutine_link;		  /* and its link register, if there is such a thing */
	__u64 go_runtime;		  /* whose goroutine that is */
	__u32 newest_nmethod;		  /* of a copy: the highest compile id that it pointed at */
	unwind_reg_set known;
	unwind_reg_set spilled; /* these hold the address of their value, which is seldom needed */
	__u8 narrow;		/* words have 32 bits */
	__u8 is_return;		/* `pc` follows a call, and is looked up less one */
	__u8 by_pointer;	/* the last step followed a frame pointer */
	__u8 at_entry;		/* `pc` is known to be a function's first instruction */
	__u8 knows_goroutine, changed_runtime;
};
