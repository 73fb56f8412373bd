/* The BPF engine: starting, reading the stream in batches, and leaving. */
#include "cmd/syscalls/bpf/attach.h"
#include "cmd/syscalls/bpf/probes.h"
#include "cmd/syscalls/bpf/throttle.h"
#include "cmd/syscalls/watchdog.h"
#include "core/base/log.h"
#include "core/base/stall.h"
#include "core/event/features.h"
#include "core/event/reader.h"
#include "core/event/waiter.h"
#include "core/os/helper.h"
#include "core/os/procfs.h"

#include <signal.h>

/* With -k, so that a mapped file is opened before it can be deleted. */
#define STACKS_REFRESH_NS (4 * NS_PER_MS)
/* In a long batch, how many records pass between looks at the tasks that are held. */
#define RELEASE_EVERY 256

enum phase {
	PHASE_READY,
	PHASE_READING,
	PHASE_CAUGHT_UP, /* the batch has been read */
	PHASE_IDLE,
	PHASE_DRAINING,
	PHASE_LEAVING,
	PHASE_TOTALS,
};

struct bpf_engine {
	struct engine engine;
	const struct sys_settings *settings;
	struct timebase timebase;
	struct target target;
	pidvec missing; /* named by -p, but not there */
	struct sys_probes probes;
	struct throttler *throttler; /* NULL if calls are dropped instead */
	struct tracker *tracker;
	struct waiter waiter;

	enum phase phase;
	uint64_t refreshed, deadline;
	unsigned int records, next_row;
	bool stop_wanted, all_ended, switched_off;
	uint64_t read_since_release; /* in bytes */
	int error;

	struct sys_event event;
	struct sys_total total;
};

static struct bpf_engine *engine_of(struct engine *engine)
{
	return container_of(engine, struct bpf_engine, engine);
}

static int start_throttler(struct bpf_engine *self)
{
	struct sys_probes *probes = &self->probes;
	int err;

	if (!probes->config.throttle_above)
		return 0;
	err = throttler_start(&self->throttler, probes->obj, probes->config.upper_cpus);
	probes->state->throttler = throttler_pid(self->throttler);
	return err;
}

static void engine_stop(struct engine *engine)
{
	engine_of(engine)->stop_wanted = true;
}

static const char *loss_remedy(const struct bpf_engine *self)
{
	if (self->probes.state->threads_full)
		return "There was no room for the state of every thread. "
		       "Trace fewer threads, or free some memory.";
	if (self->probes.state->unpaired)
		return "The kernel skipped some of their entries or exits while BPF was busy. "
		       "Stop other BPF tools, or use --engine=ptrace.";
	if (!self->throttler)
		return "Use --on-overflow=wait, raise --buffer-size, or trace fewer calls.";
	return throttler_remedy(self->throttler) ?:
		       "There was no room left before the program could be held back. "
		       "Raise --buffer-size, and detach any debugger.";
}

/* From here on the tasks run as if untraced. */
static void switch_off(struct bpf_engine *self)
{
	if (TAKE(self->switched_off, true))
		return;
	watchdog_relax();
	self->engine.loss_remedy = loss_remedy(self);
	/* A thread that is to be restarted waits only while the probes are on. */
	throttler_free(TAKE_PTR(self->throttler));
	self->error = target_enable(&self->target, false);
	self->engine.skipped = sys_probes_skipped(&self->probes);
	self->engine.left_out_children = self->target.left_out_children;
}

static void engine_let_go(struct engine *engine)
{
	struct bpf_engine *self = engine_of(engine);

	throttler_stop(self->throttler);
	target_enable(&self->target, false);
}

static void begin_draining(struct bpf_engine *self)
{
	self->phase = PHASE_DRAINING;
	self->deadline = UINT64_MAX;
	switch_off(self);
	self->refreshed = timebase_now(&self->timebase);
	stream_refresh(self->probes.stream, self->refreshed, true);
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
	backlog = stream_backlog(self->probes.stream);
	if (backlog <= self->probes.config.throttle_above / 2)
		state->behind_since = 0;
	/* Tasks that are only slowed may take all the room that is made. The others get a turn. */
	else if (self->read_since_release < 2 * backlog)
		return true;
	self->read_since_release = 0;
	throttler_release(self->throttler);
	return state->behind_since;
}

static void heed(struct bpf_engine *self, struct wakes wakes)
{
	if (self->waiter.program_ended)
		spawn_reap(&self->target.spawn);
	if (wakes.signal && sys_signal_ends_trace(self->settings, wakes.signal_code)) {
		stall_note_ending(wakes.signal, wakes.signal_code);
		if (!self->switched_off)
			self->engine.interrupted = wakes.signal;
		self->stop_wanted = true;
	}
	if (timebase_now(&self->timebase) >= self->deadline) {
		stall_note_ending(0, 0);
		self->deadline = UINT64_MAX;
		self->stop_wanted = true;
	}
}

