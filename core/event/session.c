#include "core/event/session.h"

#include "core/base/log.h"
#include "core/base/stall.h"
#include "core/event/reader.h"
#include "core/out/sink.h"

/* Default buffers shrink, down to the floor, so that all of them together fit the budget. */
#define BUFFER_BUDGET (64 << 20)
#define BUFFER_FLOOR (256 << 10)
/* A ptracer's waits last microseconds, so not each can be preceded by a write. */
#define FLUSH_NS (STREAM_REFRESH_NS - 10 * NS_PER_MS)

#define for_each_source(source, session)         \
	vec_for_each(each_, &(session)->sources) \
		for (struct source *source = *each_; source; source = NULL)

int session_open_scope(struct session **result, const struct session_options *options,
		       const struct target_options *scope, const struct target_rules *rules)
{
	struct session *session = *result = xnew(struct session);

	session->options = options;
	sigemptyset(&session->signals);
	sigaddset(&session->signals, SIGHUP);
	sigaddset(&session->signals, SIGINT);
	sigaddset(&session->signals, SIGTERM);
	timebase_init(&session->timebase);
	return target_init(&session->target, scope, rules);
}

int session_open_output(struct session *session, const struct output_options *options,
			int default_fd)
{
	const char *timeline = options->timeline;
	_cleanup_(freep) char *inherited = xasprintf("/dev/fd/%d", default_fd);
	const char *path = options->path ?: default_fd == STDOUT_FILENO ? OUTPUT_STDOUT : inherited;
	int err = output_open(&session->out, options, default_fd);

	if (err || !timeline)
		return err;
	if (!strcmp(timeline, path) || out_file_is(timeline, path))
		return log_usage(
			"the timeline and the output would both go to %s. Give each its own file.",
			timeline);
	return timeline_open(&session->out.tee, timeline);
}

int session_open(struct session **result, const struct session_options *options)
{
	int err = session_open_scope(result, options, &options->target,
				     &(struct target_rules){ FOLLOW_LAUNCHED });

	/* The held process would find out too, but only once the output file is emptied. */
	err = err ?: loader_check() ?: spawn_check(options->target.program);
	if (err)
		return err;
	reader_prepare();
	return session_open_output(*result, &options->output, STDOUT_FILENO);
}

void session_free(struct session *session)
{
	stall_unwatch();
	for_each_source(source, session)
		source_free(source);
	vec_deinit(&session->sources);
	target_deinit(&session->target);
	if (session->out.tee)
		session->out.tee->free(session->out.tee);
	output_deinit(&session->out);
	waiter_deinit(&session->waiter);
	free(session);
}

struct source *session_add(struct session *session, const struct source_ops *ops, void *context)
{
	struct source *source = xnew(struct source);

	*source = (struct source){ .ops = ops, .context = context, .target = &session->target };
	vec_push(&session->sources, source);
	return source;
}

size_t session_buffer_size(const struct session *session, size_t wanted)
{
	size_t fitted = stream_fit_size(wanted, BUFFER_FLOOR, BUFFER_BUDGET);

	return session->options->buffer_size ?: fitted;
}

static uint64_t now_of(const struct session *session)
{
	return timebase_now(&session->timebase);
}

uint64_t session_time(const struct session *session)
{
	return session_time_of_day(session, now_of(session));
}

void session_stop(struct session *session, int err)
{
	session->error = session->error ?: err;
	if (TAKE(session->over, true))
		return;
	session->next_wake = 0;
	for_each_source(source, session)
		if (source->ops->stop)
			source->ops->stop(source->context);
	err = target_enable(&session->target, false);
	session->error = session->error ?: err;
	for_each_source(source, session)
		if (source->obj)
			source->skipped = tracepoints_skipped(source->obj);
}

static bool scope_has_ended(const struct session *session)
{
	for_each_source(source, session)
		if (source->ops->ends_itself)
			return false;
	return target_has_ended(&session->target);
}

static bool signal_ends_trace(const struct session *session, struct wakeup wakeup)
{
	bool ends = wakeup.signal;

	for_each_source(source, session)
		if (ends && source->ops->signal)
			ends = source->ops->signal(source->context, wakeup.signal, wakeup.code);
	return ends;
}

