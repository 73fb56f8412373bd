/*
 * Report or count the system calls of the traced tasks: each entry and each exit.
 * No hook is a tp_btf, for which libbpf would read the kernel's types once more.
 */
#define STREAM_SPILLS

#include "bpf/syscalls/capture.bpf.h"
#include "bpf/syscalls/cputime.bpf.h"
#include "bpf/syscalls/life.bpf.h"
#include "bpf/syscalls/outcome.bpf.h"
#include "bpf/syscalls/stash.bpf.h"
#include "bpf/syscalls/throttle.bpf.h"
#include "bpf/syscalls/uring/hooks.bpf.h"

static __always_inline void open_call(struct thread *thread, const struct pt_regs *regs, int nr,
				      bool compat, __u32 row)
{
	thread->serial++;
	thread->state = CALL_OPEN;
	thread->returned = false;
	thread->flags = compat ? SYS_COMPAT : 0;
	thread->row = row;
	thread->nr = nr;
	call_arguments(thread->args, regs, compat);
}

static __always_inline void put_task_details(struct capture *capture, const struct pt_regs *regs)
{
	struct chunk *chunk;

	if (config.ip)
		chunk_put_value(capture, CHUNK_IP, user_ip(regs));
	chunk = config.comm ? chunk_begin(capture) : NULL;
	if (chunk) {
		bpf_get_current_comm(chunk + 1, COMM_SIZE);
		chunk_end(capture, chunk, CHUNK_COMM, 0, COMM_SIZE);
	}
}

static __always_inline void begin_entry(struct capture *capture, const struct thread *thread,
					__u32 plan, __u16 flags)
{
	record_begin(&capture->head, thread, SYS_RECORD_ENTER, flags);
	for (int i = 0; i < SYS_REGISTERS; i++)
		capture->enter.args[i] = thread->args[i];
	machine_reset(capture, plan, sizeof(capture->enter), thread->args, 0);
}

/* Returns false if it was lost. */
static __always_inline bool put_record(void *ctx, const struct thread *thread,
				       struct capture *capture)
{
	if (!config.history)
		return !capture_send(ctx, capture, 1);
	history_append(history_of(thread), capture);
	return true;
}

static __always_inline void note_missing(struct capture *capture, struct thread *thread)
{
	if (capture->missing)
		capture->head.event.flags = thread->flags |= SYS_INCOMPLETE;
}

static __always_inline enum call_state report_entry(void *ctx, struct thread *thread,
						    const struct pt_regs *regs)
{
	struct workspace *space = workspace_for(WORK_STAGE);
	bool stages = config.stages;
	struct capture *capture;
	__u64 stack;

	if (space && space->stage != STAGE_FREE) {
		stage_flush(ctx);
		space = workspace_for(WORK_ENTRY);
		stages = false;
	}
	if (!space || (!config.stashes && !admit_call()))
		return CALL_DROPPED;
	capture = &space->capture;
	begin_entry(capture, thread, row_at(thread->row)->start[PHASE_ENTER], thread->flags);
	put_task_details(capture, regs);
	stack = capture_stack(ctx);
	if (stack)
		chunk_put_value(capture, CHUNK_STACK, stack);
	if (capture->at)
		capture_part(space);
	if (config.prefilters && !capture->touches && !capture->missing && !capture->at)
		return CALL_DROPPED;
	if (config.stashes) {
		note_missing(capture, thread);
		if (stash_entry(thread, capture))
			return CALL_OPEN;
		if (!admit_call())
			return CALL_DROPPED;
	}
	if (stages && can_stage(capture)) {
		stage_entry(space);
		return CALL_OPEN;
	}
	capture_other_parts(ctx, space);
	note_missing(capture, thread);
	return put_record(ctx, thread, capture) ? CALL_OPEN : CALL_DROPPED;
}

SYSCALL_PROG("sys_enter", on_enter, SYSCALL_ENTER, current_is_wanted())
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = task_regs(task);
	bool compat = call_is_compat(task);
	int nr = call_number(regs);
	__u32 row = row_index(regs, nr, compat), flags = row_at(row)->flags;
	struct thread *thread;

	throttle_cancel_request();
	if (!ARCH_COMPAT_IS_TRACED && compat) {
		refuse_call(ctx);
		return;
	}
	if (is_launching())
		state.launch = flags & ROW_EXECS ? LAUNCH_IN_EXEC : LAUNCH_PREPARING;
	if (!(flags & ROW_WANTED || config.numbers) ||
	    (state.launch == LAUNCH_PREPARING && is_launching()))
		return;

	thread = thread_for_record();
	if (!thread || thread->untraced)
		return;
	if (thread->state != CALL_NONE)
		lose_call(thread);
	thread->gaps = *syscall_gaps_of(task);
	thread->nr = nr;
	if (!(flags & ROW_WANTED))
		return;
	open_call(thread, regs, nr, compat, row);
	if (!config.counts)
		thread->state = report_entry(ctx, thread, regs);
	if (config.cpu_time)
		cpu_mark_set(&thread->mark, task);
	if (config.cpu_time || config.counts)
		thread->entered = bpf_ktime_get_ns();
}

