/* The ptrace engine: starting, waiting for stops, and leaving. */
#include "cmd/syscalls/ptrace/attach.h"
#include "cmd/syscalls/ptrace/stacks.h"
#include "cmd/syscalls/ptrace/tracer.h"
#include "cmd/syscalls/task/tracee.h"
#include "core/base/log.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define IDLE_NS (50 * NS_PER_MS)
#define QUIET_IDLE_NS (100 * NS_PER_MS)
/* How long to look for a stop before sleeping. It must outlast the waking of the task's CPU. */
#define POLL_NS (150 * NS_PER_US)
/* After this many polls in vain, only one wait in POLL_RETRY begins with another. */
#define POLL_MISSES 4
#define POLL_RETRY 16
/* On a full machine a yield costs a whole time slice. Then polling rests this much longer. */
#define POLL_LOST_NS NS_PER_MS
#define POLL_PENALTY 30
/* A task that does not stop in this time, such as one in disk wait, is let go by our exit. */
#define LEAVE_NS NS_PER_SEC

static unsigned int ptrace_options(const struct tracer *tracer)
{
	unsigned int options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC;

	if (tracer->settings->follow)
		options |= PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
	if (tracer->filter.count)
		options |= PTRACE_O_TRACESECCOMP;
	/* Without a tracer, the filter would fail the program's calls with ENOSYS. */
	if (tracer->filter.count || tracer->settings->kill_on_exit)
		options |= PTRACE_O_EXITKILL;
	return options;
}

static void interrupt(struct task *task)
{
	/* One that is running unwatched may be in its return from a handler. */
	if (STOP_HIDES_SIGRETURN && !task->in_call && !tracee_sleeps_in_call(task->tid))
		task->restart.is_final = true;
	task->interrupted = true;
	ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
}

static int attach_program(struct tracer *tracer)
{
	pid_t pid = tracer->spawn->pid;
	int err = attach_task(pid, ptrace_options(tracer));
	struct task *task;

	if (err)
		return err;
	task = tracer_add(tracer, pid, pid);
	task->launching = true;
	tracer_notice(tracer, SYS_EV_ATTACHED, task)->threads = -1;
	if (!tracer->filter.count)
		interrupt(task);
	return 0;
}

static void attach_process(struct tracer *tracer, pid_t named)
{
	_cleanup_(vec_deinitp) pidvec tids = {};
	pid_t pid = 0;

	if (tracer_find(tracer, named))
		return;
	if (tracer->settings->follow)
		attach_threads(named, ptrace_options(tracer), &tids);
	else if (!attach_task(named, ptrace_options(tracer)))
		vec_push(&tids, named);
	vec_for_each(tid, &tids) {
		struct task *task;

		if (tracer_find(tracer, *tid))
			continue;
		task = tracer_add(tracer, *tid, pid);
		tracer_notice(tracer, SYS_EV_ATTACHED, task)->threads =
			pid ? -1 : (int)tids.count - 1;
		pid = task->pid;
		interrupt(task);
	}
}

/* A process that is traced has its new children traced, so this comes to an end. */
static void attach_descendants(struct tracer *tracer)
{
	const struct target_options *target = &tracer->settings->common.target;
	_cleanup_(vec_deinitp) pidvec pids = {};
	size_t known;

	vec_for_each(tid, &target->pids)
		vec_push(&pids, procfs_process_of(*tid));
	do {
		known = pids.count;
		procfs_add_descendants(&pids);
		for (size_t i = known; target->children && i < pids.count; i++)
			attach_process(tracer, pids.items[i]);
	} while (target->children && pids.count > known);
	tracer->source->target->left_out_children = !target->children && pids.count > known;
}

static void choose_signals(const struct sys_settings *settings, sigset_t *signals)
{
	sigaddset(signals, SIGQUIT);
	if (settings->interruptible == SYS_INTERRUPT_ANYWHERE)
		sigemptyset(signals);
	sigaddset(signals, SIGCHLD);
}

/* It is acted on only between stops, so that a task is never left half handled. */
static bool tracer_signal(void *context, int signal, int code)
{
	struct tracer *tracer = context;

	if (printer_signal(tracer->engine.printer, signal) ||
	    !sys_signal_ends_trace(tracer->settings, code))
		return false;
	tracer->ending = (struct wakeup){ signal, code };
	return true;
}