/* Stop if a signal, the deadline or the end of the scope says so. Returns that signal, or 0. */
static int check_for_end(struct session *session, struct wakeup wakeup)
{
	int signal = signal_ends_trace(session, wakeup) ? wakeup.signal : 0;
	bool late = now_of(session) >= session->deadline;

	if (session->waiter.program_ended)
		spawn_reap(&session->target.spawn);
	if (signal || late)
		stall_note_ending(signal, wakeup.code);
	if (late)
		session->deadline = UINT64_MAX;
	if (!session->over && (signal || late || scope_has_ended(session))) {
		session->signal = signal;
		session_stop(session, 0);
	}
	return signal;
}

static bool tell_blocked(const struct session *session)
{
	bool defer = false;

	for_each_source(source, session)
		defer |= source->ops->blocked && source->ops->blocked(source->context);
	return defer;
}

static void detach_all(struct session *session)
{
	for_each_source(source, session)
		loader_detach(&source->links);
}

static bool during_write(void *context)
{
	struct session *session = context;

	check_for_end(session, waiter_peek(&session->waiter));
	/* Even a probe that is switched off costs something, and this wait may be long. */
	if (session->over && stall_is_waiting()) {
		detach_all(session);
		spawn_release(&session->target.spawn);
	}
	return tell_blocked(session);
}

int session_start(struct session *session)
{
	uint64_t duration = session->options->duration, now;
	int err = 0;

	for_each_source(source, session)
		if (!err && source->ops->attach)
			err = source->ops->attach(source->context);
		else if (!err && source->obj)
			err = loader_attach(source->obj, &source->links);
	if (err)
		return err;
	waiter_init(&session->waiter, &session->target, &session->signals);
	for_each_source(source, session)
		if (!err && source->stream)
			err = waiter_watch(&session->waiter, stream_poll_fd(source->stream));
	session->start_time = now_of(session);
	err = err ?: waiter_watch_processes(&session->waiter);
	err = err ?: target_enable(&session->target, true);
	for_each_source(source, session)
		if (!err && source->ops->start)
			err = source->ops->start(source->context);
	now = now_of(session);
	for_each_source(source, session)
		source->next_tick = source->interval ? now + source->interval : UINT64_MAX;
	session->deadline = duration ? now + duration : UINT64_MAX;
	if (!err)
		stall_watch(during_write, session);
	return err;
}

/* The source whose next record, or the oldest that it may yet get, comes first. */
static struct source *earliest(const struct session *session)
{
	struct source *first = NULL;

	for_each_source(source, session)
		if (source->stream &&
		    (!first || stream_next_time(source->stream) < stream_next_time(first->stream)))
			first = source;
	return first;
}

static void dispatch(struct session *session, struct source *source, const struct record *record)
{
	const struct source_ops *ops = source->ops;

	if (likely(record->kind == RECORD_EVENT)) {
		ops->event(source->context, record);
	} else if (record->kind == RECORD_SIDEBAND) {
		if (ops->sideband)
			ops->sideband(source->context, record);
	} else if (ops->lost) {
		ops->lost(source->context, record);
	} else {
		session->loss_remedy =
			"Raise --buffer-size, narrow the scope, or write to a faster file.";
		output_lost(&session->out, session_time_of_day(session, record->time), record->lost,
			    "events");
	}
}

static void read_streams(struct session *session, uint64_t now)
{
	const struct record *record;
	struct source *first;

	for_each_source(source, session)
		if (source->stream)
			stream_refresh(source->stream, now, session->over);
	while ((first = earliest(session)) && (record = stream_next(first->stream)))
		dispatch(session, first, record);
}

void session_catch_up(struct session *session)
{
	read_streams(session, now_of(session));
}

/* Returns when the source wants to be polled again. */
static uint64_t poll_source(struct session *session, struct source *source, uint64_t now)
{
	uint64_t next = UINT64_MAX;

	if (source->ops->poll)
		next = source->ops->poll(source->context, now);
	if (session->over)
		return next;
	if (now >= source->next_tick) {
		source->next_tick += roundup(now + 1 - source->next_tick, source->interval);
		source->ops->tick(source->context);
		session->next_flush = 0;
	}
	if (source->stream && stream_settle(source->stream))
		return 0;
	if (source->stream)
		next = MIN(next, now + STREAM_REFRESH_NS);
	return MIN(next, source->next_tick);
}

