#include "core/event/session.h"

#include "core/base/log.h"
#include "core/base/stall.h"
#include "core/event/reader.h"

/* Default buffers shrink, down to the floor, so that all of them together fit the budget. */
#define BUFFER_BUDGET (64 << 20)
#define BUFFER_FLOOR (256 << 10)

int session_open(struct session **result, const struct session_options *options,
		 const struct session_rules *rules)
{
	struct session *session = *result = xnew(struct session);
	int err;

	session->options = options;
	session->rules = *rules;
	err = target_init(&session->target, &options->target, &(struct target_rules){ FOLLOW_LAUNCHED }) ?:
		      loader_check();
	/* The held process would find out too, but only once the output file is emptied. */
	err = err ?: spawn_check(options->target.program);
	if (err)
		return err;

	reader_settle_in();
	session->open_options = slim_types_init(&session->types);
	timebase_init(&session->timebase);
	return output_open(&session->out, &options->output, STDOUT_FILENO);
}

void session_free(struct session *session)
{
	stall_unwatch();
	loader_detach(&session->links);
	stream_free(session->stream);
	target_deinit(&session->target);
	output_deinit(&session->out);
	slim_types_deinit(&session->types);
	waiter_deinit(&session->waiter);
	free(session);
}

static size_t buffer_size(const struct session *session)
{
	size_t fitted = stream_fit_size(session->rules.buffer_size, BUFFER_FLOOR, BUFFER_BUDGET);

	return session->options->buffer_size ?: fitted;
}

int session_load(struct session *session, struct bpf_object *obj)
{
	bool streams = stream_configure(obj);
	int err;

	session->obj = obj;
	err = target_configure(&session->target, obj) ?: loader_load(obj, &session->types);
	slim_types_deinit(&session->types);
	err = err ?: target_fill(&session->target, obj);
	if (!err && streams)
		err = stream_open(&session->stream, obj, buffer_size(session),
				  session->rules.eager);
	return err;
}

/* Switch tracing off, if it is over. */
static void heed(struct session *session, struct wakes wakes)
{
	const struct target *target = &session->target;
	bool late = timebase_now(&session->timebase) >= session->deadline;

	if (session->waiter.program_ended)
		spawn_reap(&session->target.spawn);
	if (wakes.signal || late)
		stall_note_ending(wakes.signal, wakes.signal_code);
	if (late)
		session->deadline = UINT64_MAX;
	if (session->over)
		return;
	session->signal = wakes.signal;
	session->interrupted = wakes.signal || wakes.reader_gone;
	session->over = session->interrupted || late || session->out.error ||
			(target->processes.count && !target->running);
	if (!session->over)
		return;
	session->error = target_enable(&session->target, false);
	session->skipped = tracepoints_skipped(session->obj);
}

/* Called from inside writes. */
static bool attend(void *context)
{
	struct session *session = context;

	heed(session, waiter_peek(&session->waiter));
	/* Even a probe that is switched off costs something, and this wait may be long. */
	if (session->over && stall_is_waiting()) {
		loader_detach(&session->links);
		spawn_release(&session->target.spawn);
	}
	return false;
}

int session_start(struct session *session)
{
	int err = loader_attach(session->obj, &session->links);
	uint64_t now = timebase_now(&session->timebase);

	err = err ?: waiter_init(&session->waiter, &session->target, session->stream, 0);
	err = err ?: waiter_watch_reader(&session->waiter, session->out.fd);
	err = err ?: target_enable(&session->target, true);
	if (err)
		return err;
	session->deadline =
		session->options->duration ? now + session->options->duration : UINT64_MAX;
	session->next_tick = session->rules.interval ? now + session->rules.interval : UINT64_MAX;
	stall_watch(attend, session);
	output_start(&session->out, timebase_to_wall(&session->timebase, now));
	return 0;
}

uint64_t session_time(const struct session *session)
{
	return timebase_to_wall(&session->timebase, timebase_now(&session->timebase));
}

/* session_next() hands out what is left, then SESSION_END. */
static void begin_draining(struct session *session)
{
	session->state = SESSION_DRAINING;
	session->tick_due = false;
	session->deadline = UINT64_MAX;
	if (session->stream)
		stream_refresh(session->stream, timebase_now(&session->timebase), true);
}

void session_catch_up(struct session *session)
{
	stream_refresh(session->stream, timebase_now(&session->timebase),
		       session->state == SESSION_DRAINING);
	session->tick_due = true;
}

static uint64_t longest_wait(const struct session *session)
{
	uint64_t now = timebase_now(&session->timebase);
	uint64_t until = MIN(session->deadline, session->next_tick);

	if (session->rules.eager && stream_settle(session->stream))
		return 0;
	return MIN(until - MIN(until, now), session->stream ? STREAM_REFRESH_NS : 60 * NS_PER_SEC);
}

static void wait_for_work(struct session *session)
{
	struct wakes wakes = {};
	uint64_t now;

	if (!output_flush(&session->out) && !session->over) {
		if (TAKE(session->state, SESSION_RUNNING) == SESSION_READY)
			spawn_release(&session->target.spawn);
		wakes = waiter_wait(&session->waiter, longest_wait(session));
	}
	heed(session, wakes);
	timebase_sync(&session->timebase);
	now = timebase_now(&session->timebase);
	if (session->over) {
		begin_draining(session);
		return;
	}
	if (session->chore)
		session->chore(session->chore_context);
	if (session->stream)
		stream_refresh(session->stream, now, false);
	if (now >= session->next_tick) {
		session->tick_due = true;
		session->next_tick +=
			roundup(now + 1 - session->next_tick, session->rules.interval);
	}
}

/* Returns whether the record is for the caller. */
static bool handle_record(struct session *session)
{
	const struct record *record = session->record;

	if (likely(record->kind == RECORD_EVENT))
		return true;
	if (record->kind == RECORD_SIDEBAND)
		return session->rules.sideband;
	session->loss_remedy = "Raise --buffer-size, narrow the scope, or write to a faster file.";
	output_lost(&session->out, session_record_time(session), record->lost, "events");
	return false;
}

enum session_step session_next(struct session *session)
{
	for (;;) {
		while (session->stream && (session->record = stream_next(session->stream)))
			if (handle_record(session))
				return SESSION_RECORD;
		if (TAKE(session->tick_due, false))
			return SESSION_TICK;
		if (session->state == SESSION_DRAINING)
			return SESSION_END;
		wait_for_work(session);
	}
}

static void report_skipped(struct session *session, uint64_t now)
{
	struct skipped skipped = session->skipped;

	if (session->rules.covers_misses)
		skipped.nested = 0;
	if (skipped.nested && !session->target.processes.count && session->target.cgroup_fd < 0)
		output_lost(&session->out, now, TAKE(skipped.nested, 0),
			    "events that came while BPF was busy on their CPU");
	output_skipped(&session->out, now, skipped.nested + skipped.preempted);
}

int session_finish(struct session *session)
{
	struct spawn *spawn = &session->target.spawn;
	uint64_t now = session_time(session);
	int status, err;

	report_skipped(session, now);
	err = output_finish(&session->out, now,
			    session->loss_remedy ?: "Narrow the scope, or choose a rarer event.");
	loader_detach(&session->links);
	status = waiter_program_status(&session->waiter, session->signal, output_broke(err));
	if (spawn->pid && spawn->gate < 0 && !session->waiter.program_ended &&
	    !session->interrupted && !session->out.error)
		log_note("tracing has ended; the program runs on as process %d", spawn->pid);
	if (session->target.left_out_children)
		target_hint_at_children();
	return err ?: session->error ?: status;
}
