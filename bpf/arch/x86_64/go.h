/* Go's threads on x86-64. bpf/runtime/go_step.h includes this, and says what each name means. */
#pragma once

#define GO_RED_ZONE 0
#define GO_SAVES_LINK false

/* Without cgo, a thread's local storage is a field of its m, which is smaller than this. */
#define GO_M_SIZE_MAX 2048

UNWIND_INLINE __u64 go_find_m(struct unwind_cursor *cursor, const struct go_layout *layout,
			      __u64 bias)
{
	return go_read(cursor, go_stored_g(cursor, layout, bias) + layout->m);
}

UNWIND_INLINE bool go_made_thread(struct unwind_cursor *cursor, const struct go_layout *layout,
				  __u64 bias, __u64 m)
{
	return cursor->thread_pointer - m < GO_M_SIZE_MAX;
}

UNWIND_INLINE void go_restore_registers(struct unwind_cursor *cursor, enum go_step step)
{
	cursor->regs[UNWIND_BASE] = cursor->goroutine_pc;
	cursor->known |= 1 << UNWIND_BASE;
	cursor->spilled &= ~(1 << UNWIND_BASE);
}
