/* Report each process once, when its last thread exits. */
#include "bpf/exit/cause.bpf.h"
#include "bpf/exit/postmortem.bpf.h"

#include <linux/limits.h>

#define CGROUP_ROOM (EXIT_CGROUP_MAX + NAME_MAX + 1)

struct scratch {
	struct exit_event event;
	char room[3 * CGROUP_ROOM + EXIT_ARGV_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratch SEC(".maps");

/* Write a cgroup's names at `offset` in the event's data. Returns their size, or 0. */
__noinline int put_cgroup(__u64 address, __u32 offset)
{
	struct cgroup *cgroup = (struct cgroup *)address;
	struct scratch *buffer = array_at(&scratch, 0);
	/* In memory, so that the verifier sees one state for each round of the loop. */
	volatile __u16 *size;

	if (!buffer || !cgroup || offset > 2 * CGROUP_ROOM)
		return 0;
	size = &buffer->event.argv_size;
	*size = 0;
	for (int depth = 0; depth <= EXIT_CGROUP_DEPTH; depth++) {
		struct cgroup_subsys_state *parent = BPF_CORE_READ(cgroup, self.parent);
		__u64 used = *size;
		long len;

		if (used >= EXIT_CGROUP_MAX)
			break;
		if (!parent) {
			buffer->room[offset + used] = '\0';
			return used + 1;
		}
		len = bpf_probe_read_kernel_str(buffer->room + offset + used, NAME_MAX + 1,
						BPF_CORE_READ(cgroup, kn, name));
		if (len <= 0)
			break;
		*size = used + len;
		cgroup = BPF_CORE_READ(parent, cgroup);
	}
	return 0;
}

static __always_inline void put_signal(struct exit_event *event, struct task_struct *task,
				       bool last)
{
	struct task_key key = process_key(task, event->status & 0x7f);
	struct exit_signal *note = bpf_map_lookup_elem(&signals, &key);

	event->signal = note ? *note : (struct exit_signal){};
	/* For a post-mortem, a thread that has been overtaken may still need the note. */
	if (note && last && !config.per_thread && !config.postmortem)
		bpf_map_delete_elem(&signals, &key);
	/* A task that somebody else killed first can be marked too, to hurry it along. */
	if (key.signal == SIGKILL && event->signal.origin != ORIGIN_PROCESS &&
	    BPF_CORE_READ(task, signal, oom_mm))
		event->signal.origin = ORIGIN_OOM;
}

/* Returns the size of the event's data. */
static __always_inline __u64 put_details(struct scratch *buffer, struct task_struct *task,
					 bool last)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct exit_event *event = &buffer->event;
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	__u64 start = BPF_CORE_READ(mm, arg_start), size = BPF_CORE_READ(mm, arg_end) - start, used;

	put_signal(event, task, last);
	event->id = row_key().id;
	event->cgroup_size = put_cgroup((__u64)BPF_CORE_READ(set, dfl_cgrp), 0);
	event->oom_cgroup_size = event->limit_cgroup_size = 0;
	if (event->signal.origin == ORIGIN_OOM) {
		event->oom_cgroup_size = put_cgroup((__u64)memory_cgroup(set), event->cgroup_size);
		event->limit_cgroup_size = put_cgroup(event->signal.full_cgroup,
						      event->cgroup_size + event->oom_cgroup_size);
	}

	event->argv_size = 0;
	event->argv_cut = size > EXIT_ARGV_MAX;
	used = event->cgroup_size + event->oom_cgroup_size + event->limit_cgroup_size;
	if (used > sizeof(buffer->room) - EXIT_ARGV_MAX)
		return 0;
	barrier_var(size);
	if (size > EXIT_ARGV_MAX)
		size = EXIT_ARGV_MAX;
	if (!mm || bpf_probe_read_user(buffer->room + used, size, (void *)start))
		return used;
	event->argv_size = size;
	return used + size;
}

/* The pid that the process has in its own, innermost namespace. */
static __always_inline __u32 own_pid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));

	return BPF_CORE_READ(innermost, nr);
}

/* Not inlined, which leaves the stack to the unwinder. */
static __noinline int report(void *ctx, bool last)
{
	struct task_struct *task = current_task(), *leader = BPF_CORE_READ(task, group_leader);
	struct task_struct *shown = config.per_thread ? task : leader;
	struct scratch *buffer = array_at(&scratch, 0);
	__u64 size = offsetof(struct exit_event, signal);
	struct exit_event *event;

	if (!buffer)
		return 0;
	event = &buffer->event;
	event->status = exit_status(task, shown);
	if (config.failed_only && !event->status)
		return 0;
	event->start_time = BPF_CORE_READ(shown, start_time);
	event->pid = current_pid();
	event->tid = config.per_thread ? current_tid() : event->pid;
	event->ppid = task_pid(BPF_CORE_READ(leader, real_parent));
	event->ns_pid = own_pid(task);
	event->uid = bpf_get_current_uid_gid();
	BPF_CORE_READ_STR_INTO(&event->comm, shown, comm);
	if (config.details)
		size = sizeof(*event) + put_details(buffer, task, last);
	stream_emit(ctx, &event->event, size);
	return 0;
}

/* Without the kernel's word for it: is a row due, which no other thread or probe has claimed? */
static __noinline bool claim_report(void)
{
	struct task_struct *task = current_task();

	return (config.per_thread || !BPF_CORE_READ(task, signal, live.counter)) &&
	       claim(row_key());
}

/*
 * A thread that was not the last at its kprobe may find, without its memory, that all have gone
 * since. It must leave the row to the one that is the last, which still has the arguments.
 */
static __noinline void leave_row_to_last(void)
{
	claim(claim_key(current_task(), CLAIM_NOT_LAST));
}

static __noinline bool left_row_to_last(void)
{
	struct task_key key = claim_key(current_task(), CLAIM_NOT_LAST);

	return !(int)bpf_map_delete_elem(&reported, &key);
}

__noinline int look_for_handler(void)
{
	struct task_struct *task = current_task();
	__u32 status = exit_status(current_task(), current_task());

	/* Older kernels do not set the flag for a process of one thread. */
	if (!process_is_ending(task) && BPF_CORE_READ(task, signal, live.counter))
		forget_handler();
	else if (!(status & 0x7f))
		note_exit(status);
	return 0;
}

TRACEPOINT_PROG("raw_tp/sched_process_exit", exit_at_tracepoint)
{
	if (!target_wants_current())
		return 0;
	if (config.by_kprobe && left_row_to_last())
		return 0;
	if (config.details)
		look_for_handler();
	examine_death(ctx, HOOK_TRACEPOINT);
	if (config.has_group_dead)
		return ctx[1] || config.per_thread ? report(ctx, ctx[1]) : 0;
	return claim_report() ? report(ctx, !config.per_thread) : 0;
}

/*
 * Before 6.16 the tracepoint comes after the address space, with the arguments, has gone. It still
 * gives the row if the kernel skips this probe, as it does while a map is being read on this CPU.
 */
SEC("kprobe/exit_mm_release")
int exit_before_mm(struct pt_regs *ctx)
{
	if (!target_wants_current())
		return 0;
	look_for_handler();
	if (claim_report())
		report(ctx, !config.per_thread);
	else
		leave_row_to_last();
	examine_death(ctx, HOOK_KPROBE);
	return 0;
}
