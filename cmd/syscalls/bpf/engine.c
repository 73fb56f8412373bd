/* The BPF engine: a source whose records go through the tracker. */
#include "cmd/syscalls/engine.h"

#include "cmd/syscalls/bpf/attach.h"
#include "cmd/syscalls/bpf/probes.h"
#include "cmd/syscalls/bpf/throttle.h"
#include "cmd/syscalls/watchdog.h"
#include "core/base/log.h"
#include "core/event/features.h"
#include "core/event/reader.h"
#include "core/os/helper.h"
#include "core/os/procfs.h"

/* With -k, so that a mapped file is opened before it can be deleted. */
#define STACKS_REFRESH_NS (4 * NS_PER_MS)
#define HANGING_SWEEP_NS (200 * NS_PER_MS)
/* In a long batch, how many records pass between looks at the tasks that are held. */
#define RELEASE_EVERY 256

struct bpf_engine {
	struct engine engine;
	const struct sys_settings *settings;
	struct source *source;
	struct sys_probes probes;
	struct throttler *throttler; /* NULL if calls are dropped instead */
	struct tracker *tracker;
	pidvec missing; /* named by -p, but not there */

	unsigned int records;
	uint64_t read_since_release; /* in bytes */
	bool all_ended;
};

/* The programs have been attached already, while there was still time to choose ptrace instead. */
static int start_throttler(void *context)
{
	struct bpf_engine *self = context;
	struct sys_probes *probes = &self->probes;
	int err;

	if (!probes->config.throttle_above)
		return 0;
	err = throttler_start(&self->throttler, probes->obj, probes->config.upper_cpus);
	probes->state->throttler = throttler_pid(self->throttler);
	return err;
}

static const char *loss_remedy(const struct bpf_engine *self)
{
	if (self->probes.state->threads_full)
		return "There was no room for the state of every thread. "
		       "Trace fewer threads, or free some memory.";
	if (self->probes.state->operations_full)
		return "There was no room for the state of every io_uring operation in flight. "
		       "Trace fewer processes, or free some memory.";
	if (self->probes.state->unpaired)
		return "The kernel skipped some of their entries or exits while BPF was busy. "
		       "Stop other BPF tools, or use --engine=ptrace.";
	if (!self->throttler)
		return "Use --on-overflow=wait, raise --buffer-size, or trace fewer calls.";
	return throttler_remedy(self->throttler) ?:
		       "There was no room left before the program could be held back. "
		       "Raise --buffer-size, and detach any debugger.";
}

/* Returns whether tasks are still held or slowed. */
static bool release_if_room(struct bpf_engine *self)
{
	volatile struct sys_state *state = self->probes.state;
	uint64_t backlog;

	if (!self->throttler || !(state->behind_since || throttler_has_tasks(self->throttler))) {
		self->read_since_release = 0;
		return false;
	}
	backlog = stream_backlog(self->source->stream);
	if (backlog <= self->probes.config.throttle_above / 2)
		state->behind_since = 0;
	/* Tasks that are only slowed may take all the room that is made. The others get a turn. */
	else if (self->read_since_release < 2 * backlog)
		return true;
	self->read_since_release = 0;
	throttler_release(self->throttler);
	return state->behind_since;
}

static int engine_start(void *context)
{
	struct bpf_engine *self = context;
	const struct sys_settings *settings = self->settings;
	const struct target *target = self->source->target;
	uint64_t now = self->engine.session->start_time;

	if (target->spawn.pid)
		attach_launched(self->tracker, target->spawn.pid, now);
	vec_for_each(tid, &settings->common.target.pids)
		attach_named(self->tracker, settings, *tid, now);
	vec_for_each(process, &target->processes)
		if (target->adopts)
			attach_named(self->tracker, settings, process->pid, now);
	vec_for_each(pid, &target->descendants)
		attach_named(self->tracker, settings, *pid, now);
	if (settings->common.target.cgroup && !target->processes.count)
		attach_cgroup(self->tracker, settings, target->cgroup_fd,
			      self->probes.state->throttler, now);
	if (self->probes.config.named_threads && tracker_is_empty(self->tracker))
		return log_error(-ESRCH, "the thread that -p names has exited. "
					 "Add -f to trace the other threads of its process.");
	return 0;
}

