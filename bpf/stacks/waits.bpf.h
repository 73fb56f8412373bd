/*
 * Weighing stacks by time. Each thread of the scope is in some state, and on leaving it, it is
 * charged for the time: a wait to the stack with which it left the CPU, and running to its next
 * sample. An iterator finds the threads that were waiting already, and takes what is due of the
 * waits in progress.
 *
 * The scheduler's tracepoints fire with interrupts off, so their programs need no relays. A
 * thread's switches and wake-ups exclude each other through its run queue's lock. The iterator
 * holds no such lock, so time belongs to whoever moves `since` past it.
 */
#pragma once

#include "bpf/lib/cgroup.bpf.h"
#include "bpf/lib/task_iterator.bpf.h"
#include "bpf/stacks/take.bpf.h"
#include "bpf/stacks/waits.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_PARKED 0x40
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define TASK_FROZEN 0x8000

#define MOVE_TIMES 1024

const volatile struct waits_config waits_config SEC(".rodata.waits");
volatile struct waits_window waits_window SEC(".data.window");
/* How often a thread found no room in the table. */
__u64 waits_unfit SEC(".data.unfit");
/* How often a task has entered or left the scope's cgroup. */
__u64 waits_moves SEC(".data.moves");

struct thread {
	__u64 began; /* its state */
	__u64 since; /* the time up to this has been charged */
	__u64 stack, waker;
	__u64 unsampled; /* the time that it has run since its last sample */
	__u64 state;
};

