/* What the programs of `exit` know about the task that they run in. */
#pragma once

#include "bpf/exit/exit.h"
#include "bpf/lib/target.bpf.h"

const volatile struct exit_config config SEC(".rodata.exit");

/* Only exit_stacks.bpf.c has the unwinder. */
#ifndef TAKES_STACKS
#define TAKES_STACKS false
#define unwind_user_stack(ctx, at_entry) 0
#endif

/* A process or a thread, for longer than its id is unique. */
struct task_key {
	__u64 start_time;
	__u32 id, signal;
};

/* What was lately reported: two threads can each think itself the last, and two probes can run. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct task_key);
	__type(value, bool);
} reported SEC(".maps");

static __always_inline struct task_key process_key(struct task_struct *task, int signal)
{
	return (struct task_key){ BPF_CORE_READ(task, group_leader, start_time),
				  BPF_CORE_READ(task, tgid), signal };
}

static __always_inline struct task_key thread_key(struct task_struct *task)
{
	return (struct task_key){ BPF_CORE_READ(task, start_time), BPF_CORE_READ(task, pid), 0 };
}

/* What a thread claims in `reported` besides rows. In a key they take the signal's place. */
enum claim {
	CLAIM_POSTMORTEM = -1,
	CLAIM_NOT_LAST = -2,
};

static __always_inline struct task_key claim_key(struct task_struct *task, enum claim what)
{
	struct task_key key = thread_key(task);

	key.signal = what;
	return key;
}

/* Of what the current task's row is about. */
static __always_inline struct task_key row_key(void)
{
	return config.per_thread ? thread_key(current_task()) : process_key(current_task(), 0);
}

static __always_inline bool claim(struct task_key key)
{
	/* Before 6.4 only the low half of the result is set. */
	return (int)bpf_map_update_elem(&reported, &key, &(bool){ true }, BPF_NOEXIST) != -EEXIST;
}

static __always_inline bool process_is_ending(struct task_struct *task)
{
	return BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT;
}

/* What wait() will give for the process, or what this one thread ended with. */
static __always_inline __u32 exit_status(struct task_struct *task, struct task_struct *shown)
{
	if (process_is_ending(task))
		return BPF_CORE_READ(task, signal, group_exit_code);
	return BPF_CORE_READ(shown, exit_code);
}
