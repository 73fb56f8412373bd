#include "core/trace/session.h"

#include "core/base/log.h"
#include "core/trace/features.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

/* The longest that an event waits in a buffer below its watermark. */
#define REFRESH_NS (50 * NS_PER_MS)
/* Default buffers shrink, down to the floor, so that all of them together fit the budget. */
#define BUFFER_BUDGET (64 << 20)
#define BUFFER_FLOOR (256 << 10)

/* What woke us. Values from WAKE_PROCESS on are positions in the target's list. */
enum wake {
	WAKE_STREAM,
	WAKE_SIGNAL,
	WAKE_READER_GONE,
	WAKE_PROCESS
};

/* A probe, a process and a CPU each take a descriptor. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int session_open(struct session **result, const struct session_options *options,
		 const struct session_rules *rules)
{
	struct session *session = *result = xnew(struct session);
	int err;

	session->options = options;
	session->rules = *rules;
	session->epoll_fd = session->signal_fd = -1;
	err = target_init(&session->target, &options->target, &rules->target) ?: loader_check();
	if (err)
		return err;

	/* The program, if any, is forked by now and keeps the settings that we were given. */
	raise_descriptor_limit();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	timebase_init(&session->timebase);
	return output_open(&session->out, &options->output,
			   rules->to_stderr ? STDERR_FILENO : STDOUT_FILENO);
}

void session_free(struct session *session)
{
	loader_detach(&session->links);
	stream_free(session->stream);
	target_deinit(&session->target);
	output_deinit(&session->out);
	closep(&session->epoll_fd);
	closep(&session->signal_fd);
	free(session);
}

static size_t buffer_size(const struct session *session)
{
	size_t size = session->rules.buffer_size;
	size_t budget = MIN(BUFFER_BUDGET, feature_lockable_memory());

	while (size > BUFFER_FLOOR && size * sysconf(_SC_NPROCESSORS_ONLN) > budget)
		size /= 2;
	return session->options->buffer_size ?: size;
}

int session_load(struct session *session, struct bpf_object *obj)
{
	bool streams = stream_configure(obj);
	int err;

	session->obj = obj;
	err = target_configure(&session->target, obj) ?: loader_load(obj);
	if (!err)
		err = target_fill(&session->target, obj);
	if (!err && streams)
		err = stream_open(&session->stream, obj, buffer_size(session),
				  session->rules.eager);
	return err;
}

static int watch(struct session *session, int fd, uint32_t events, uint64_t wake)
{
	struct epoll_event event = { .events = events, .data.u64 = wake };

	if (epoll_ctl(session->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		return log_errno("cannot wait for events");
	return 0;
}

static int watch_signals(struct session *session)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* nohup */
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	session->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	return watch(session, session->signal_fd, EPOLLIN, WAKE_SIGNAL);
}

static int watch_everything(struct session *session)
{
	const struct target *target = &session->target;
	struct stat output;
	int err;

	session->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	err = watch_signals(session);
	if (!err && session->stream)
		err = watch(session, stream_poll_fd(session->stream), EPOLLIN, WAKE_STREAM);
	if (!err && !fstat(session->out.fd, &output) && S_ISFIFO(output.st_mode))
		err = watch(session, session->out.fd, EPOLLERR, WAKE_READER_GONE);
	for (size_t i = 0; !err && i < target->processes.count; i++)
		err = watch(session, target->processes.items[i].pidfd, EPOLLIN, WAKE_PROCESS + i);
	return err;
}

int session_start(struct session *session)
{
	int err = loader_attach(session->obj, &session->links) ?: watch_everything(session);
	uint64_t now = timebase_now(&session->timebase);

	if (!err)
		err = target_enable(&session->target, true);
	if (err)
		return err;
	session->deadline =
		session->options->duration ? now + session->options->duration : UINT64_MAX;
	session->next_tick = session->rules.interval ? now + session->rules.interval : UINT64_MAX;
	output_start(&session->out, timebase_to_wall(&session->timebase, now));
	return 0;
}

uint64_t session_time(const struct session *session)
{
	return timebase_to_wall(&session->timebase, timebase_now(&session->timebase));
}

void session_stop(struct session *session)
{
	if (session->state == SESSION_DRAINING)
		return;
	session->state = SESSION_DRAINING;
	session->tick_due = false;
	session->error = target_enable(&session->target, false);
	if (session->stream)
		stream_refresh(session->stream, timebase_now(&session->timebase), true);
}

void session_catch_up(struct session *session)
{
	stream_refresh(session->stream, timebase_now(&session->timebase),
		       session->state == SESSION_DRAINING);
	session->tick_due = true;
}

/* Returns whether this ends the trace. */
static bool handle_wake(struct session *session, uint64_t wake)
{
	struct target *target = &session->target;
	struct target_process *process;

	if (wake == WAKE_STREAM)
		return false;
	if (wake < WAKE_PROCESS) {
		session->interrupted = true;
		return true;
	}
	process = &target->processes.items[wake - WAKE_PROCESS];
	session->program_ended |= process->pid == target->spawn.pid;
	target_process_ended(target, process);
	return !target->running;
}

static int wait_ms(const struct session *session)
{
	uint64_t now = timebase_now(&session->timebase);
	uint64_t until = MIN(session->deadline, session->next_tick);

	until = MIN(until, now + (session->stream ? REFRESH_NS : 60 * NS_PER_SEC));
	return until > now ? howmany(until - now, NS_PER_MS) : 0;
}

static void wait_for_work(struct session *session)
{
	struct epoll_event wakes[16];
	bool stop = output_flush(&session->out);
	int count = 0;
	uint64_t now;

	if (!stop) {
		if (TAKE(session->state, SESSION_RUNNING) == SESSION_READY)
			spawn_release(&session->target.spawn);
		count = epoll_wait(session->epoll_fd, wakes, ARRAY_SIZE(wakes),
				   session->rules.eager && stream_settle(session->stream) ?
					   0 :
					   wait_ms(session));
	}
	for (int i = 0; i < count; i++)
		stop |= handle_wake(session, wakes[i].data.u64);

	timebase_sync(&session->timebase);
	now = timebase_now(&session->timebase);
	if (stop || now >= session->deadline) {
		session_stop(session);
		return;
	}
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
	if (!session->rules.manual_loss)
		output_lost(&session->out, session_record_time(session), record->lost, "events");
	return session->rules.manual_loss;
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

int session_finish(struct session *session, const char *remedy)
{
	struct spawn *spawn = &session->target.spawn;
	uint64_t now = session_time(session), missed = loader_missed(session->obj);
	int status = 0, err;

	if (missed && !session->rules.covers_misses)
		output_lost(&session->out, now, missed,
			    "events that came while their probe was busy on the same CPU");
	err = output_finish(
		&session->out, now,
		remedy ?: "Raise --buffer-size, narrow the scope, or write to a faster file.");
	if (session->program_ended)
		status = spawn_wait(spawn);
	else if (spawn->pid && spawn->gate < 0 && !session->interrupted && !session->out.error)
		log_note("tracing has ended; the program runs on as process %d", spawn->pid);
	if (err || session->error)
		return err ?: session->error;
	return session->interrupted ? 0 : status;
}
