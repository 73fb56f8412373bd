/*
 * From Go's system stack back to the goroutine that it works for. This is compiled for BPF and for
 * the host, and the includer defines go_read().
 */
#pragma once

#include "bpf/runtime/go.h"
#include "core/arch/arch.h"

#include ARCH_BPF(unwind.h)

/* A word of the traced program's memory, or 0 if it cannot be read. */
UNWIND_INLINE __u64 go_read(struct unwind_cursor *cursor, __u64 addr);

/* Tells the runtimes of a process apart. */
UNWIND_INLINE __u64 go_runtime_id(const struct go_layout *layout, __u64 bias)
{
	return layout->is_shared ? 1 : bias;
}

/* The g in the thread's local storage. */
UNWIND_INLINE __u64 go_stored_g(struct unwind_cursor *cursor, const struct go_layout *layout,
				__u64 bias)
{
	__u64 addr = cursor->thread_pointer + layout->tls_offset;

	if (layout->tls_slot)
		addr += go_read(cursor, layout->tls_slot + bias);
	return go_read(cursor, addr);
}

/*
 * The processor's go.h defines GO_RED_ZONE, how far below its stack pointer a function has data
 * even during a call; GO_SAVES_LINK, whether a g keeps a link register; and these.
 */

/* The thread's m, or 0. */
UNWIND_INLINE __u64 go_find_m(struct unwind_cursor *cursor, const struct go_layout *layout,
			      __u64 bias);
/* Was its system stack made by Go, as it is without cgo? */
UNWIND_INLINE bool go_made_thread(struct unwind_cursor *cursor, const struct go_layout *layout,
				  __u64 bias, __u64 m);
/* Put the goroutine's saved registers where the rule of a GO_STEP_MCALL or _GOGO looks. */
UNWIND_INLINE void go_restore_registers(struct unwind_cursor *cursor, enum go_step step);

#include ARCH_BPF(go.h)

UNWIND_INLINE void go_find_goroutine(struct unwind_cursor *cursor, const struct go_layout *layout,
				     __u64 bias)
{
	__u64 m = cursor->knows_goroutine ? 0 : go_find_m(cursor, layout, bias), g;

	if (!m)
		return;
	g = go_read(cursor, m + layout->curg);
	cursor->goroutine_sp = g ? go_read(cursor, g + layout->sched_sp) : 0;
	cursor->goroutine_pc = g ? go_read(cursor, g + layout->sched_pc) : 0;
	if (GO_SAVES_LINK)
		cursor->goroutine_link = g ? go_read(cursor, g + layout->sched_lr) : 0;
	cursor->go_runtime = go_runtime_id(layout, bias);
	cursor->knows_goroutine = true;
}

/*
 * A library of Go's brings its own runtime, with another goroutine on the same thread. False at the
 * second change: that could be back to the first runtime, whose `curg` tells only of its last call.
 */
UNWIND_INLINE bool go_enter_runtime(struct unwind_cursor *cursor, __u64 id)
{
	if (cursor->knows_goroutine && cursor->go_runtime != id) {
		if (cursor->changed_runtime)
			return false;
		cursor->changed_runtime = true;
		cursor->knows_goroutine = false;
	}
	cursor->go_runtime = id;
	return true;
}

/* Must go_find_goroutine() come first? */
UNWIND_INLINE bool go_needs_goroutine(const struct unwind_cursor *cursor,
				      const struct unwind_rule *rule)
{
	return !cursor->knows_goroutine && rule->go_step != GO_STEP_CALLBACK &&
	       rule->go_step != GO_STEP_SCHEDULER;
}

/* Make the cursor ready for a rule that has a `go_step`. */
UNWIND_INLINE enum unwind_end go_prepare_step(struct unwind_cursor *cursor,
					      const struct unwind_rule *rule)
{
	if (go_needs_goroutine(cursor, rule))
		return UNWIND_GO_SYSTEM;
	if (rule->go_step == GO_STEP_CALLBACK || rule->go_step == GO_STEP_SCHEDULER) {
		cursor->goroutine_sp = rule->go_step == GO_STEP_CALLBACK ?
					       cursor->regs[UNWIND_SP] + rule->extra :
					       0;
		cursor->goroutine_pc = 0;
		cursor->knows_goroutine = true;
		return UNWIND_GOING;
	}
	if (rule->go_step != GO_STEP_SYSTEMSTACK && !cursor->goroutine_pc)
		return UNWIND_COMPLETE;
	if (rule->go_step != GO_STEP_GOGO) {
		if (!cursor->goroutine_sp)
			return UNWIND_GO_SYSTEM;
		cursor->regs[UNWIND_SP] = cursor->goroutine_sp;
	}
	go_restore_registers(cursor, rule->go_step);
	/* Only a callback leads to the system stack again, so no walk goes round in circles. */
	cursor->goroutine_sp = cursor->goroutine_pc = 0;
	return UNWIND_GOING;
}
