/*
 * Running a program at each entry to a system call, or each exit, on any kernel.
 *
 * Threads spend so much of their time in these two tracepoints that enough of them could hold up
 * every relay of bpf/lib/preempt.bpf.h at once. So where raw tracepoints are preemptible, the
 * program is attached through perf, which runs it with preemption off. Perf has a gap of its own:
 * it runs no program on a CPU whose bpf_prog_active is raised, as where a task was preempted in the
 * midst of a bpf() call on a map. While it is blocked so, the raw tracepoint takes over.
 *
 * Perf needs tracefs. Without that there are only the relays, which are blocked when all are held.
 */
#pragma once

#include "bpf/lib/target.bpf.h"

enum syscall_phase {
	SYSCALL_ENTER,
	SYSCALL_EXIT,
};

/* 1 + the phase that perf has handled and that the raw tracepoint has yet to see, or 0. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} syscall_marks SEC(".maps");

/* For all but the task that blocks it, that hook is blocked for whole time slices, or turns. */
struct syscall_turn {
	bool hook_blocked;
	bool caught[2];	 /* by phase: the raw tracepoint has run */
	bool saw_switch; /* perf has, or a relay */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct syscall_turn);
} syscall_turns SEC(".maps");

/* How often the threads that share a counter may have entered calls unseen. */
#define SYSCALL_GAP_COUNTERS 1024
__u32 syscall_gaps[SYSCALL_GAP_COUNTERS] SEC(".data.gaps");

static __always_inline __u32 *syscall_gaps_of(struct task_struct *current)
{
	return &syscall_gaps[(__u32)current->pid % SYSCALL_GAP_COUNTERS];
}

static __always_inline bool syscalls_use_perf(void)
{
	return preempt_config.by_perf;
}

static __always_inline bool syscalls_use_relays(void)
{
	return preempt_config.preemptible && !preempt_config.by_perf;
}

/* Without its mark, perf leaves the event to the raw tracepoint. */
static __always_inline bool syscall_claim_by_perf(enum syscall_phase phase)
{
	__u32 *mark = bpf_task_storage_get(&syscall_marks, bpf_get_current_task_btf(), NULL,
					   BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (mark)
		*mark = 1 + phase;
	return mark;
}

/* Clears the mark. */
static __always_inline bool perf_has_handled(enum syscall_phase phase)
{
	__u32 *mark = bpf_task_storage_get(&syscall_marks, bpf_get_current_task_btf(), NULL, 0);
	bool handled;

	if (!mark)
		return false;
	handled = *mark == 1 + phase;
	*mark = 0;
	return handled;
}

static __always_inline bool syscall_claim_raw(enum syscall_phase phase)
{
	struct syscall_turn *turn;

	if (!preempt_config.preemptible)
		return true;
	if (syscalls_use_perf()) {
		if (perf_has_handled(phase))
			return false;
		__sync_fetch_and_add(&preempt_counts.caught[phase], 1);
	}
	turn = array_at(&syscall_turns, 0);
	if (turn)
		turn->caught[phase] = true;
	return true;
}

static __always_inline void syscall_see_switch(void)
{
	struct syscall_turn *turn = array_at(&syscall_turns, 0);

	if (turn)
		turn->saw_switch = true;
}

SEC("?tracepoint/sched/sched_switch")
int syscall_watch_turns_by_perf(void *ctx)
{
	syscall_see_switch();
	return 1;
}

/*
 * A program whose name ends like this one's is loaded only with relays. Programs are attached in
 * their order here, so this one runs before the next.
 */
TRACEPOINT_PROG("?raw_tp/sched_switch", syscall_watch_turns_by_relay)
{
	syscall_see_switch();
	return 0;
}

/*
 * The raw tracepoint either runs for the whole of a task's turn, or not at all, except that the
 * task may first finish a run in which it was preempted. So a run of just one phase proves nothing.
 */
SEC("?raw_tp/sched_switch")
int syscall_watch_turns(void *ctx)
{
	struct syscall_turn *turn = array_at(&syscall_turns, 0);

	if (!turn)
		return 0;
	/* A switch that no relay has passed on is no loss. */
	if (syscalls_use_relays() && !turn->saw_switch)
		__sync_fetch_and_add(&preempt_counts.relayed, 1);
	if (turn->hook_blocked && !turn->saw_switch && target_wants_current() &&
	    !(turn->caught[SYSCALL_ENTER] && turn->caught[SYSCALL_EXIT])) {
		__sync_fetch_and_add(&preempt_counts.blind_turns, 1);
		__sync_fetch_and_add(syscall_gaps_of(bpf_get_current_task_btf()), 1);
	}
	*turn = (struct syscall_turn){ .hook_blocked = !turn->saw_switch };
	return 0;
}

/*
 * Defines `name` and `name_by_perf`, which run the body that follows if `wanted` holds. Its `ctx`
 * is perf's record if `by_perf`, else the raw arguments. To perf, 0 would say to hide the event
 * from its other users.
 */
#define SYSCALL_PROG(event, name, phase, wanted)                             \
	static __always_inline void name##_run(void *ctx, bool by_perf);     \
	SEC("?tracepoint/raw_syscalls/" event) int name##_by_perf(void *ctx) \
	{                                                                    \
		if ((wanted) && syscall_claim_by_perf(phase))                \
			name##_run(ctx, true);                               \
		return 1;                                                    \
	}                                                                    \
	SEC("?raw_tp/" event) int name(void *ctx)                            \
	{                                                                    \
		if (!(wanted) || !syscall_claim_raw(phase))                  \
			return 0;                                            \
		keep_task_stack(ctx);                                        \
		preempt_off();                                               \
		name##_run(ctx, false);                                      \
		preempt_on();                                                \
		return 0;                                                    \
	}                                                                    \
	static __always_inline void name##_run(void *ctx, bool by_perf)
