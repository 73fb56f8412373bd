/*
 * Where each signal came from. One that a process sends to itself takes over the origin of the
 * signal that it caught, so the note on the fatal signal always holds the first cause.
 */
#pragma once

#include "bpf/exit/cgroup.bpf.h"
#include "bpf/exit/thread.bpf.h"
#include "core/arch/arch.h"

#include <asm/signal.h>

#include ARCH_BPF(task.bpf.h)

#define SI_USER 0
#define SI_QUEUE (-1)
#define SI_TKILL (-6)
#define TRACE_SIGNAL_LOSE_INFO 4
#define PF_SIGNALED 0x400

/* clang-format off */
#define BIT(signal) (1ULL << ((signal) - 1))
/* clang-format on */
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) | BIT(SIGSYS))
#define NEVER_FATAL                                                                                \
	(BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH) | BIT(SIGSTOP) | BIT(SIGTSTP) | \
	 BIT(SIGTTIN) | BIT(SIGTTOU))

#define DIGEST_WORDS 32
#define ENDING_THREADS_MAX 32
/* Shells, Java and many servers add the signal that made them exit to this. */
#define SIGNAL_CODE_BASE 128

/* Before commit 2f064a59a11f, 5.14. */
struct CORE_TYPE task_struct___old_state {
	long state;
};

/* The heads of these two are the user-space ABI. */
struct siginfo_head {
	int signo, error, code;
	__u64 address;
};

struct sigaction_head {
	__u64 handler, flags;
};

/* A run of a signal handler. Nothing marks its end, so handler_runs() looks at the stack. */
struct handler {
	struct exit_signal cause;
	struct task_struct *thread;
	__u64 regs;
	__u64 sp;		     /* of the code that was interrupted */
	__u64 stack_low, stack_size; /* of the alternate stack, if it moved to that */
	__u32 exec_id;
	int tid, digest;
	bool survived; /* the process has got over an earlier fault */
};

/* The latest sending of each signal to each process. Under 0, what made it call exit(). */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, struct task_key);
	__type(value, struct exit_signal);
} signals SEC(".maps");

/* Each thread's outermost handler, and under ANY_FAULT each process's oldest for a fault. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct task_key);
	__type(value, struct handler);
} handlers SEC(".maps");

#define ANY_FAULT 1

static __always_inline __u32 exec_id(struct task_struct *task)
{
	return BPF_CORE_READ(task, self_exec_id);
}

/* Of the innermost frames at `sp`, and the word below, which a call would change. 0 if unknown. */
__noinline int stack_digest(__u64 sp, __u64 below)
{
	__u64 words[DIGEST_WORDS / 2], digest = below * 0x9e3779b97f4a7c15;

	for (int half = 0; half < 2; half++) {
		if (bpf_probe_read_user(words, sizeof(words), (void *)sp + half * sizeof(words)))
			return 0;
		for (int i = 0; i < DIGEST_WORDS / 2; i++)
			digest = (digest ^ digest >> 32 ^ words[i]) * 0x9e3779b97f4a7c15;
	}
	return digest >> 33 | 1;
}

/*
 * After a return or a longjmp the thread is off the alternate stack. On its own it is either above
 * the signal's frame again, or has written over the interrupted frames on its way back down.
 * The handler must be of the current process.
 */
static __always_inline bool handler_runs(const struct handler *handler)
{
	struct task_struct *thread;
	__u64 sp;

	if (!handler)
		return false;
	thread = handler->thread;
	if (BPF_CORE_READ(thread, pid) != handler->tid ||
	    exec_id(current_task()) != handler->exec_id)
		return false;
	sp = user_sp(handler->regs);
	if (handler->stack_size)
		return sp - handler->stack_low < handler->stack_size;
	return sp + SIGNAL_FRAME_MIN <= handler->sp &&
	       (!handler->digest ||
		handler->digest ==
			stack_digest(handler->sp,
				     word_below_in_handler(handler->regs, handler->sp, true)));
}

static __always_inline bool task_sleeps(struct task_struct *task)
{
	struct task_struct___old_state *old = (void *)task;

	if (bpf_core_field_exists(task->__state))
		return BPF_CORE_READ(task, __state) & TASK_INTERRUPTIBLE;
	return BPF_CORE_READ(old, state) & TASK_INTERRUPTIBLE;
}

/*
 * The last sending of `signal` to the current program, if it came from outside. A request to end is
 * often acted on after the handler, or with none: by sigwait().
 */