static void emit_pending(struct bpf_engine *self)
{
	for (const struct sys_event *event; (event = tracker_next(self->tracker));)
		engine_emit(&self->engine, event);
}

/* Its lookups would be shown, and each would have to be looked up in turn. */
static bool is_our_own(const struct bpf_engine *self, const struct record *record)
{
	const struct sys_record *head = record->data;

	return unlikely(self->settings->common.target.cgroup) && record->size >= sizeof(*head) &&
	       helper_has_pid(head->pid);
}

static void take_record(void *context, const struct record *record)
{
	struct bpf_engine *self = context;

	self->read_since_release += record->size;
	if (unlikely(!(++self->records % RELEASE_EVERY)))
		release_if_room(self);
	if (self->probes.stacks && user_stacks_tidy_is_due(self->probes.stacks)) {
		tracker_keep_stacks(self->tracker);
		user_stacks_tidy(self->probes.stacks);
	}
	if (self->probes.stacks && user_stacks_feed(self->probes.stacks, record))
		return;
	if (unlikely(record->kind == RECORD_LOST))
		engine_emit(&self->engine, &(struct sys_event){ .kind = SYS_EV_LOST,
								.time = record->time,
								.lost = record->lost });
	else if (record->kind == RECORD_EVENT && !is_our_own(self, record))
		tracker_feed(self->tracker, record);
	emit_pending(self);
}

static bool all_have_ended(struct bpf_engine *self)
{
	const struct target *target = self->source->target;

	/* A thread has no pidfd to wait on. */
	if (self->probes.config.named_threads && !target->spawn.pid &&
	    tracker_is_empty(self->tracker))
		return true;
	return target_has_ended(target) &&
	       !sys_probes_any_alive(&self->probes, timebase_now(&self->engine.session->timebase));
}

static uint64_t engine_poll(void *context, uint64_t now)
{
	struct bpf_engine *self = context;

	emit_pending(self);
	tracker_catch_up(self->tracker, now);
	emit_pending(self);
	engine_emit(&self->engine, &(struct sys_event){ .kind = SYS_EV_IDLE, .time = now });
	if (all_have_ended(self))
		session_stop(self->engine.session, 0);
	if (release_if_room(self))
		return 0;
	return self->probes.stacks ? now + STACKS_REFRESH_NS : UINT64_MAX;
}

static void engine_tick(void *context)
{
	struct bpf_engine *self = context;

	sys_probes_send_hanging(&self->probes, sys_blocked_time(&self->settings->filter));
}

static bool engine_signal(void *context, int signal, int code)
{
	const struct bpf_engine *self = context;

	return !printer_signal(self->engine.printer, signal) &&
	       sys_signal_ends_trace(self->settings, code);
}

/* From here on the tasks run as if untraced. */
static void engine_stop(void *context)
{
	struct bpf_engine *self = context;

	watchdog_relax();
	self->all_ended = all_have_ended(self);
	sys_probes_send_hanging(&self->probes, self->settings->filter.min);
	self->engine.session->loss_remedy = loss_remedy(self);
	/* A thread that is to be restarted waits only while the probes are on. */
	throttler_free(TAKE_PTR(self->throttler));
}

static void engine_drained(void *context)
{
	struct bpf_engine *self = context;
	uint64_t now = timebase_now(&self->engine.session->timebase);

	emit_pending(self);
	self->engine.saw_operations = self->probes.state->rings_used;
	tracker_leave(self->tracker, now, self->all_ended);
	emit_pending(self);
	for (unsigned int row = 0; self->engine.traits.counts && row < ABI_COUNT * SYS_ROWS;
	     row++) {
		struct sys_total total = sys_probes_total(&self->probes, row);

		engine_emit(&self->engine, &(struct sys_event){ .kind = SYS_EV_TOTAL,
								.time = now,
								.abi = row / SYS_ROWS,
								.nr = row % SYS_ROWS,
								.total = &total });
	}
}

static const struct source_ops engine_ops = {
	.attach = start_throttler,
	.start = engine_start,
	.event = take_record,
	.sideband = take_record,
	.lost = take_record,
	.poll = engine_poll,
	.tick = engine_tick,
	.signal = engine_signal,
	.stop = engine_stop,
	.drained = engine_drained,
	.ends_itself = true,
};