/* Called from inside writes. */
static bool attend(void *context)
{
	struct bpf_engine *self = context;

	heed(self, waiter_peek(&self->waiter));
	if (self->stop_wanted)
		switch_off(self);
	/* Every call on the machine pays for the probes, and this wait may be long. */
	if (self->stop_wanted && stall_is_waiting()) {
		spawn_release(&self->target.spawn);
		loader_detach(&self->probes.links);
	}
	return false;
}

static int engine_start(struct engine *engine)
{
	struct bpf_engine *self = engine_of(engine);
	const struct sys_settings *settings = self->settings;
	struct sys_probes *probes = &self->probes;
	uint64_t now;
	int err;

	err = start_throttler(self);
	err = err ?: waiter_init(&self->waiter, &self->target, probes->stream, SIGQUIT);
	signal(SIGTTOU, SIG_IGN);
	now = timebase_now(&self->timebase);
	err = err ?: target_enable(&self->target, true);
	if (err)
		return err;
	self->deadline = settings->common.duration ? now + settings->common.duration : UINT64_MAX;
	stall_watch(attend, self);
	if (engine->program)
		attach_launched(self->tracker, engine->program, now);
	vec_for_each(tid, &settings->common.target.pids)
		attach_named(self->tracker, settings, *tid, now);
	vec_for_each(process, &self->target.processes)
		if (self->target.adopts)
			attach_named(self->tracker, settings, process->pid, now);
	vec_for_each(pid, &self->target.descendants)
		attach_named(self->tracker, settings, *pid, now);
	if (settings->common.target.cgroup && !self->target.processes.count)
		attach_cgroup(self->tracker, settings, self->target.cgroup_fd,
			      probes->state->throttler, now);
	if (probes->config.named_threads && tracker_is_empty(self->tracker))
		return log_error(-ESRCH, "the thread that -p names has exited. "
					 "Add -f to trace the other threads of its process.");
	return 0;
}

static bool all_have_ended(struct bpf_engine *self)
{
	const struct target *target = &self->target;

	/* A thread has no pidfd to wait on. */
	if (self->probes.config.named_threads && !self->engine.program &&
	    tracker_is_empty(self->tracker))
		return true;
	return target->processes.count && !target->running &&
	       !sys_probes_any_alive(&self->probes, self->refreshed);
}

static void wait_for_records(struct bpf_engine *self)
{
	uint64_t left = self->deadline - MIN(self->deadline, timebase_now(&self->timebase));
	uint64_t period = self->probes.stacks ? STACKS_REFRESH_NS : STREAM_REFRESH_NS;
	uint64_t wait = release_if_room(self) ? 0 : MIN(period, left);

	if (!all_have_ended(self))
		heed(self, waiter_wait(&self->waiter, wait));
	timebase_sync(&self->timebase);
	self->refreshed = timebase_now(&self->timebase);
	self->all_ended = all_have_ended(self);
	self->stop_wanted |= self->all_ended;
	self->phase = PHASE_READING;
	stream_refresh(self->probes.stream, self->refreshed, false);
}

static const struct sys_event *own_event(struct bpf_engine *self, struct sys_event event)
{
	self->event = event;
	return &self->event;
}

static const struct sys_event *next_total(struct bpf_engine *self)
{
	while (self->engine.counts && self->next_row < ABI_COUNT * SYS_ROWS) {
		unsigned int row = self->next_row++;

		self->total = sys_probes_total(&self->probes, row);
		if (self->total.calls)
			return own_event(self, (struct sys_event){ .kind = SYS_EV_TOTAL,
								   .time = self->refreshed,
								   .abi = row / SYS_ROWS,
								   .nr = row % SYS_ROWS,
								   .total = &self->total });
	}
	return NULL;
}

static const struct sys_event *lost_event(struct bpf_engine *self, uint64_t time, uint64_t count)
{
	return own_event(self,
			 (struct sys_event){ .kind = SYS_EV_LOST, .time = time, .lost = count });
}

/* Its lookups would be shown, and each would have to be looked up in turn. */
static bool is_our_own(const struct bpf_engine *self, const struct record *record)
{
	const struct sys_record *head = record->data;

	return unlikely(self->settings->common.target.cgroup) && record->size >= sizeof(*head) &&
	       helper_has_pid(head->pid);
}