static __always_inline const struct exit_signal *request_to_end(int signal)
{
	struct task_key key = process_key(current_task(), signal);
	const struct exit_signal *last = bpf_map_lookup_elem(&signals, &key);

	if (!last || last->origin == ORIGIN_FAULT || last->from_itself ||
	    last->exec_id != exec_id(current_task()))
		return NULL;
	return last;
}

/* What has made the current process send itself `signal`. */
static __always_inline const struct exit_signal *reason_to_send(int signal)
{
	const struct exit_signal *request;
	struct task_key key = thread_key(current_task());
	const struct handler *own = bpf_map_lookup_elem(&handlers, &key), *other;

	if (!handler_runs(own))
		own = NULL;
	if (own && own->cause.origin == ORIGIN_FAULT)
		return &own->cause;
	/* Where faults are routine, a thread that is busy with one is there by chance. */
	key = process_key(current_task(), ANY_FAULT);
	other = bpf_map_lookup_elem(&handlers, &key);
	if (other && handler_runs(other) && (!other->survived || task_sleeps(other->thread)))
		return &other->cause;
	request = request_to_end(signal);
	if (request)
		return request;
	return own && !own->cause.from_itself ? &own->cause : NULL;
}

/* A fault in the handler of another, or the kernel's own SIGSEGV when that could not be started. */
static __always_inline const struct exit_signal *earlier_fault(const struct exit_signal *fault)
{
	struct task_key key = thread_key(current_task());
	const struct handler *own = bpf_map_lookup_elem(&handlers, &key);

	if (!own || own->cause.origin != ORIGIN_FAULT)
		return NULL;
	if (fault->code == SI_KERNEL && user_sp(own->regs) == own->sp)
		return &own->cause;
	return handler_runs(own) ? &own->cause : NULL;
}

/*
 * The OOM killer marks its victim just after it sends the signal, so a quick victim can get to
 * its exit first. But it sends with the victim's task lock held, which tells it apart as well.
 */
static __always_inline bool task_is_locked(struct task_struct *task)
{
	__u8 locked = 0;

	bpf_core_read(&locked, sizeof(locked), &task->alloc_lock);
	return locked;
}

static __always_inline enum exit_origin origin_in(struct siginfo_head *info,
						  struct exit_signal *note)
{
	struct siginfo_head head = {};

	bpf_probe_read_kernel(&head, sizeof(head), info);
	note->code = head.code;
	note->address = head.address;
	if (head.code == SI_USER || head.code == SI_QUEUE || head.code == SI_TKILL)
		return ORIGIN_PROCESS;
	return head.code > 0 && BIT(note->signal) & FAULTS ? ORIGIN_FAULT : ORIGIN_KERNEL;
}

static __always_inline enum exit_origin signal_origin(void *ctx, struct siginfo_head *info,
						      struct task_struct *task, bool to_process,
						      struct exit_signal *note)
{
	enum exit_origin origin;

	/* The kernel so signals a thread that writes to a broken pipe, or too large a file. */
	if ((__u64)info == SEND_SIG_NOINFO)
		return task == current_task() && !to_process ? ORIGIN_KERNEL : ORIGIN_PROCESS;
	if ((__u64)info != SEND_SIG_PRIV) {
		origin = origin_in(info, note);
		return origin == ORIGIN_FAULT && task != current_task() ? ORIGIN_KERNEL : origin;
	}
	if (note->signal != SIGKILL)
		return ORIGIN_KERNEL;
	note->full_cgroup = cgroup_out_of_memory(address_of(ctx));
	return note->full_cgroup || task_is_locked(task) ? ORIGIN_OOM : ORIGIN_KERNEL;
}

/* The current task is the sender, or has faulted. */
static __always_inline void name_culprit(struct exit_signal *note)
{
	struct task_struct *sender = current_task();

	note->uid = bpf_get_current_uid_gid();
	if (note->origin == ORIGIN_FAULT) {
		note->thread = bpf_get_current_pid_tgid();
		note->pid = current_tid();
		bpf_get_current_comm(note->comm, sizeof(note->comm));
	} else if (note->origin == ORIGIN_PROCESS) {
		note->pid = current_pid();
		BPF_CORE_READ_STR_INTO(&note->comm, sender, group_leader, comm);
	}
}

/*
 * The sender, if that is a thread of the process itself. Else the one that the kernel addresses.
 * One that has the signal blocked may be gone before another takes it: then 0, until that one does.
 */