static void note_end(struct tracer *tracer, pid_t tid, int status)
{
	if (tid != tracer->spawn->pid || tracer->spawn->reaped)
		return;
	tracer->spawn->reaped = true;
	tracer->spawn->status = spawn_shell_status(status);
	tracer->awaits_program = false;
}

/* The tasks that were left running stop at their next call, and must not wait for our exit. */
static void release_abandoned(struct tracer *tracer)
{
	int status;

	for (pid_t tid; (tid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
		if (!WIFSTOPPED(status)) {
			note_end(tracer, tid, status);
			continue;
		}
		if (ptrace_options(tracer) & PTRACE_O_EXITKILL) {
			kill(tid, SIGKILL);
			continue;
		}
		restart_unfollowed(tid, stop_signal(status));
		ptrace(PTRACE_DETACH, tid, NULL, (long)stop_signal(status));
	}
}

/* A stop may be half handled, so leaving is left to tracer_poll(). */
static bool tracer_blocked(void *context)
{
	struct tracer *tracer = context;

	if (tracer->phase != TRACER_DONE)
		return tracer->engine.session->over;
	release_abandoned(tracer);
	return false;
}

static int tracer_start(void *context)
{
	struct tracer *tracer = context;
	const struct sys_settings *settings = tracer->settings;
	const pidvec *pids = &settings->common.target.pids;
	int err;

	signal(SIGCHLD, SIG_DFL);
	if (settings->interruptible == SYS_INTERRUPT_NEVER_TSTP ||
	    (settings->daemon && !settings->interruptible))
		signal(SIGTSTP, SIG_IGN);
	err = tracer->spawn->pid ? attach_program(tracer) : 0;
	if (err)
		return err;
	vec_for_each(pid, pids)
		attach_process(tracer, *pid);
	if (pids->count && procfs_is_ours())
		attach_descendants(tracer);
	tracer->now = timebase_now(&tracer->engine.session->timebase);
	tracer->next_idle = tracer->now + IDLE_NS;
	return tracer->tasks ? 0 : -ESRCH;
}

static void abandon(struct tracer *tracer, struct task *task)
{
	tracer_notice(tracer, SYS_EV_DETACHED, task);
	tracer_remove(tracer, task);
}

static void abandon_all(struct tracer *tracer)
{
	while (tracer->tasks)
		abandon(tracer, tracer->tasks);
	tracer->awaits_program = false;
}

static void end_delay(struct tracer *tracer, struct task *task)
{
	tracer->delayed--;
	task->state = TASK_STOPPED;
	tracer_resume(tracer, task);
}

static bool wait_is_over(const struct tracer *tracer, const struct task *task)
{
	return task->in_call && task->restart.deadline && task->restart.deadline <= tracer->now;
}

/*
 * To be detached a task must stop, and that fails some calls with EINTR. So a running task is left
 * for the kernel to let go when we exit, or for release_abandoned() if that is long in coming.
 */
static void leave(struct tracer *tracer)
{
	struct task *task, *next;

	tracer->phase = TRACER_LEAVING;
	tracer->leave_by = tracer->now + LEAVE_NS;
	tracer->awaits_program = false;
	HASH_ITER(hh, tracer->tasks, task, next) {
		if (task->state == TASK_DELAYED)
			end_delay(tracer, task);
		else if (tracee_can_restart(task->tid)) /* stopped, and handled in its turn */
			tracer_find_waker(tracer, task);
		else if (task->state != TASK_RUNNING || wait_is_over(tracer, task))
			continue;
		else if (tamper_needs_exit(&task->tamper))
			interrupt(task);
		else
			abandon(tracer, task);
	}
}

static void serve(struct tracer *tracer)
{
	struct task *task, *next;

	tracer->phase = TRACER_SERVING;
	HASH_ITER(hh, tracer->tasks, task, next) {
		tracer_notice(tracer, SYS_EV_DETACHED, task);
		if (task->state == TASK_DELAYED)
			end_delay(tracer, task);
	}
}

static void stop_tracing(struct tracer *tracer)
{
	if (tracer->phase != TRACER_RUNNING)
		return;
	if (tracer->spawn->pid && tracer->spawn->gate >= 0) {
		kill(tracer->spawn->pid, SIGKILL);
		tracer_remove(tracer, tracer_find(tracer, tracer->spawn->pid));
		leave(tracer);
	} else if (tracer->settings->kill_on_exit) {
		tracer->phase = TRACER_LEAVING;
		abandon_all(tracer);
	} else if (tracer->filter.count) {
		serve(tracer);
	} else {
		leave(tracer);
	}
}

/* The session is over, and a signal may have come since the last call. */
static void wind_down(struct tracer *tracer)
{
	int signal = TAKE(tracer->ending.signal, 0);

	stop_tracing(tracer);
	if (!signal)
		return;
	if (TAKE(tracer->signalled, true) && tracer->phase == TRACER_SERVING) {
		abandon_all(tracer);
		return;
	}
	tracer->engine.session->signal = signal;
	if (tracer->phase != TRACER_SERVING || !tracer->tasks)
		return;
	if (tracer->settings->as_strace)
		kill(tracer->spawn->pid, signal);
	else if (tracer->ending.code != SI_KERNEL)
		log_note(
			"tracing has ended, but under --seccomp-bpf the program needs ktrace until "
			"it exits. Another signal kills both.");
}

static void tell_siblings(struct tracer *tracer, const struct task *taker, int signal)
{
	for (struct task *task = tracer->tasks; task; task = task->hh.next)
		if (task != taker && task->pid == taker->pid)
			task->restart.waker = signal_bit(signal);
}

static void enqueue(struct tracer *tracer, pid_t tid, int status, const struct rusage *usage)
{
	struct task *task = tracer_find(tracer, tid);

	if (!WIFSTOPPED(status))
		note_end(tracer, tid, status);
	if (!task) {
		/* The command of -o, a child that we were started with, or a detached program. */
		if (!WIFSTOPPED(status))
			return;
		/* CLONE_PTRACE hands us a child whether or not we follow. */
		if (!tracer->settings->follow && status >> 16 == PTRACE_EVENT_STOP &&
		    !ptrace(PTRACE_DETACH, tid, NULL, NULL))
			return;
		task = tracer_add(tracer, tid, 0);
		tracer_announce(tracer, task);
	}
	tracer->delayed -= task->state == TASK_DELAYED;
	/* A queued task that reports again was killed in that stop, which no longer counts. */
	if (task->state != TASK_QUEUED)
		vec_push(&tracer->queue, tid);
	task->state = TASK_QUEUED;
	task->status = status;
	if (stop_signal(status))
		tell_siblings(tracer, task, stop_signal(status));
	if (usage)
		task->kernel_time =
			usage->ru_stime.tv_sec * NS_PER_SEC + usage->ru_stime.tv_usec * NS_PER_US;
}

/*
 * Queue every stop that is ready; wait() alone would starve the tasks at the end of its list.
 * Returns whether there is something to do.
 */
static bool collect(struct tracer *tracer)
{
	const struct sys_summary_format *summary = &tracer->settings->summary;
	struct rusage storage, *usage = summary->wanted && !summary->wall_clock ? &storage : NULL;
	bool found = false;
	int status;

	do {
		pid_t tid = wait4(-1, &status, WNOHANG | __WALL, usage);

		/* An execve in a thread that we do not follow takes a task away without a word. */
		if (tid < 0 && !found)
			abandon_all(tracer);
		if (tid <= 0)
			return found || tid;
		enqueue(tracer, tid, status, usage);
		found = true;
	} while (tracer->queue.count + tracer->delayed < HASH_COUNT(tracer->tasks));
	return true;
}

/* A busy task is back within microseconds, sooner than a sleeping CPU wakes. */
static bool poll_for_stops(struct tracer *tracer)
{
	uint64_t start = tracer->now, spent = 0;

	if (start < tracer->next_poll ||
	    (tracer->misses >= POLL_MISSES && ++tracer->misses % POLL_RETRY))
		return collect(tracer);
	while (!collect(tracer)) {
		if (spent >= POLL_NS) {
			tracer->misses++;
			return false;
		}
		sched_yield();
		spent = timebase_now(&tracer->engine.session->timebase) - start;
		if (spent >= POLL_LOST_NS)
			tracer->next_poll = start + MIN(spent * POLL_PENALTY, NS_PER_SEC);
	}
	tracer->misses = 0;
	return true;
}

/* Resume the tasks whose delay is over. Returns when the next one's will be. */
static uint64_t end_delays(struct tracer *tracer)
{
	uint64_t soonest = UINT64_MAX;
	struct task *task, *next;

	HASH_ITER(hh, tracer->tasks, task, next) {
		if (task->state != TASK_DELAYED)
			continue;
		if (task->resume_time <= tracer->now)
			end_delay(tracer, task);
		else
			soonest = MIN(soonest, task->resume_time);
	}
	return soonest;
}

/* Wake the restarted waits whose first timeout is over. */
static void end_waits(struct tracer *tracer)
{
	tracer->next_timeout = UINT64_MAX;
	for (struct task *task = tracer->tasks; task; task = task->hh.next) {
		if (wait_is_over(tracer, task))
			ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
		else if (task->in_call && task->restart.deadline)
			tracer->next_timeout = MIN(tracer->next_timeout, task->restart.deadline);
	}
}

/* End the waits and delays that are over. Returns when the next thing is due. */
static uint64_t run_timers(struct tracer *tracer)
{
	uint64_t next_delay = tracer->delayed ? end_delays(tracer) : UINT64_MAX;

	if (tracer->next_timeout <= tracer->now)
		end_waits(tracer);
	return MIN(MIN(tracer->next_idle, tracer->leave_by), MIN(tracer->next_timeout, next_delay));
}

static bool next_notice(struct tracer *tracer)
{
	struct task *task;

	if (tracer->notices_at == tracer->notices.count) {
		tracer->notices_at = tracer->notices.count = 0;
		return false;
	}
	tracer->event = tracer->notices.items[tracer->notices_at++];
	tracer->event.time = tracer->now;
	if (tracer->event.kind == SYS_EV_ATTACHED &&
	    (task = tracer_find(tracer, tracer->event.tid)))
		tracer->event.comm = tracer_comm(tracer, task);
	return true;
}

static bool next_stop(struct tracer *tracer)
{
	struct task *task = tracer_find(tracer, tracer->queue.items[tracer->queue_at++]);

	return task && task->state == TASK_QUEUED && tracer_handle(tracer, task) &&
	       tracer->phase != TRACER_SERVING;
}

/* Hand out the notices, and the stops that have been collected. */
static void handle_stops(struct tracer *tracer)
{
	while (tracer->phase != TRACER_DONE) {
		if (unlikely(tracer->engine.session->over))
			wind_down(tracer);
		if (tracer->current)
			tracer_resume(tracer, TAKE_PTR(tracer->current));
		if (next_notice(tracer)) {
			engine_emit(&tracer->engine, &tracer->event);
			continue;
		}
		if (!tracer->tasks && !tracer->awaits_program)
			tracer->phase = TRACER_DONE;
		tracer->now = timebase_now(&tracer->engine.session->timebase);
		if (tracer->queue_at == tracer->queue.count) {
			tracer->queue.count = tracer->queue_at = 0;
			return;
		}
		if (next_stop(tracer)) {
			tracer->busy = true;
			engine_emit(&tracer->engine, &tracer->event);
		}
	}
}

/* A call that returned while we were held up, say by our reader, must not be said to hang. */
static void emit_idle(struct tracer *tracer)
{
	const struct sys_event idle = { .kind = SYS_EV_IDLE, .time = tracer->now };

	collect(tracer);
	handle_stops(tracer);
	tracer->next_idle = idle.time + (TAKE(tracer->busy, false) ? IDLE_NS : QUIET_IDLE_NS);
	engine_emit(&tracer->engine, &idle);
}

/* While stops keep coming, the session gets its turn only with each IDLE event. */
static uint64_t tracer_poll(void *context, uint64_t now)
{
	struct tracer *tracer = context;
	struct session *session = tracer->engine.session;

	tracer->now = now;
	for (handle_stops(tracer); tracer->phase != TRACER_DONE; handle_stops(tracer)) {
		uint64_t until;

		if (tracer->now >= tracer->leave_by) {
			abandon_all(tracer);
			continue;
		}
		until = run_timers(tracer);
		if (tracer->now >= MIN(tracer->next_idle, session->deadline)) {
			emit_idle(tracer);
			return 0;
		}
		if (!poll_for_stops(tracer))
			return tracer->notices.count ? 0 : until;
	}
	tracer->source->has_tracees = false;
	session_stop(session, 0);
	return 0;
}

static const struct source_ops tracer_ops = {
	.start = tracer_start,
	.poll = tracer_poll,
	.signal = tracer_signal,
	.blocked = tracer_blocked,
	.ends_itself = true,
};

static void tracer_free(struct engine *engine)
{
	struct tracer *tracer = container_of(engine, struct tracer, engine);

	/* Seized but never released, it would wait for us in a stop and we for it. */
	if (tracer->tasks && tracer->spawn->pid && tracer->spawn->gate >= 0)
		kill(tracer->spawn->pid, SIGKILL);
	session_freep(&engine->session);
	while (tracer->tasks)
		tracer_remove(tracer, tracer->tasks);
	live_view_deinit(&tracer->live);
	vec_deinit(&tracer->filter);
	vec_deinit(&tracer->queue);
	vec_deinit(&tracer->notices);
	free(tracer);
}

static void prepare_filter(struct tracer *tracer)
{
	const struct sys_settings *settings = tracer->settings;
	struct call_set calls = settings->filter.calls;
	const char *lack = seccomp_lacks();

	if (lack) {
		log_note("--seccomp-bpf is off: %s", lack);
		return;
	}
	if (settings->format.stacks)
		stack_reader_needs(&calls);
	/* So that the printer can say what is not seen. */
	for (enum abi abi = 0; abi < ABIS_TRACED; abi++)
		call_set_add(&calls, abi, sys_call_by_name(abi, "io_uring_setup")->index);
	if (STOP_HIDES_SIGRETURN)
		call_set_add(&calls, ABI_NATIVE,
			     sys_call_by_name(ABI_NATIVE, "rt_sigreturn")->index);
	seccomp_compile(&tracer->filter, &calls);
}

static void prepare_program(void *context)
{
	const struct tracer *tracer = context;
	/* First, since a user without privileges pays for a filter with set-user-ID programs. */
	int err = tracer->filter.count ? seccomp_install(&tracer->filter) : 0;

	if (err) {
		log_note("cannot install the seccomp filter: %s. Leave out --seccomp-bpf.",
			 strerror(-err));
		_exit(126);
	}
	sys_launch_prepare((void *)&tracer->settings->launch);
}

static int open_session(struct tracer *tracer)
{
	const struct sys_settings *settings = tracer->settings;
	const struct target_rules rules = { .follow = settings->follow ? FOLLOW_ALL : FOLLOW_NONE,
					    .ptraced = true,
					    .in_place = settings->daemon,
					    .before_exec = prepare_program,
					    .context = tracer };
	int err = session_open_scope(&tracer->engine.session, &settings->common,
				     &settings->common.target, &rules);
	struct session *session = tracer->engine.session;

	if (err)
		return err;
	if (settings->daemon == SYS_DAEMON_GROUP)
		setpgid(0, 0);
	else if (settings->daemon == SYS_DAEMON_SESSION)
		setsid();
	choose_signals(settings, &session->signals);
	tracer->source = session_add(session, &tracer_ops, tracer);
	tracer->source->has_tracees = true;
	tracer->spawn = &session->target.spawn;
	tracer->awaits_program = tracer->spawn->pid && !settings->daemon;
	return 0;
}

/* The first thing asked for that /proc cannot give, because it is missing or not ours. */
static const char *lacks_procfs(const struct sys_settings *settings)
{
	if (procfs_is_ours())
		return NULL;
	if (sys_names_subjects(settings) || sys_filters_paths(&settings->filter))
		return "paths (-P, --under, --failures, --by file)";
	if (settings->format.stacks)
		return "-k";
	if (settings->follow && settings->common.target.pids.count)
		return "-f with -p";
	if (procfs_finds_tasks())
		return NULL;
	if (settings->format.fd_details)
		return "-y";
	if (sys_wants_comm(settings) || settings->format.pid_details)
		return "tasks' names (-Y, --json)";
	if (settings->format.namespaces)
		return "-e namespace";
	vec_for_each(rule, &settings->injections)
		if ((*rule)->pokes.count || (*rule)->shortens)
			return "poke= and short=";
	return NULL;
}

int sys_ptrace_open(struct engine **engine, const struct sys_settings *settings)
{
	struct tracer *tracer = xnew(struct tracer);

	*engine = &tracer->engine;
	tracer->engine = (struct engine){ .traits.stops = true, .free = tracer_free };
	tracer->engine.traits.misses_operations =
		"the ptrace engine cannot see. Use --engine=bpf, as root, on Linux 6.0 or later.";
	tracer->settings = settings;
	tracer->leave_by = UINT64_MAX;
	live_view_init(&tracer->live, &settings->format);
	procfs_accept_outer();
	if (lacks_procfs(settings))
		return log_error(-ENOENT,
				 "/proc is needed for %s, but is missing or belongs to another PID "
				 "namespace. Mount it, as 'unshare --mount-proc' does.",
				 lacks_procfs(settings));
	if (settings->seccomp)
		prepare_filter(tracer);
	return open_session(tracer);
}
