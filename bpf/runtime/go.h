/* Where Go's runtime keeps what a walk needs. */
#pragma once

#include <linux/types.h>

struct go_layout {
	/* From the thread pointer to the current g. A library adds the word at `tls_slot`. */
	__u64 tls_slot;
	__s64 tls_offset;
	__u32 m, sched_sp, sched_pc, sched_lr; /* in a g */
	__u32 g0, curg;			       /* in an m */
	__u32 is_shared; /* the loader gives a program and its plugins one runtime */
};

/* A g begins with this. Generated code and cgo's C rely on that, so it is in no layout. */
struct go_stack {
	__u64 low, high;
};

/* What a rule has to do with the thread's goroutine, besides the step itself. */
enum go_step {
	GO_STEP_NONE,
	/* The rule goes by the stack pointer that the goroutine has left. */
	GO_STEP_SYSTEMSTACK,
	/* So does this, and finds its pc in a register. The stack ends if there is none. */
	GO_STEP_MCALL,
	GO_STEP_GOGO,	   /* the same, but the stack pointer is the goroutine's already */
	GO_STEP_CALLBACK,  /* back to C, for which the goroutine had left its stack `extra` above */
	GO_STEP_SCHEDULER, /* the goroutine that has called is gone; `curg` is the next to run */
};