/* By the address of the task, which outlasts a change of its id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct thread);
} waits_threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct wait_record);
} waits_record SEC(".maps");

/* When a process last changed cgroups. Several share a place, which can only make that later. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MOVE_TIMES);
	__type(key, __u32);
	__type(value, __u64);
} waits_moved SEC(".maps");

static __always_inline bool waits_want(enum stack_state state)
{
	return waits_config.states >> state & 1;
}

static __always_inline bool waits_are_sampled(void)
{
	return waits_want(STATE_RUNNING);
}

static __always_inline bool waits_have_task(struct task_struct *task)
{
	__u32 pid = task_pid(task);

	if (!pid || (target_config.by_pid && !target_has_pid(pid)))
		return false;
	return !target_config.by_cgroup ||
	       cgroup_is_within(BPF_CORE_READ(task, cgroups, dfl_cgrp), waits_config.cgroup);
}

/* Of a task that is off its CPU, and has these of the kernel's bits. */
static __always_inline enum stack_state state_of(struct task_struct *task, __u32 bits)
{
	if (!bits || bits == TASK_WAKING)
		return STATE_RUNNABLE;
	if (bits & (TASK_STOPPED_OR_TRACED | TASK_FROZEN))
		return STATE_STOPPED;
	if (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
		return STATE_IO;
	return bits & (TASK_INTERRUPTIBLE | TASK_NOLOAD | TASK_PARKED) ? STATE_SLEEPING :
									 STATE_BLOCKED;
}

static __always_inline struct thread *thread_find(struct task_struct *task)
{
	return bpf_map_lookup_elem(&waits_threads, &task);
}

static __noinline int thread_add(struct task_struct *task, enum stack_state state, __u64 stack,
				 __u64 since, __u64 flags)
{
	struct thread thread = { since, since, stack, .state = state };
	/* Before 6.4, the upper half of what this returns is not to be trusted. */
	int err = bpf_map_update_elem(&waits_threads, &task, &thread, flags);

	if (err && err != -EEXIST)
		__sync_fetch_and_add(&waits_unfit, 1);
	return err;
}

/* The iterator could settle neither for the idle task nor for one outside our PID namespace. */
static __always_inline struct thread *thread_add_current(void)
{
	if (!current_pid() ||
	    thread_add(current_task(), STATE_RUNNING, 0, bpf_ktime_get_ns(), BPF_NOEXIST))
		return NULL;
	return thread_find(current_task());
}

static __always_inline __u64 window_part(__u64 from, __u64 to)
{
	__u64 start = waits_window.start, end = waits_window.end;

	from = from > start ? from : start;
	to = to < end ? to : end;
	return to > from ? to - from : 0;
}

static __always_inline __u64 thread_take_time(struct thread *thread, __u64 now)
{
	return window_part(__sync_lock_test_and_set(&thread->since, now), now);
}

static __always_inline __u64 thread_take_unsampled(struct thread *thread)
{
	return __sync_lock_test_and_set(&thread->unsampled, 0);
}

static __always_inline bool wait_counts(const struct thread *thread, __u64 state, __u64 now)
{
	__u64 end = waits_window.end;

	return waits_want(state) && (now < end ? now : end) >= thread->began + waits_config.min;
}

static __always_inline void thread_stop_running(struct thread *thread, __u64 now)
{
	__u64 time = thread_take_time(thread, now);

	if (waits_are_sampled())
		__sync_fetch_and_add(&thread->unsampled, time);
}

static __always_inline void thread_stop_waiting(void *ctx, struct thread *thread, __u64 waker,
						enum stack_state next, __u64 now)
{
	__u64 time = thread_take_time(thread, now);

	if (time && wait_counts(thread, thread->state, now))
		stack_charge(ctx, thread->stack, waker, thread->state, time);
	thread->began = now;
	thread->state = next;
}

/*
 * The current thread may have got its CPU unseen, as some kernels withhold probes from some tasks.
 * Its wait must not pass for running, so it ends where the scheduler says that this turn began.
 */
static __always_inline void thread_ensure_running(void *ctx, struct thread *thread)
{
	struct task_struct *task;
	__u64 began;

	if (thread->state == STATE_RUNNING)
		return;
	task = current_task();
	began = bpf_ktime_get_ns() - BPF_CORE_READ(task, se.sum_exec_runtime) +
		BPF_CORE_READ(task, se.prev_sum_exec_runtime);
	thread_stop_waiting(ctx, thread, 0, STATE_RUNNING,
			    began > thread->since ? began : thread->since);
}

static __always_inline __u64 hold_no_frames(void *ctx, struct task_struct *task,
					    enum probe_hook hook)
{
	int number = stack_slot_claim(false);
	struct stack_slot *slot = stack_slot_at(number);

	if (!slot)
		return 0;
	take_head(&slot->stack, task, hook, STACK_HELD);
	return take_hold(ctx, slot, number);
}

static __always_inline void thread_remove(void *ctx, struct thread *thread,
					  struct task_struct *task)
{
	__u64 unsampled = waits_are_sampled() ? thread_take_unsampled(thread) : 0;

	if (unsampled)
		stack_charge(ctx, hold_no_frames(ctx, task, HOOK_UNSAMPLED), 0, STATE_RUNNING,
			     unsampled);
	bpf_map_delete_elem(&waits_threads, &task);
}

static __always_inline int waits_switch_out(void *ctx, enum stack_state state, bool stays)
{
	struct thread *thread = thread_find(current_task());
	__u64 now;

	if (!thread && stays)
		thread = thread_add_current();
	if (!thread)
		return 0;
	thread_ensure_running(ctx, thread);
	now = bpf_ktime_get_ns();
	thread_stop_running(thread, now);
	if (!stays) {
		thread_remove(ctx, thread, current_task());
		return 0;
	}
	/* Whatever it waits for, it will then wait for a CPU. */
	thread->stack = waits_want(state) || waits_want(STATE_RUNNABLE) ?
				hold_stack(ctx, HOOK_TRACEPOINT) :
				0;
	thread->began = now;
	fence(&thread->state);
	thread->state = state;
	return 0;
}

/* A pending signal or a quick wake-up leaves a task runnable, whatever `prev_state` says. */
SEC("?raw_tp/sched_switch")
int BPF_PROG(waits_switch, bool preempted, struct task_struct *prev, struct task_struct *next,
	     __u32 prev_state)
{
	struct thread *thread = thread_find(next);
	enum stack_state state = STATE_RUNNABLE;
	bool stays = target_has_current();

	if (thread && thread->state != STATE_RUNNING)
		thread_stop_waiting(ctx, thread, 0, STATE_RUNNING, bpf_ktime_get_ns());
	if (stays && !preempted && BPF_CORE_READ(prev, __state)) {
		state = state_of(prev, prev_state);
		stays = prev_state != TASK_DEAD;
	}
	return waits_switch_out(ctx, state, stays);
}

SEC("?raw_tp/sched_wakeup")
int BPF_PROG(waits_wakeup, struct task_struct *task)
{
	struct thread *thread = thread_find(task);

	if (!thread)
		return 0;
	if (thread->state > STATE_RUNNABLE)
		thread_stop_waiting(ctx, thread, thread->waker, STATE_RUNNABLE, bpf_ktime_get_ns());
	thread->waker = 0;
	return 0;
}

SEC("?raw_tp/sched_wakeup_new")
int BPF_PROG(waits_birth, struct task_struct *task)
{
	if (waits_have_task(task))
		thread_add(task, STATE_RUNNABLE, hold_no_frames(ctx, task, HOOK_UNBORN),
			   bpf_ktime_get_ns(), BPF_ANY);
	else
		bpf_map_delete_elem(&waits_threads, &task);
	return 0;
}

/* A launched program is running when it enters the scope. */
TRACEPOINT_PROG("?raw_tp/sched_process_exec", waits_exec)
{
	if (target_has_current())
		thread_add_current();
	return 0;
}

static __always_inline __u64 *move_time_of(struct task_struct *task)
{
	return array_at(&waits_moved, (__u32)BPF_CORE_READ(task, tgid) % MOVE_TIMES);
}

/* When it entered or left the scope, if that was by a move. */
static __always_inline __u64 moved_at(struct task_struct *task, __u64 otherwise)
{
	__u64 *moved = move_time_of(task);

	return moved && *moved && !task->exit_state ? *moved : otherwise;
}

/* One that is moved in its sleep passes no other probe, so user space runs the iterator. */
TRACEPOINT_PROG("?raw_tp/cgroup_attach_task", waits_move, struct cgroup *to, const char *path,
		struct task_struct *task)
{
	__u64 *moved = move_time_of(task);

	if (moved)
		*moved = bpf_ktime_get_ns();
	/* A main thread that has exited stands for the others. */
	if (thread_find(task) || waits_have_task(task) || BPF_CORE_READ(task, exit_state))
		__sync_fetch_and_add(&waits_moves, 1);
	return 0;
}

__noinline int waits_context_at(__u64 addr)
{
	for (__u32 i = 0; i < WAITS_CONTEXTS_MAX && i < waits_config.context_count; i++)
		if (addr - waits_config.contexts[i].start < waits_config.contexts[i].size)
			return waits_config.contexts[i].context;
	return CONTEXT_TASK;
}

/* What an interrupt has interrupted is no cause of anything, so the stack ends at its entry. */
static long waits_find_context(__u32 at, struct stack_slot **context)
{
	struct stack_slot *slot = *context;
	int found;

	if (at >= STACK_DEPTH_MAX)
		return 1;
	found = waits_context_at(slot->frames[at]);
	if (found)
		slot->stack.context = found;
	if (found < CONTEXT_INTERRUPT)
		return 0;
	slot->stack.kernel_depth = at + 1;
	return 1;
}

/* This runs in the waker, as sched_wakeup need not, and can come before the thread has left. */
SEC("?raw_tp/sched_waking")
int BPF_PROG(waits_waking, struct task_struct *task)
{
	struct thread *thread = thread_find(task);
	int number = thread ? stack_slot_claim(false) : -1;
	struct stack_slot *slot = stack_slot_at(number), *context = slot;

	if (!thread || !slot)
		return 0;
	slot->stack =
		(struct stack_event){ .event.kind = HOOK_TRACEPOINT, .event.flags = STACK_HELD };
	take_kernel_half(ctx, slot);
	bpf_loop(slot->stack.kernel_depth, waits_find_context, &context, 0);
	if (!config.kernel)
		slot->stack.kernel_depth = 0;
	if (slot->stack.context < CONTEXT_INTERRUPT) {
		take_name(&slot->stack, current_task(), false);
		if (config.user)
			slot->stack.user = unwind_user_stack(ctx, false);
	}
	thread->waker = take_hold(ctx, slot, number);
	return 0;
}

/* A sample weighs all that its thread has run since the one before, so the sum is exact. */
static __always_inline bool waits_sample(void *ctx)
{
	struct thread *thread = thread_find(current_task()) ?: thread_add_current();
	__u64 time;

	if (!thread)
		return false;
	thread_ensure_running(ctx, thread);
	time = thread_take_time(thread, bpf_ktime_get_ns()) + thread_take_unsampled(thread);
	if (time)
		stack_charge(ctx, hold_stack(ctx, HOOK_TIMER), 0, STATE_RUNNING, time);
	return time;
}

/* User space walks the user stack. If the thread runs meanwhile, this wait ends uncharged. */
static __always_inline void waits_find_thread(struct wait_record *record, struct task_struct *task)
{
	enum stack_state state = task->on_cpu ? STATE_RUNNING : state_of(task, task->__state);
	__u64 now = bpf_ktime_get_ns();

	record->is_new = state != STATE_RUNNING;
	record->event.id = stack_mix(address_of(task), now);
	if (record->is_new && config.kernel)
		take_depth(&record->event, bpf_get_task_stack((void *)task, record->event.frames,
							      STACK_DEPTH_MAX * sizeof(__u64), 0));
	if (task->mm && !(task->flags & PF_KTHREAD))
		bpf_probe_read_kernel(&record->user_regs, sizeof(record->user_regs),
				      (void *)bpf_task_pt_regs((void *)task));
	record->thread_pointer = task_thread_pointer(task);
	if (!task->exit_state)
		thread_add(task, state, record->event.id, moved_at(task, now), BPF_NOEXIST);
}

static __always_inline void waits_settle_thread(struct wait_record *record, struct thread *thread,
						struct task_struct *task, bool stays)
{
	__u64 since = *(volatile __u64 *)&thread->since, now = bpf_ktime_get_ns();

	fence(&thread->since);
	if (!stays)
		now = moved_at(task, now);
	/* It may have been given a CPU just as it was found waiting. */
	record->state = task->on_cpu ? STATE_RUNNING : thread->state;
	fence(&thread->state);
	record->stack = thread->stack;
	if (stays && !waits_window.settling)
		return;
	if ((record->state == STATE_RUNNING ? waits_are_sampled() :
					      wait_counts(thread, record->state, now)) &&
	    __sync_val_compare_and_swap(&thread->since, since, now) == since)
		*(record->state == STATE_RUNNING ? &record->unsampled : &record->waited) =
			window_part(since, now);
	record->unsampled += thread_take_unsampled(thread);
	if (!stays)
		bpf_map_delete_elem(&waits_threads, &task);
}

SEC("?iter/task")
int waits_visit(struct bpf_iter__task *context)
{
	struct wait_record *record = array_at(&waits_record, 0);
	struct task_struct *task = context->task;
	struct thread *thread;
	bool stays;

	if (!task || !record)
		return 0;
	thread = thread_find(task);
	stays = !task->exit_state && waits_have_task(task);
	if (!thread && !stays)
		return 0;
	__builtin_memset(record, 0, offsetof(struct wait_record, event));
	record->pid = task_pid(task);
	record->tid = task_tid(task);
	take_head(&record->event, task, HOOK_ASLEEP, STACK_HELD);
	if (!thread) {
		waits_find_thread(record, task);
		thread = thread_find(task);
	}
	if (thread)
		waits_settle_thread(record, thread, task, stays);
	bpf_seq_write(context->meta->seq, record, sizeof(*record));
	return 0;
}