static __always_inline __u32 thread_for_signal(struct task_struct *task, int signal)
{
	struct task_struct *current = current_task();

	if (BPF_CORE_READ(task, tgid) == BPF_CORE_READ(current, tgid))
		task = current;
	else if (BPF_CORE_READ(task, flags) & PF_EXITING)
		task = BPF_CORE_READ(task, signal, curr_target);
	if (BPF_CORE_READ(task, blocked.sig[0]) & BIT(signal) && !process_is_ending(task))
		return 0;
	return BPF_CORE_READ(task, pid);
}

/* Runs under the receiver's signal lock, so before the receiver can act on the signal. */
TRACEPOINT_PROG("raw_tp/signal_generate", note_signal, int signal, struct siginfo_head *info,
		struct task_struct *task, int group, int result)
{
	struct exit_signal note = { .signal = signal, .exec_id = exec_id(task) };
	const struct exit_signal *first = NULL;
	struct task_key key;

	if (signal < 1 || BIT(signal) & NEVER_FATAL ||
	    (result != TRACE_SIGNAL_DELIVERED && result != TRACE_SIGNAL_LOSE_INFO))
		return 0;
	if (target_config.by_pid && !target_has_pid(task_pid(task)))
		return 0;

	key = process_key(task, signal);
	note.origin = signal_origin(ctx, info, task, group, &note);
	note.from_itself =
		note.origin == ORIGIN_PROCESS && key.id == bpf_get_current_pid_tgid() >> 32;
	name_culprit(&note);
	if (note.from_itself)
		first = reason_to_send(signal);
	else if (note.origin == ORIGIN_FAULT)
		first = earlier_fault(&note);
	if (first) {
		bool undeliverable = note.code == SI_KERNEL && first->signal == signal;

		note = *first;
		note.caught = !undeliverable;
	}
	if (config.postmortem && note.origin != ORIGIN_FAULT)
		note.thread = thread_for_signal(task, signal);
	bpf_map_update_elem(&signals, &key, &note, BPF_ANY);
	if (TAKES_STACKS && task == current_task() && !first && note.origin != ORIGIN_PROCESS &&
	    process_is_ending(task) && target_wants_current())
		send_thread(ctx, EXIT_RAISED, HOOK_TRACEPOINT, 0, true);
	return 0;
}

/* Several threads may fault at once, so a fault's own details go before the process's note. */
static __always_inline void find_cause(struct exit_signal *cause, struct siginfo_head *info)
{
	struct task_key key = process_key(current_task(), cause->signal);
	const struct exit_signal *note;

	if (origin_in(info, cause) == ORIGIN_FAULT) {
		cause->origin = ORIGIN_FAULT;
		name_culprit(cause);
	} else if ((note = bpf_map_lookup_elem(&signals, &key))) {
		*cause = *note;
	}
}

static __always_inline void locate_handler(struct handler *handler, __u64 flags)
{
	struct task_struct *current = current_task();
	__u64 low = BPF_CORE_READ(current, sas_ss_sp), size = BPF_CORE_READ(current, sas_ss_size);

	handler->thread = current_task();
	handler->tid = bpf_get_current_pid_tgid();
	handler->exec_id = exec_id(current_task());
	handler->regs = user_regs_address();
	handler->sp = user_sp(handler->regs);
	if (flags & SA_ONSTACK && size && handler->sp - low >= size) {
		handler->stack_low = low;
		handler->stack_size = size;
	} else {
		handler->digest = stack_digest(
			handler->sp, word_below_in_handler(handler->regs, handler->sp, false));
	}
}

/* The current thread is over its fault: it ends alone, or begins another handler in that place. */
static __always_inline void forget_handler(void)
{
	struct task_key key = process_key(current_task(), ANY_FAULT);
	struct handler *handler = bpf_map_lookup_elem(&handlers, &key);

	if (handler && handler->thread == current_task())
		handler->thread = NULL;
	key = thread_key(current_task());
	bpf_map_delete_elem(&handlers, &key);
}