static void poll_sources(struct session *session, uint64_t now)
{
	uint64_t next = UINT64_MAX;

	for_each_source(source, session)
		if (!session->over || source->has_tracees) {
			uint64_t wanted = poll_source(session, source, now);

			next = MIN(next, wanted);
		}
	session->next_wake = session->over ? MIN(next, now + FLUSH_NS) : next;
}

/* `step` is output_flush() or output_check_reader(). A failure ends the trace. */
static void for_outputs(struct session *session, int (*step)(struct output *))
{
	struct sink *tee = session->out.tee;

	if (step(&session->out) || (tee && step(tee->out)))
		session_stop(session, 0);
}

static void wait_for_work(struct session *session)
{
	uint64_t now = now_of(session), until;

	if (now >= session->next_flush) {
		session->next_flush = now + FLUSH_NS;
		for_outputs(session, output_flush);
		for_outputs(session, output_check_reader);
		now = now_of(session);
	}
	until = MIN(session->next_wake, session->deadline);
	check_for_end(session, waiter_wait(&session->waiter, until - MIN(until, now)));
	timebase_sync(&session->timebase);
}

static bool is_running(const struct session *session)
{
	for_each_source(source, session)
		if (source->has_tracees)
			return true;
	return !session->over;
}

void session_run(struct session *session)
{
	uint64_t now = session->start_time;

	output_start(&session->out, session_time_of_day(session, now));
	for_outputs(session, output_flush);
	poll_sources(session, now);
	if (!session->over)
		spawn_release(&session->target.spawn);
	for (; is_running(session); poll_sources(session, now)) {
		wait_for_work(session);
		now = now_of(session);
		if (!session->over)
			read_streams(session, now);
	}
	session->deadline = UINT64_MAX;
	session_catch_up(session);
	for_each_source(source, session)
		if (source->ops->drained)
			source->ops->drained(source->context);
}

static void report_skipped(struct session *session, uint64_t now)
{
	uint64_t nested = 0, preempted = 0;

	for_each_source(source, session) {
		nested += source->ops->covers_misses ? 0 : source->skipped.nested;
		preempted += source->skipped.preempted;
	}
	if (nested && target_is_everything(&session->target))
		output_lost(&session->out, now, TAKE(nested, 0),
			    "events that came while BPF was busy on their CPU");
	output_skipped(&session->out, now, nested + preempted);
}

int session_close_output(struct session *session)
{
	/* One that a refused start has left alone stays so. */
	struct sink *tee =
		session->out.tee && session->out.tee->out->begun ? session->out.tee : NULL;
	uint64_t now = session_time(session);
	int err;

	report_skipped(session, now);
	if (tee)
		tee->finish(tee);
	err = output_finish(&session->out, now,
			    session->loss_remedy ?: "Narrow the scope, or choose a rarer event.");
	return (tee ? output_close(tee->out) : 0) ?: err;
}

static bool program_has_ended(const struct session *session)
{
	return session->waiter.program_ended || session->target.spawn.reaped;
}

/* Until the time `until`, or a signal that would end a trace. */
static void await_program(struct session *session, uint64_t until)
{
	for (uint64_t now; !program_has_ended(session) && (now = now_of(session)) < until;) {
		tell_blocked(session);
		if (!program_has_ended(session) &&
		    check_for_end(session,
				  waiter_wait(&session->waiter, MIN(until - now, NS_PER_SEC))))
			return;
	}
}

int session_status(struct session *session, int output_error)
{
	struct spawn *spawn = &session->target.spawn;
	bool awaitable = spawn->pid && spawn->gate < 0 && !session->target.rules.in_place;
	int status = 0;

	detach_all(session);
	if (awaitable && session->signal)
		await_program(session, now_of(session) + SPAWN_GRACE_NS);
	else if (awaitable && output_broke(output_error))
		await_program(session, UINT64_MAX);
	if (program_has_ended(session))
		status = spawn_wait(spawn);
	else if (spawn->pid && session->signal)
		status = 128 + session->signal;
	return output_error ?: session->error ?: status;
}

int session_finish(struct session *session)
{
	const struct spawn *spawn = &session->target.spawn;
	int status = session_status(session, session_close_output(session));

	if (spawn->pid && spawn->gate < 0 && !program_has_ended(session) && !session->signal &&
	    !session->out.error)
		log_note("tracing has ended; the program runs on as process %d", spawn->pid);
	if (session->target.left_out_children)
		target_hint_at_children();
	return status;
}