static void engine_detach(struct engine *engine)
{
	throttler_stop(container_of(engine, struct bpf_engine, engine)->throttler);
	target_enable(&engine->session->target, false);
}

static void engine_free(struct engine *engine)
{
	struct bpf_engine *self = container_of(engine, struct bpf_engine, engine);

	throttler_free(self->throttler);
	session_free(engine->session);
	tracker_free(self->tracker);
	sys_probes_deinit(&self->probes);
	vec_deinit(&self->missing);
	free(self);
}

/* The kernel selects whole processes first, so a thread stands for its own. */
static int open_scope(struct bpf_engine *self)
{
	const struct sys_settings *settings = self->settings;
	const struct target_rules rules = { .follow = settings->follow ? FOLLOW_ALL : FOLLOW_NONE,
					    .see_launch = true,
					    .before_exec = sys_launch_prepare,
					    .context = (void *)&settings->launch };
	struct target_options scope = { .children = settings->common.target.children,
					.cgroup = settings->common.target.cgroup,
					.program = settings->common.target.program };
	bool any_alive = scope.program;
	int err;

	vec_for_each(tid, &settings->common.target.pids)
		any_alive |= procfs_has_living_thread(*tid);
	vec_for_each(tid, &settings->common.target.pids) {
		/* With none alive, target_init() says why. */
		if (any_alive && !procfs_has_living_thread(*tid))
			vec_push(&self->missing, *tid);
		else
			vec_push(&scope.pids, procfs_process_of(*tid));
	}
	err = session_open_scope(&self->engine.session, &settings->common, &scope, &rules);
	vec_deinit(&scope.pids);
	return err;
}

const char *sys_bpf_lacks(void)
{
	const char *lack = feature_lacks_bpf() ?: feature_lacks_btf();

	lack = lack ?: feature_lacks_perf_buffers();
	/* Of all that the probes use, bpf_loop() came last. */
	return lack ?: feature_lacks_loops();
}

/* All that the kernel may refuse. Tracing is still off, and the program held. */
static int install(struct bpf_engine *self, bool optional)
{
	struct sys_probes *probes = &self->probes;
	const struct target_options *scope = &self->settings->common.target;
	const char *lack = sys_bpf_lacks();
	int err;

	if (!lack && self->settings->format.stacks)
		lack = feature_lacks_user_stacks();
	if (lack)
		return log_error(-EPERM, "%s", lack);
	reader_lift_descriptor_limit(true);
	err = sys_probes_load(probes, self->settings, self->source);
	if (!err && optional && !scope->pids.count && tracepoints_relay_calls(probes->obj))
		return log_error(-EOPNOTSUPP, "without tracefs this kernel can skip calls.");
	if (!err && probes->config.looks_up && !probes->state->names.buckets) {
		log_note("BPF cannot look names up on this kernel, so a symlink that changes can "
			 "mislead -P and --under. Use --engine=ptrace.");
		err = optional ? -EOPNOTSUPP : 0;
	}
	self->engine.traits.misses_operations = probes->uring.lack;
	err = err ?: uring_attach(&probes->uring, &self->source->links);
	return err ?: loader_attach(probes->obj, &self->source->links);
}

int sys_bpf_open(struct engine **engine, const struct sys_settings *settings, bool optional)
{
	struct bpf_engine *self = xnew(struct bpf_engine);
	int err;

	*engine = &self->engine;
	self->engine = (struct engine){
		.traits.counts = !sys_wants_calls(settings),
		.free = engine_free,
		.detach = engine_detach,
	};
	self->settings = settings;
	err = open_scope(self);
	if (err)
		return err;
	sigaddset(&self->engine.session->signals, SIGQUIT);
	self->source = session_add(self->engine.session, &engine_ops, self);
	self->source->interval = settings->filter.min ? HANGING_SWEEP_NS : 0;
	if (optional)
		log_withhold();
	err = install(self, optional);
	log_release(!err);
	if (err)
		return optional ? SYS_BPF_REFUSED : err;
	vec_for_each(tid, &self->missing)
		log_note("there is no process %d, so only the others are traced.", *tid);
	self->tracker = tracker_new(settings, self->probes.config.stashes, self->probes.stacks);
	return 0;
}