/* Not inlined, which keeps the handler off the stack while the unwinder needs it. */
static __noinline int begin_handler(int signal, struct siginfo_head *info, __u64 flags, __u64 stack)
{
	struct handler handler = { .cause = { .signal = signal, .stack = stack } };
	const struct handler *outer;
	struct task_key key;

	find_cause(&handler.cause, info);
	key = thread_key(current_task());
	outer = bpf_map_lookup_elem(&handlers, &key);
	if (outer && handler_runs(outer) &&
	    (outer->cause.origin == ORIGIN_FAULT || handler.cause.origin != ORIGIN_FAULT))
		return 0;
	forget_handler();
	if (handler.cause.origin != ORIGIN_UNKNOWN) {
		locate_handler(&handler, flags);
		bpf_map_update_elem(&handlers, &key, &handler, BPF_ANY);
	}

	key = process_key(current_task(), ANY_FAULT);
	outer = bpf_map_lookup_elem(&handlers, &key);
	if (handler.cause.origin == ORIGIN_FAULT && !handler_runs(outer)) {
		handler.survived = outer != NULL;
		bpf_map_update_elem(&handlers, &key, &handler, BPF_ANY);
	}
	return 0;
}

static __noinline bool is_fault(int signal, struct siginfo_head *info)
{
	return origin_in(info, &(struct exit_signal){ .signal = signal }) == ORIGIN_FAULT;
}

/* The current thread takes a signal that has no handler. */
static __noinline void note_taker(int signal)
{
	struct task_key key = process_key(current_task(), signal);
	struct exit_signal *note = bpf_map_lookup_elem(&signals, &key);

	if (note && !note->thread)
		note->thread = bpf_get_current_pid_tgid();
}

TRACEPOINT_PROG("raw_tp/signal_deliver", note_handler, int signal, struct siginfo_head *info,
		struct sigaction_head *action)
{
	struct sigaction_head head = {};

	bpf_probe_read_kernel(&head, sizeof(head), action);
	if (config.postmortem && head.handler == (__u64)SIG_DFL)
		note_taker(signal);
	if (head.handler <= (__u64)SIG_IGN || !target_has_current())
		return 0;
	return begin_handler(
		signal, info, head.flags,
		TAKES_STACKS && is_fault(signal, info) ? unwind_user_stack(ctx, false) : 0);
}

/* Did the thread call exit() itself, as opposed to being ended by another that did? */
static __always_inline bool chose_to_exit(struct task_struct *thread)
{
	return (BPF_CORE_READ(thread, flags) & (PF_EXITING | PF_SIGNALED)) == PF_EXITING;
}

/*
 * The last handler of the thread that called exit(). The last thread to end can overtake that one
 * on the way to our probe, so it searches the few that are left.
 */
static __always_inline const struct handler *exiting_handler(void)
{
	struct task_struct *current = current_task();
	struct task_key key = thread_key(current);
	struct list_head *head, *node;
	struct signal_struct *group;

	if (chose_to_exit(current))
		return bpf_map_lookup_elem(&handlers, &key);
	group = BPF_CORE_READ(current, signal);
	if (BPF_CORE_READ(group, live.counter))
		return NULL;
	head = node = &group->thread_head;
	for (int i = 0; i < ENDING_THREADS_MAX; i++) {
		struct task_struct *thread = next_thread(&node, head);
		const struct handler *handler;

		if (!thread)
			break;
		key = thread_key(thread);
		handler = bpf_map_lookup_elem(&handlers, &key);
		if (handler && chose_to_exit(thread))
			return handler;
	}
	return NULL;
}

/*
 * What has made the current process exit with `code`. Any of its threads may be the last, so each
 * also looks at the thread that faulted.
 */
static __always_inline const struct exit_signal *reason_to_exit(int code)
{
	struct task_key key = process_key(current_task(), ANY_FAULT);
	const struct handler *handler = bpf_map_lookup_elem(&handlers, &key);

	if (handler && handler_runs(handler) &&
	    (!handler->survived || chose_to_exit(handler->thread)))
		return &handler->cause;
	handler = exiting_handler();
	if (handler && handler_runs(handler) &&
	    (handler->cause.origin == ORIGIN_FAULT || (code && !handler->cause.from_itself)))
		return &handler->cause;
	return code > SIGNAL_CODE_BASE ? request_to_end(code - SIGNAL_CODE_BASE) : NULL;
}

/* For each thread that ends while its process does so with the exit code in `status`. */
static __always_inline void note_exit(__u32 status)
{
	const struct exit_signal *cause = reason_to_exit(status >> 8);
	struct task_key key = process_key(current_task(), 0);
	struct exit_signal note;

	if (!cause)
		return;
	note = *cause;
	note.caught = true;
	bpf_map_update_elem(&signals, &key, &note, BPF_NOEXIST);
}
