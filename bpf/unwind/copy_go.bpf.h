/* A thread of Go's has more stacks to copy, and neither registers nor stack lead to them. */
#pragma once

#include "bpf/unwind/copy_range.bpf.h"

__noinline int copy_begin_go(struct walk *walk)
{
	struct runtime_place *place;
	struct go_stacks *stacks;

	if (!walk)
		return 0;
	stacks = &walk->go_stacks;
	*stacks = (struct go_stacks){};
	walk->goroutine_start = 0;
	walk->copy_knows_go = runtimes_have(&walk->runtimes, RUNTIME_GO);
	if (!walk->copy_knows_go)
		return 0;
	place = &walk->runtimes.places[RUNTIME_GO];
	go_load_goroutine(&walk->cursor, place);
	go_load_stacks(&walk->cursor, place, stacks);
	walk_mix(walk, walk->cursor.goroutine_sp);
	walk_mix(walk, walk->cursor.goroutine_pc);
	if (GO_SAVES_LINK)
		walk_mix(walk, walk->cursor.goroutine_link);
	walk->goroutine_start = stacks->goroutine.high;
	*copy_range_at(walk, RANGE_GOROUTINE) =
		(struct unwind_range){ stacks->goroutine.low,
				       stacks->goroutine.high - stacks->goroutine.low, 0 };
	copy_points_to_stack(walk, walk->cursor.goroutine_sp);
	if (stacks->callback_sp)
		copy_bound(walk, RANGE_GO_SYSTEM, stacks->callback_sp, 0);
	return 0;
}

/* Once the stacks that may point into the goroutine's have been seen. */
__noinline int copy_bound_goroutine(struct walk *walk)
{
	__u64 start, size;

	if (!walk)
		return 0;
	start = walk->goroutine_start & ~7ULL;
	size = size_below(walk->go_stacks.goroutine.high, start, UNWIND_COPY_SPAN);
	for (int which = RANGE_CURRENT; which <= RANGE_INTERRUPTED; which++) {
		const struct unwind_range *range = copy_range_at(walk, which);

		if (range->start + range->size - 1 - walk->go_stacks.goroutine.low <
		    walk->go_stacks.goroutine.high - walk->go_stacks.goroutine.low)
			size = 0;
	}
	*copy_range_at(walk, RANGE_GOROUTINE) = (struct unwind_range){ size ? start : 0, size, 0 };
	return 0;
}
