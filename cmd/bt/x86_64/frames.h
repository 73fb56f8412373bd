/* Between unwind.c and scan.c. */
#pragma once

#include "cmd/bt/unwind/unwind.h"
#include "cmd/bt/x86_64/operations.h"

/* Go on from the last frame by the call check. Sets `incomplete` short of the bottom. */
void scan_stack(struct kernel *kernel, bool use_orc, struct backtrace *trace);
void scan_dropped(struct kernel *kernel, struct backtrace *trace);
bool frame_is_bottom(const struct kernel *kernel, const struct ktask *task,
		     const struct kframe *frame);

/* The frame that was interrupted, with `regs` saved at `saved_at` (0 if they were not). */
struct kframe kframe_of_regs(struct kernel *kernel, const struct x86_64_regs *regs,
			     uint64_t saved_at);
