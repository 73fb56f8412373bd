/* Go's threads on arm64. bpf/runtime/go_step.h includes this, and says what each name means. */
#pragma once

#include "core/arch/arm64/go.h"

/* The caller's frame pointer is there. */
#define GO_RED_ZONE 8
#define GO_SAVES_LINK true

/* 0 if `g` is no g. */
UNWIND_INLINE __u64 go_m_of(struct unwind_cursor *cursor, const struct go_layout *layout, __u64 g)
{
	__u64 m = go_read(cursor, g + layout->m);

	return go_read(cursor, go_read(cursor, m + layout->g0) + layout->m) == m ? m : 0;
}

/*
 * Only with cgo is g stored, and only then can code run that has another use for its register. No
 * step changes the cursor's copy of that, and any g of the thread leads to the same m.
 */
UNWIND_INLINE __u64 go_find_m(struct unwind_cursor *cursor, const struct go_layout *layout,
			      __u64 bias)
{
	return go_m_of(cursor, layout, go_stored_g(cursor, layout, bias)) ?:
		       go_m_of(cursor, layout, cursor->regs[GO_G]);
}

UNWIND_INLINE bool go_made_thread(struct unwind_cursor *cursor, const struct go_layout *layout,
				  __u64 bias, __u64 m)
{
	return go_m_of(cursor, layout, go_stored_g(cursor, layout, bias)) != m;
}

UNWIND_INLINE void go_restore_registers(struct unwind_cursor *cursor, enum go_step step)
{
	unwind_reg_set restored = 1 << GO_SAVED_PC;

	cursor->regs[GO_SAVED_PC] = cursor->goroutine_pc;
	if (step == GO_STEP_MCALL) {
		cursor->regs[UNWIND_LR] = cursor->goroutine_link;
		restored |= 1 << UNWIND_LR;
	}
	cursor->known |= restored;
	cursor->spilled &= ~restored;
}
