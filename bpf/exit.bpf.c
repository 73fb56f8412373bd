/* Report each process once, when its last thread exits, and remember who sent fatal signals. */
#include "bpf/exit.h"
#include "bpf/stream.bpf.h"
#include "bpf/target.bpf.h"

#include <asm/signal.h>
#include <linux/limits.h>

#define SEND_SIG_NOINFO 0
#define SEND_SIG_PRIV 1
#define SI_USER 0
#define SI_QUEUE (-1)
#define SI_TKILL (-6)
#define TRACE_SIGNAL_DELIVERED 0
#define TRACE_SIGNAL_LOSE_INFO 4

/* clang-format off */
#define BIT(signal) (1ULL << ((signal) - 1))
/* clang-format on */
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) | BIT(SIGSYS))
#define NEVER_FATAL                                                                                \
	(BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH) | BIT(SIGSTOP) | BIT(SIGTSTP) | \
	 BIT(SIGTTIN) | BIT(SIGTTOU))

struct CORE_TYPE kernfs_node {
	const char *name;
};

struct CORE_TYPE cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct CORE_TYPE cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct CORE_TYPE css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

enum cgroup_subsys_id {
	memory_cgrp_id
};

struct CORE_TYPE task_struct___exit {
	struct signal_struct *signal;
	struct css_set *cgroups;
	int exit_code;
	struct spinlock {
		int word;
	} alloc_lock;
};

/* Its head is the user-space ABI. */
struct siginfo_head {
	int signo, error, code;
	__u64 address;
};

const volatile bool failed_only, per_thread, details;
/* Does sched_process_exit say that the thread is the last? Since 6.16. */
const volatile bool has_group_dead;

/* A process, for longer than its pid is unique. */
struct process_key {
	__u64 start_time;
	__u32 tgid, signal;
};

/* The latest sending of each signal to each process. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, struct process_key);
	__type(value, struct exit_signal);
} signals SEC(".maps");

/* Those lately reported: two threads can each take itself for the last, and two probes can run. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct process_key);
	__type(value, bool);
} reported SEC(".maps");

struct scratch {
	struct exit_event event;
	char room[2 * (EXIT_CGROUP_MAX + NAME_MAX + 1) + EXIT_ARGV_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratch SEC(".maps");

static __always_inline struct task_struct___exit *more(struct task_struct *task)
{
	return (void *)task;
}

static __always_inline struct process_key process_key(struct task_struct *task, int signal)
{
	return (struct process_key){ BPF_CORE_READ(task, group_leader, start_time),
				     BPF_CORE_READ(task, tgid), signal };
}

/*
 * The OOM killer marks its victim just after it sends the signal, so a quick victim can get to
 * its exit first. But it sends with the victim's task lock held, which tells it apart as well.
 */
static __always_inline bool task_is_locked(struct task_struct *task)
{
	__u8 locked = 0;

	bpf_core_read(&locked, sizeof(locked), &more(task)->alloc_lock);
	return locked;
}

static __always_inline enum exit_origin signal_origin(int signal, struct siginfo_head *info,
						      struct task_struct *task,
						      struct exit_signal *note)
{
	struct siginfo_head head = {};

	if ((__u64)info == SEND_SIG_NOINFO)
		return ORIGIN_PROCESS;
	if ((__u64)info == SEND_SIG_PRIV)
		return signal == SIGKILL && task_is_locked(task) ? ORIGIN_OOM : ORIGIN_KERNEL;

	bpf_probe_read_kernel(&head, sizeof(head), info);
	note->code = head.code;
	note->address = head.address;
	if (head.code == SI_USER || head.code == SI_QUEUE || head.code == SI_TKILL)
		return ORIGIN_PROCESS;
	if (head.code > 0 && BIT(signal) & FAULTS && task == current_task())
		return ORIGIN_FAULT;
	return ORIGIN_KERNEL;
}

/* Runs under the receiver's signal lock, so before the receiver can act on the signal. */
TRACEPOINT_PROG("raw_tp/signal_generate", note_signal, int signal, struct siginfo_head *info,
		struct task_struct *task, int group, int result)
{
	struct exit_signal note = {};
	struct process_key key;

	if (signal < 1 || BIT(signal) & NEVER_FATAL ||
	    (result != TRACE_SIGNAL_DELIVERED && result != TRACE_SIGNAL_LOSE_INFO))
		return 0;
	if (target_config.by_pid && !target_has_pid(task_pid(task)))
		return 0;

	note.origin = signal_origin(signal, info, task, &note);
	note.uid = bpf_get_current_uid_gid();
	if (note.origin == ORIGIN_FAULT) {
		note.pid = current_tid();
		bpf_get_current_comm(note.comm, sizeof(note.comm));
	} else if (note.origin == ORIGIN_PROCESS) {
		struct task_struct *sender = current_task();

		note.pid = current_pid();
		BPF_CORE_READ_STR_INTO(&note.comm, sender, group_leader, comm);
	}
	key = process_key(task, signal);
	bpf_map_update_elem(&signals, &key, &note, BPF_ANY);
	return 0;
}

