/*
 * Which thread has ended its process. Each asks that of itself as it goes, while its registers and
 * memory are still there, so a process that lives pays nothing.
 */
#pragma once

#include "bpf/exit/cause.bpf.h"
#include "bpf/syscalls/history_wanted.bpf.h"

/* The note on what ends the current process, or NULL. */
static __always_inline const struct exit_signal *fatal_note(__u32 status)
{
	struct task_key key = process_key(current_task(), status & 0x7f);

	return bpf_map_lookup_elem(&signals, &key);
}

static __always_inline bool is_culprit(struct task_struct *task, __u32 status)
{
	bool all_gone = !BPF_CORE_READ(task, signal, live.counter);
	const struct exit_signal *note;

	if (!all_gone && !process_is_ending(task))
		return false;
	note = fatal_note(status);
	if (note && (status & 0x7f || note->origin == ORIGIN_FAULT))
		return note->thread == (__u32)bpf_get_current_pid_tgid();
	if (status & 0x7f)
		return task == BPF_CORE_READ(task, group_leader) || all_gone;
	return chose_to_exit(task) && (all_gone || current_is_in_exit_group());
}

__noinline int postmortem_is_due(void)
{
	struct task_struct *task = current_task();
	__u32 status =
		exit_status(task, config.per_thread ? task : BPF_CORE_READ(task, group_leader));

	if ((config.failed_only && !status) || !(config.per_thread || is_culprit(task, status)))
		return false;
	if (!config.has_group_dead && !claim(claim_key(task, CLAIM_POSTMORTEM)))
		return false;
	if (config.last_calls)
		history_request();
	return true;
}

/* The stack of the current thread's first fault, if a handler has run since; else 0. */
static __noinline __u64 stack_at_fault(void)
{
	const struct exit_signal *note = fatal_note(exit_status(current_task(), current_task()));

	return note && note->thread == (__u32)bpf_get_current_pid_tgid() ? note->stack : 0;
}

static __always_inline void examine_death(void *ctx, enum probe_hook hook)
{
	__u64 fault;

	if (!config.postmortem || !postmortem_is_due())
		return;
	fault = stack_at_fault();
	send_thread(ctx, EXIT_CULPRIT, hook, fault ?: unwind_user_stack(ctx, false), !fault);
}
