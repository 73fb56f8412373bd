/* What holding the current task would do to the other threads of its process. */
#pragma once

#include "bpf/syscalls/rows.bpf.h"

#define MSG_WAITALL 0x100
#define SIBLINGS_MAX 1024

/* Signals for a process are addressed to its leader, and SIGCHLD to the thread that forked. */
static __always_inline bool signals_would_go_to_siblings(struct task_struct *task)
{
	struct task_struct *parent = current_task();

	return task->signal->live.counter > 1 &&
	       (task->pid == task->tgid ||
		BPF_CORE_READ(parent, children.next) != &parent->children);
}

/* Is it asleep in a call that a signal would leave half done? Global, to be verified once. */
__noinline int task_is_in_transfer(__u64 address)
{
	struct task_struct *task = (void *)address;
	__u64 args[SYS_REGISTERS];
	struct pt_regs regs;
	__u32 flags;

	if (!(BPF_CORE_READ(task, __state) & TASK_INTERRUPTIBLE))
		return false;
	flags = other_call_flags((void *)task, &regs);
	call_arguments(args, &regs, other_call_is_compat((void *)task));
	return flags & ROW_SENDS || (flags & ROW_RECEIVES && args[3] & MSG_WAITALL) ||
	       (flags & ROW_RECEIVES_MESSAGE && args[2] & MSG_WAITALL);
}

struct sibling_search {
	struct list_head *head, *node;
	int found;
};

static long search_next_sibling(__u32 index, struct sibling_search *search)
{
	struct task_struct *sibling = next_thread(&search->node, search->head);

	if (!sibling)
		return true;
	search->found = task_is_in_transfer((__u64)sibling);
	/* The compiler knows that this is 0 or 1, but the verifier does not. */
	barrier();
	return !!search->found;
}

static __always_inline bool a_sibling_is_in_transfer(void)
{
	struct signal_struct *group = BPF_CORE_READ(current_task(), signal);
	struct sibling_search search = { .head = &group->thread_head, .node = &group->thread_head };

	bpf_loop(SIBLINGS_MAX, search_next_sibling, &search, 0);
	return search.found;
}