static __always_inline __u64 call_time(struct task_struct *task, const struct thread *thread)
{
	__u64 wall;

	if (thread->flags & SYS_LATE)
		return 0;
	wall = bpf_ktime_get_ns() - thread->entered;
	return config.cpu_time ? cpu_time_since(&thread->mark, task, wall) : wall;
}

/* Did tracing begin before the thread's call of that number? */
static __always_inline bool was_traced_before(const struct thread *thread, __u32 serial)
{
	return serial > 1 || thread->born || thread->pid == config.launched;
}

/* A late call that cannot have begun before tracing did. It never ran, and has changed nothing. */
static __always_inline bool was_refused(const struct thread *thread)
{
	return thread->flags & SYS_LATE && was_traced_before(thread, thread->serial);
}

/* The call has faulted in what it read. After an exec, its strings are on the new stack. */
static __always_inline bool report_entry_again(void *ctx, struct task_struct *task,
					       struct workspace *space, const struct thread *thread,
					       const struct pt_regs *regs)
{
	bool new_stack = thread->flags & SYS_NEW_STACK;
	struct capture *capture = &space->capture;
	struct mm_struct *mm = task->mm;
	const volatile struct plan_row *row = row_at(thread->row);
	__u32 plan = was_refused(thread) ? row->start[PHASE_ENTER] : row->start[PHASE_AGAIN];

	begin_entry(capture, thread, new_stack ? config.stack_plan : plan,
		    (thread->flags & ~SYS_INCOMPLETE) | SYS_AGAIN);
	if (new_stack) {
		capture->enter.args[0] = capture->regs[0] = mm->arg_start;
		capture->enter.args[1] = capture->regs[1] = mm->arg_end;
		capture->enter.args[2] = capture->regs[2] = mm->env_start;
		capture->enter.args[3] = capture->regs[3] = mm->env_end;
	} else {
		put_task_details(capture, regs);
	}
	capture_run(ctx, space);
	return put_record(ctx, thread, capture);
}

static __always_inline void report_exit(void *ctx, struct task_struct *task,
					const struct thread *thread, const struct pt_regs *regs,
					__s64 ret, bool failed)
{
	const volatile struct plan_row *row = row_at(thread->row);
	__u64 cpu_time = config.cpu_time ? call_time(task, thread) : 0;
	__u32 plan = failed ? row->start[PHASE_FAILURE] : row->start[PHASE_SUCCESS];
	struct workspace *space = stage_take();
	struct capture *capture;

	if (space) {
		bool whole =
			!task_is_killed(task) && stage_join(space, thread, plan, ret, cpu_time);

		if (!whole || !stage_batch(ctx, space))
			stage_send(ctx, space);
		if (whole)
			return;
	}
	space = workspace_for(WORK_EXIT);
	if (!space)
		return;
	capture = &space->capture;
	if (thread->flags & (SYS_INCOMPLETE | SYS_LATE) &&
	    !report_entry_again(ctx, task, space, thread, regs))
		return;

	record_begin(&capture->head, thread, SYS_RECORD_EXIT,
		     task_is_killed(task) ? SYS_KILLED : 0);
	capture->exit.ret = ret;
	capture->exit.cpu_time = cpu_time;
	machine_reset(capture, plan, sizeof(capture->exit), thread->args, ret);
	put_task_details(capture, regs);
	capture_run(ctx, space);
	put_record(ctx, thread, capture);
}

/* The reader may know when a late call began. */
static __always_inline bool call_was_quick(const struct thread *thread)
{
	if (thread->flags & SYS_LATE)
		return config.min_ns && config.counts;
	return config.min_ns && bpf_ktime_get_ns() - thread->entered < config.min_ns;
}