/* Write a cgroup's names at `offset` in the event's data. Returns their size, or 0. */
__noinline int put_cgroup(__u64 address, __u32 offset)
{
	struct cgroup *cgroup = (struct cgroup *)address;
	struct scratch *buffer = array_at(&scratch, 0);
	/* In memory, so that the verifier sees one state for each round of the loop. */
	volatile __u16 *size;

	if (!buffer || !cgroup || offset > EXIT_CGROUP_MAX + NAME_MAX + 1)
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

static __always_inline struct cgroup *memory_cgroup(struct css_set *set)
{
	struct cgroup_subsys_state **all = &set->subsys[0], *memory = NULL;

	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		return NULL;
	bpf_probe_read_kernel(&memory, sizeof(memory),
			      all + bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
	return BPF_CORE_READ(memory, cgroup);
}

static __always_inline void put_signal(struct exit_event *event, struct task_struct *task,
				       bool last)
{
	struct process_key key = process_key(task, event->status & 0x7f);
	struct task_struct___exit *exiting = more(task);
	struct exit_signal *note = key.signal ? bpf_map_lookup_elem(&signals, &key) : NULL;

	event->signal = note ? *note : (struct exit_signal){};
	if (note && last && !per_thread)
		bpf_map_delete_elem(&signals, &key);
	/* A task that somebody else killed first can be marked too, to hurry it along. */
	if (key.signal == SIGKILL && event->signal.origin != ORIGIN_PROCESS &&
	    BPF_CORE_READ(exiting, signal, oom_mm))
		event->signal.origin = ORIGIN_OOM;
}

/* Returns the size of the event's data. */
static __always_inline __u64 put_details(struct scratch *buffer, struct task_struct *task,
					 bool last)
{
	struct task_struct___exit *exiting = more(task);
	struct css_set *set = BPF_CORE_READ(exiting, cgroups);
	struct exit_event *event = &buffer->event;
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	__u64 start = BPF_CORE_READ(mm, arg_start), size = BPF_CORE_READ(mm, arg_end) - start, used;

	put_signal(event, task, last);
	event->cgroup_size = put_cgroup((__u64)BPF_CORE_READ(set, dfl_cgrp), 0);
	event->oom_cgroup_size = 0;
	if (event->signal.origin == ORIGIN_OOM)
		event->oom_cgroup_size = put_cgroup((__u64)memory_cgroup(set), event->cgroup_size);

	event->argv_size = 0;
	event->argv_cut = size > EXIT_ARGV_MAX;
	used = event->cgroup_size + event->oom_cgroup_size;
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

/* What wait() will give for the process, or what this one thread ended with. */
static __always_inline __u32 exit_status(struct task_struct *task, struct task_struct *shown)
{
	struct task_struct___exit *exiting = more(task), *reporting = more(shown);
	struct signal_struct *group = BPF_CORE_READ(exiting, signal);

	if (BPF_CORE_READ(group, flags) & SIGNAL_GROUP_EXIT)
		return BPF_CORE_READ(group, group_exit_code);
	return BPF_CORE_READ(reporting, exit_code);
}

/* The pid that the process has in its own, innermost namespace. */
static __always_inline __u32 own_pid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));

	return BPF_CORE_READ(innermost, nr);
}

static __always_inline int report(void *ctx, bool last)
{
	struct task_struct *task = current_task(), *leader = BPF_CORE_READ(task, group_leader);
	struct task_struct *shown = per_thread ? task : leader;
	struct scratch *buffer = array_at(&scratch, 0);
	__u64 size = offsetof(struct exit_event, signal);
	struct exit_event *event;

	if (!buffer)
		return 0;
	event = &buffer->event;
	event->status = exit_status(task, shown);
	if (failed_only && !event->status)
		return 0;
	event->start_time = BPF_CORE_READ(shown, start_time);
	event->pid = current_pid();
	event->tid = per_thread ? current_tid() : event->pid;
	event->ppid = task_pid(BPF_CORE_READ(leader, real_parent));
	event->ns_pid = own_pid(task);
	event->uid = bpf_get_current_uid_gid();
	BPF_CORE_READ_STR_INTO(&event->comm, shown, comm);
	if (details)
		size = sizeof(*event) + put_details(buffer, task, last);
	stream_emit(ctx, &event->event, size);
	return 0;
}

/* Without the kernel's word for it: is a row due, which no other thread or probe has claimed? */
static __always_inline bool claim_report(void)
{
	struct task_struct *task = current_task();
	struct task_struct___exit *exiting = more(task);
	struct process_key key;

	if (!per_thread && BPF_CORE_READ(exiting, signal, live.counter))
		return false;
	key = per_thread ? (struct process_key){ BPF_CORE_READ(task, start_time),
						 BPF_CORE_READ(task, pid), 0 } :
			   process_key(task, 0);
	/* Before 6.4 only the low half of the result is set. */
	return (int)bpf_map_update_elem(&reported, &key, &(bool){ true }, BPF_NOEXIST) != -EEXIST;
}

TRACEPOINT_PROG("raw_tp/sched_process_exit", exit_at_tracepoint)
{
	if (!target_wants_current())
		return 0;
	if (has_group_dead)
		return ctx[1] || per_thread ? report(ctx, ctx[1]) : 0;
	return claim_report() ? report(ctx, !per_thread) : 0;
}

/*
 * Before 6.16 the tracepoint comes after the address space, with the arguments, has gone. It still
 * gives the row if the kernel skips this probe, as it does while a map is being read on this CPU.
 */
SEC("kprobe/exit_mm_release")
int exit_before_mm(struct pt_regs *ctx)
{
	return target_wants_current() && claim_report() ? report(ctx, !per_thread) : 0;
}
