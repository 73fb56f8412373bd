/* The kernel's side of go_step.h, and the stacks that a copy must take in. */
#pragma once

#include "bpf/runtime/go_step.h"
#include "bpf/runtime/runtime.bpf.h"

/* All zero in a thread that is not Go's. */
struct go_stacks {
	struct go_stack goroutine;
	/* Of the system stack: its end if Go has made it, or else where C has called Go. */
	__u64 system_top, callback_sp;
};

UNWIND_INLINE __u64 go_read(struct unwind_cursor *cursor, __u64 addr)
{
	__u64 value = 0;

	bpf_probe_read_user(&value, sizeof(value), (void *)addr);
	return value;
}

__noinline int go_load_goroutine(struct unwind_cursor *cursor, struct runtime_place *place)
{
	if (cursor && place)
		go_find_goroutine(cursor, &place->layout.go, place->bias);
	return 0;
}

__noinline int go_load_stacks(struct unwind_cursor *cursor, struct runtime_place *place,
			      struct go_stacks *stacks)
{
	__u64 m, g0;

	if (!cursor || !place || !stacks)
		return 0;
	m = go_find_m(cursor, &place->layout.go, place->bias);
	bpf_probe_read_user(&stacks->goroutine, sizeof(stacks->goroutine),
			    (void *)go_read(cursor, m + place->layout.go.curg));
	g0 = go_read(cursor, m + place->layout.go.g0);
	if (go_made_thread(cursor, &place->layout.go, place->bias, m))
		stacks->system_top = go_read(cursor, g0 + offsetof(struct go_stack, high));
	else
		stacks->callback_sp = go_read(cursor, g0 + place->layout.go.sched_sp);
	return 0;
}
