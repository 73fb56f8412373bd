/* What the programs of `syscalls` know about the task that they run in. */
#pragma once

#include "bpf/lib/stream_spill.bpf.h"
#include "bpf/lib/syscall_hook.bpf.h"
#include "bpf/syscalls/plan.h"
#include "core/arch/arch.h"

#include <asm/signal.h>

#include ARCH_BPF(syscall.bpf.h)

const volatile struct sys_config config SEC(".rodata.sys");
struct sys_state state SEC(".data.sys");

#ifdef ASSUME
/* The compiler keeps only the load of the member that is used, or its assumed value. */
static __always_inline struct sys_config assumed_config(void)
{
	const struct sys_config *loaded = (const void *)&config;
	struct sys_config assumed;

	__asm__("" : "+r"(loaded));
	assumed = *loaded;
	ASSUME(&assumed);
	return assumed;
}
#define config assumed_config()
#endif

static __always_inline const struct pt_regs *task_regs(struct task_struct *current)
{
	return (void *)bpf_task_pt_regs(current);
}

/* Another task's registers are as far into its stack as the current task's are into its own. */
static __always_inline const struct pt_regs *other_task_regs(struct task_struct *task)
{
	struct task_struct *current = current_task();
	__u64 own = address_of(task_regs(bpf_get_current_task_btf()));

	return BPF_CORE_READ(task, stack) + (own - (__u64)BPF_CORE_READ(current, stack));
}

static __always_inline bool task_is_killed(struct task_struct *task)
{
	return task->pending.signal.sig[0] & 1UL << (SIGKILL - 1);
}

/* As target_wants_current(), without a further helper call. Every call on the machine pays this. */
static __always_inline bool current_is_wanted(void)
{
	if (target_config.pid_namespace || target_config.by_cgroup || !target_config.by_pid)
		return target_wants_current();
	return target_has_pid(bpf_get_current_task_btf()->tgid) && target_enabled();
}

/* The id of the current task's stack, or 0. Only syscalls_stacks.bpf.c has the unwinder. */
#ifndef capture_stack
#define capture_stack(ctx) 0
#endif

/* The scheduler's accounts at a call's entry. */
struct cpu_mark {
	__u64 switches, runtime, updated;
	__u32 cpu;
};

enum call_state {
	CALL_NONE,
	CALL_OPEN,
	CALL_DROPPED, /* it was counted as lost, or is not wanted */
};

struct thread {
	__u32 pid, tid; /* in our namespace */
	int kernel_pid, kernel_tid;
	__u32 serial;
	__u32 gaps;    /* its counter in `syscall_gaps`, when it was last seen */
	bool untraced; /* its process is traced, but not this thread */
	bool born;     /* since tracing began */
	bool refused;  /* its program is of an ABI that is not traced */

	/* The current call. */
	__u8 state;    /* enum call_state */
	bool returned; /* it had its result at a context switch */
	__u16 flags;   /* enum sys_record_flag */
	__u32 row;
	__s32 nr;
	__u64 args[SYS_REGISTERS];
	__u64 entered;
	__u64 stashed_at; /* whoever swaps this for 0 may send the stash */
	struct cpu_mark mark;
};

/*
 * By the task's address, which an exec keeps. No task storage: before 7.0 that fails on a whole CPU
 * for as long as a task is preempted there that was using any, or freeing a dead task's.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct thread)); /* which a struct sys_history may follow */
} threads SEC(".maps");

/* See stash.bpf.h. */
#define STASH_SIZE 1024

struct stash {
	__u64 size;
	union {
		struct event event;
		char data[STASH_SIZE];
	};
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct stash);
} stashes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, bool);
} named_threads SEC(".maps");

/* A bit for each traced thread that has been born or made a call, until it ends. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, TARGET_PID_LIMIT / 64);
	__type(key, __u32);
	__type(value, __u64);
} known_threads SEC(".maps");

static __always_inline bool thread_is_known(__u32 tid)
{
	__u64 *word = array_at(&known_threads, tid / 64);

	return word && *word >> tid % 64 & 1;
}

/* Only a thread, or its parent before it runs, changes its bit: an addition serves as an OR. */
static __always_inline void thread_set_known(__u32 tid, bool known)
{
	__u64 *word = array_at(&known_threads, tid / 64), bit = 1ULL << tid % 64;

	if (!word || !!(*word & bit) == known)
		return;
	__sync_fetch_and_add(word, known ? bit : -bit);
	__sync_fetch_and_add(&state.known, known ? 1 : -1);
}

/* For a thread of a process that is in the scope. One outside our namespace has no number. */
static __always_inline bool thread_is_left_out(__u32 pid, __u32 tid)
{
	return !tid || pid == target_config.self || pid == state.throttler ||
	       (config.named_threads && !bpf_map_lookup_elem(&named_threads, &tid));
}

/* For the current task. Global, so that it is verified once. */
__noinline int thread_identify(struct thread *thread, int stays_traced)
{
	if (!thread)
		return 0;
	thread->pid = current_pid();
	thread->tid = current_tid();
	thread->untraced = !stays_traced && thread_is_left_out(thread->pid, thread->tid);
	thread->born = thread_is_known(thread->tid);
	thread->gaps = *syscall_gaps_of(bpf_get_current_task_btf());
	thread_set_known(thread->tid, !thread->untraced);
	return 0;
}

static __always_inline struct thread *thread_find(struct task_struct *task)
{
	return bpf_map_lookup_elem(&threads, &task);
}

static __always_inline void thread_forget(void)
{
	__u64 key = bpf_get_current_task();

	bpf_map_delete_elem(&threads, &key);
	if (config.stashes)
		bpf_map_delete_elem(&stashes, &key);
}

/* For the current task. Global, so that it is verified once. */
__noinline int thread_create(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 key = bpf_get_current_task();
	struct thread *thread;

	thread_forget();
	bpf_map_update_elem(&threads, &key, spill.blank, BPF_NOEXIST);
	thread = thread_find(task);
	if (!thread) {
		state.threads_full = true;
		return 0;
	}
	thread->kernel_pid = task->tgid;
	thread->kernel_tid = task->pid;
	return thread_identify(thread, false);
}

/* NULL if there is no room. */
static __always_inline struct thread *current_thread(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(task);

	/* It may be left from a task whose end was skipped. An exec gives the leader's number. */
	if (thread && (thread->kernel_tid == task->pid || thread->kernel_pid == task->pid))
		return thread;
	thread_create();
	return thread_find(task);
}

static __always_inline void record_begin(struct sys_record *head, const struct thread *thread,
					 enum sys_record_kind kind, __u16 flags)
{
	head->event.kind = kind;
	head->event.flags = flags;
	head->pid = thread->pid;
	head->tid = thread->tid;
	head->serial = thread->serial;
	head->nr = thread->nr;
}
