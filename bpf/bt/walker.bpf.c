/* The user stack of a running task, walked in the instant of its sample. */
#include "bpf/unwind/unwind.bpf.h"

/* User space clears it before each sample. */
__u64 taken_id;

/* Returns whether perf is to keep the sample, which it does only with the first. */
SEC("perf_event")
int walk_sample(void *ctx)
{
	if (taken_id)
		return false;
	taken_id = unwind_user_stack(ctx, false);
	return true;
}