static const struct sys_event *take_record(struct bpf_engine *self, const struct record *record)
{
	self->read_since_release += record->size;
	if (unlikely(!(++self->records % RELEASE_EVERY)))
		release_if_room(self);
	if (self->probes.stacks && stack_namer_feed(self->probes.stacks, record))
		return NULL;
	if (unlikely(record->kind == RECORD_LOST))
		return lost_event(self, record->time, record->lost);
	if (record->kind == RECORD_EVENT && !is_our_own(self, record))
		tracker_feed(self->tracker, record);
	return NULL;
}

/* With no record at hand: go on to the next phase, which may begin with an event. */
static const struct sys_event *advance(struct bpf_engine *self)
{
	switch (self->phase) {
	case PHASE_READY:
		spawn_release(&self->target.spawn);
		self->phase = PHASE_IDLE;
		return NULL;
	case PHASE_READING:
		tracker_catch_up(self->tracker, self->refreshed);
		self->phase = PHASE_CAUGHT_UP;
		return NULL;
	case PHASE_CAUGHT_UP:
		self->phase = PHASE_IDLE;
		return own_event(
			self, (struct sys_event){ .kind = SYS_EV_IDLE, .time = self->refreshed });
	case PHASE_IDLE:
		wait_for_records(self);
		return NULL;
	case PHASE_DRAINING:
		tracker_leave(self->tracker, self->refreshed, self->all_ended);
		self->phase = PHASE_LEAVING;
		return NULL;
	default:
		self->phase = PHASE_TOTALS;
		return NULL;
	}
}

static int engine_next(struct engine *engine, const struct sys_event **event)
{
	struct bpf_engine *self = engine_of(engine);
	const struct record *record;

	while (!(*event = tracker_next(self->tracker))) {
		if (unlikely(self->stop_wanted) && self->phase < PHASE_DRAINING)
			begin_draining(self);
		if (unlikely(self->phase == PHASE_TOTALS))
			return (*event = next_total(self)) ? 1 : self->error;
		record = stream_next(self->probes.stream);
		*event = record ? take_record(self, record) : advance(self);
		if (*event)
			break;
	}
	return 1;
}

static int engine_finish(struct engine *engine, bool lingers)
{
	struct bpf_engine *self = engine_of(engine);

	loader_detach(&self->probes.links);
	return waiter_program_status(&self->waiter, engine->interrupted, lingers);
}

static void engine_free(struct engine *engine)
{
	struct bpf_engine *self = engine_of(engine);

	stall_unwatch();
	throttler_free(self->throttler);
	tracker_free(self->tracker);
	sys_probes_deinit(&self->probes);
	target_deinit(&self->target);
	waiter_deinit(&self->waiter);
	vec_deinit(&self->missing);
	free(self);
}

/* The kernel selects whole processes first, so a thread stands for its own. */
static int open_target(struct bpf_engine *self)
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
		any_alive |= attach_has_threads(*tid);
	vec_for_each(tid, &settings->common.target.pids) {
		/* With none alive, target_init() says why. */
		if (any_alive && !attach_has_threads(*tid))
			vec_push(&self->missing, *tid);
		else
			vec_push(&scope.pids, procfs_process_of(*tid));
	}
	err = target_init(&self->target, &scope, &rules);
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
	err = sys_probes_load(probes, self->settings, &self->target);
	if (!err && optional && !scope->pids.count && tracepoints_relay_calls(probes->obj))
		return log_error(-EOPNOTSUPP, "without tracefs this kernel can skip calls.");
	if (!err && probes->config.looks_up && !probes->state->names.buckets) {
		log_note("BPF cannot look names up on this kernel, so a symlink that changes can "
			 "mislead -P and --under. Use --engine=ptrace.");
		err = optional ? -EOPNOTSUPP : 0;
	}
	return err ?: loader_attach(probes->obj, &probes->links);
}

int sys_bpf_open(struct engine **engine, const struct sys_settings *settings, bool optional)
{
	struct bpf_engine *self = xnew(struct bpf_engine);
	int err;

	*engine = &self->engine;
	self->engine = (struct engine){
		.start = engine_start,
		.next = engine_next,
		.stop = engine_stop,
		.finish = engine_finish,
		.free = engine_free,
		.let_go = engine_let_go,
		.timebase = &self->timebase,
		.counts = !sys_wants_calls(settings),
	};
	self->settings = settings;
	timebase_init(&self->timebase);
	err = open_target(self);
	if (err)
		return err;
	if (optional)
		log_withhold();
	err = install(self, optional);
	log_release(!err);
	if (err)
		return optional ? SYS_BPF_REFUSED : err;
	vec_for_each(tid, &self->missing)
		log_note("there is no process %d, so only the others are traced.", *tid);
	self->engine.program = self->target.spawn.pid;
	self->tracker = tracker_new(settings, self->probes.config.outcomes, self->probes.stacks);
	return 0;
}