static __always_inline void close_call(void *ctx, struct task_struct *task, struct thread *thread,
				       const struct pt_regs *regs, __s64 ret)
{
	bool stashed = config.stashes && stash_claim(&thread->stashed_at), failed, wanted;

	if (thread->flags & SYS_COMPAT)
		ret = (__s32)ret;
	failed = ret < 0 && ret >= -MAX_ERRNO;
	wanted = outcome_is_wanted(failed) && !call_was_quick(thread);

	if (config.counts) {
		if (wanted && !task_is_killed(task))
			count_call(thread->row, call_time(task, thread), failed);
		return;
	}
	if (thread->state == CALL_DROPPED)
		return;
	if ((stashed || thread->flags & SYS_LATE) && !(wanted && admit_call()))
		return;
	if (stashed && !stash_send(ctx))
		return;
	report_exit(ctx, task, thread, regs, ret, failed);
}

/*
 * An exit comes without an entry if the call began before tracing did, or if seccomp refused it.
 * But a new task's first return is no call of its own, and after an exec nothing is left to show.
 */
static __always_inline bool is_late_call(const struct thread *thread, __u32 flags, int nr, long ret)
{
	bool newborn = flags & ROW_FORKS && !ret && !thread->serial;

	return flags & ROW_WANTED && nr != -1 && !newborn && !(thread->flags & SYS_NEW_STACK);
}

static __always_inline bool has_same_arguments(const struct thread *thread,
					       const struct pt_regs *regs)
{
	__u64 args[SYS_REGISTERS], differences = 0;

	call_arguments(args, regs, thread->flags & SYS_COMPAT);
	for (int i = 0; i < SYS_REGISTERS; i++)
		differences |= args[i] ^ thread->args[i];
	return !differences;
}

/*
 * Might this be the exit of another call than the one that is open, or of one whose entry was
 * missed? After an exec or a return from a signal the number has changed anyway.
 */
static __always_inline bool exit_is_stray(struct task_struct *task, const struct thread *thread,
					  int nr, __u32 flags, bool by_perf)
{
	if (thread->gaps != *syscall_gaps_of(task))
		return true;
	/* Perf also leaves an exit to the raw tracepoint if tracing begins between the two. */
	if (thread->state == CALL_NONE)
		return !by_perf && syscalls_use_perf() &&
		       was_traced_before(thread, thread->serial + 1);
	if (flags & ROW_RENUMBERED)
		return false;
	/* Even relays that are not held up miss an event if they have no room for its mark. */
	return nr != thread->nr ||
	       (syscalls_use_relays() && !has_same_arguments(thread, task_regs(task)));
}

/*
 * A task that is preempted between two relays can miss that event. If the exit of its open call is
 * missed, the next entry must either be seen or be known to have been missed. As the task leaves
 * its CPU, the result's register tells where it is.
 */
SEC("?raw_tp/sched_switch")
int check_open_call_by_relay(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(task);

	if (!thread || thread->state == CALL_NONE)
		return 0;
	if (call_has_returned(task_regs(task))) {
		thread->returned = true;
		relay_forget_entry();
	} else if (thread->returned) {
		thread->gaps--;
	}
	return 0;
}

static __always_inline void handle_exit(void *ctx, struct task_struct *task, bool restarts,
					bool by_perf)
{
	const struct pt_regs *regs = task_regs(task);
	long ret = restarts ? -ERESTARTNOHAND : call_result(regs);
	bool compat = call_is_compat(task);
	int nr = call_number(regs);
	__u32 row = row_index(regs, nr, compat), flags = row_at(row)->flags;
	struct thread *thread;

	if (!(flags & (ROW_WANTED | ROW_RENUMBERED)) ||
	    (state.launch == LAUNCH_PREPARING && is_launching()))
		return;
	/* Without room for its state, the call was counted as lost at its entry. */
	thread = current_thread();
	if (!thread)
		return;
	if (thread->untraced ||
	    (thread->state == CALL_NONE && !is_late_call(thread, flags, nr, ret))) {
		/* There is nothing to report. */
	} else if (exit_is_stray(task, thread, nr, flags, by_perf)) {
		lose_call(thread);
	} else if (thread->state == CALL_NONE) {
		open_call(thread, regs, nr, compat, row);
		thread->flags |= SYS_LATE;
	}
	if (thread->state != CALL_NONE)
		close_call(ctx, task, thread, regs, ret);
	thread->state = CALL_NONE;
	thread->flags = 0;
	thread->gaps = *syscall_gaps_of(task);
}

SYSCALL_PROG("sys_exit", on_exit, SYSCALL_EXIT, current_is_wanted())
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool restarts = restart_if_disturbed(task);

	settle_entered_ring(ctx, task);
	handle_exit(ctx, task, restarts, by_perf);
	if (!restarts)
		throttle_if_behind(task);
}
