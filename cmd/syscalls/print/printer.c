#include "cmd/syscalls/print/printer.h"

#include "cmd/syscalls/hints.h"
#include "cmd/syscalls/print/form.h"
#include "cmd/syscalls/refuse.h"
#include "cmd/syscalls/task/paths.h"
#include "cmd/syscalls/task/symlinks.h"
#include "core/base/log.h"
#include "core/base/text.h"

#include <inttypes.h>
#include <sys/wait.h>

#define SWEEP_NS (40 * NS_PER_MS)

#define for_each_form(form, printer) \
	for (const struct form *const *each_ = (printer)->forms, *form; (form = *each_); each_++)

static void printer_init(struct printer *printer, const struct sys_settings *settings,
			 struct session *session, struct engine_traits engine)
{
	const struct target_options *target = &settings->common.target;
	const struct sys_format *format = &settings->format;
	bool json = settings->common.output.json;

	printer->settings = settings;
	printer->session = session;
	printer->engine = engine;
	printer->eager = engine.stops && printer->to.shared;
	printer->line_options = printer->record_options = (struct decode_options){
		.string_limit = format->string_limit,
		.hex = format->hex_strings,
		.constants = format->constants,
		.fd_details = format->fd_details,
		.pid_comms = format->pid_details & SYS_PID_COMM,
		.pid_namespaces = format->pid_details & SYS_PID_NAMESPACE,
		.arg_names = format->arg_names,
	};
	printer->record_options.json = true;
	printer->is_text = !json;
	printer->shows_lines = !json && sys_shows_events(settings);
	printer->shows_records = json && sys_shows_events(settings);
	if (printer->shows_lines)
		printer->forms[0] = &line_form;
	if (printer->shows_records || settings->common.output.timeline)
		printer->forms[printer->shows_lines] = &record_form;
	printer->holds_calls = json || format->whole_lines ||
			       settings->filter.statuses != SYS_ANY_STATUS ||
			       settings->filter.min || settings->last;
	printer->always_pid =
		format->always_pid || (settings->common.output.path && !printer->to.separate &&
				       (settings->follow || target->cgroup ||
					target->pids.count + !!target->program > 1));
	printer->colors = format->color == SYS_COLOR_ALWAYS ||
			  (format->color == SYS_COLOR_AUTO && !printer->to.separate &&
			   isatty(printer->to.out->fd) && !*(getenv("NO_COLOR") ?: ""));
	if (settings->summary.wanted)
		printer->summary = sys_summary_new(&settings->summary);
	if (settings->summary.by == SYS_BY_FILE)
		printer->files = summary_files_new();
	if (settings->failures)
		printer->failures = failures_new();
	if (settings->last)
		printer->last_calls = last_new(settings->last, &printer->to.out->options);
}

int printer_open(struct printer **result, const struct sys_settings *settings,
		 struct session *session, struct engine_traits engine)
{
	struct printer *printer = *result = xnew(struct printer);
	int err = destination_open(&printer->to, settings, session);

	printer_init(printer, settings, session, engine);
	return err;
}

struct printer *printer_new(const struct sys_settings *settings, struct session *session,
			    struct output *out)
{
	struct printer *printer = xnew(struct printer);

	printer->to = (struct destination){ .settings = settings, .out = out };
	printer_init(printer, settings, session, (struct engine_traits){});
	return printer;
}

static void draft_deinit(struct draft *draft)
{
	decoder_deinit(&draft->decoder);
	strbuf_deinit(&draft->held);
	strbuf_deinit(&draft->stack);
}

static void task_release(struct printer *printer, struct shown_task *task, bool succeeded)
{
	if (task->ring)
		task_release(printer, task->ring, succeeded);
	if (printer->failures)
		failures_end_task(printer->failures, &task->failures, succeeded);
	draft_deinit(&task->line);
	draft_deinit(&task->record);
	strbuf_deinit(&task->file.name);
	free(task);
}

static void task_free(struct printer *printer, struct shown_task *task)
{
	if (printer->open_line == task)
		lines_interrupt(printer, "");
	if (printer->last == task)
		printer->last = NULL;
	HASH_DEL(printer->tasks, task);
	if (!printer->last_calls)
		destination_put(&printer->to, task->out, session_time(printer->session));
	task_release(printer, task, task->succeeded);
}

void printer_free(struct printer *printer)
{
	while (printer->tasks)
		task_free(printer, printer->tasks);
	destination_deinit(&printer->to);
	strvec_deinit(&printer->notes);
	last_free(printer->last_calls);
	sys_summary_free(printer->summary);
	summary_files_free(printer->files);
	if (printer->failures)
		failures_free(printer->failures);
	free(printer);
}

static struct shown_task *find_task(struct printer *printer, pid_t tid)
{
	struct shown_task *task = printer->last;

	if (!task || task->tid != tid)
		HASH_FIND_INT(printer->tasks, &tid, task);
	return task;
}

static struct shown_task *task_new(struct printer *printer, const struct sys_event *event)
{
	struct shown_task *task = xnew(struct shown_task);

	task->tid = event->tid;
	task->pid = task->failures.pid = event->pid;
	task->line.decoder.options = &printer->line_options;
	task->record.decoder.options = &printer->record_options;
	return task;
}

static struct shown_task *add_task(struct printer *printer, const struct sys_event *event)
{
	struct shown_task *task = task_new(printer, event);

	task->out = printer->last_calls ?
			    &printer->last_calls->out :
			    destination_get(&printer->to, task->tid,
					    session_time_of_day(printer->session, event->time));
	HASH_ADD_INT(printer->tasks, tid, task);
	return task;
}

/* With -k, the stack that a view has, or NULL. One that is too long is cut, in `cut`. */
static const struct stack *stack_of(const struct printer *printer, struct sys_view *view,
				    struct stack *cut)
{
	const struct sys_format *format = &printer->settings->format;
	const struct stack *stack =
		format->stacks && view && view->stack ? view->stack(view) : NULL;

	if (!stack || !format->frame_limit || stack->user.count <= format->frame_limit)
		return stack;
	*cut = (struct stack){ .user = { stack->user.items, format->frame_limit },
			       .truncated = "frame limit" };
	return cut;
}

static void take_stack(struct printer *printer, struct shown_task *task, struct sys_view *view)
{
	const struct stack *stack;
	struct stack cut;

	if (task->line.stack.len || task->record.stack.len ||
	    !(stack = stack_of(printer, view, &cut)))
		return;
	for_each_form(form, printer)
		form->stack(printer, task, stack);
}

static void end_call(struct printer *printer, struct shown_task *task, bool counts)
{
	task->state = CALL_NONE;
	task->line.held.len = task->line.stack.len = 0;
	task->record.held.len = task->record.stack.len = 0;
	if (!counts)
		return;
	task->out->events++;
	if (printer->last_calls)
		last_keep_call(printer->last_calls, task->entry_time);
	if (++printer->calls != printer->settings->filter.limit)
		return;
	printer->done = true;
	lines_note(printer, xstrdup("System call limit has been reached, detaching tracees"));
}

/* Under --last, a call that has yet to return is shown only if it began among the others. */
static bool is_recent(const struct printer *printer, const struct shown_task *task)
{
	return !printer->last_calls || !last_has_passed(printer->last_calls, task->entry_time);
}

static void abandon_call(struct printer *printer, struct shown_task *task,
			 const struct sys_event *event, enum sys_status why)
{
	const struct sys_filter *filter = &printer->settings->filter;
	bool wanted;

	if (task->state == CALL_NONE)
		return;
	wanted = filter->statuses & why && is_recent(printer, task) &&
		 event->time - MIN(event->time, task->entry_time) >= filter->min;
	sys_regs_look(&task->regs, NULL);
	if (wanted)
		for_each_form(form, printer)
			form->abandon(printer, task, event, why);
	end_call(printer, task, wanted);
}

static enum sys_status status_of(const struct shown_task *task, const struct sys_event *event)
{
	if (event->unavailable)
		return SYS_UNAVAILABLE;
	return sys_regs_error(&task->regs) ? SYS_FAILED : SYS_SUCCESSFUL;
}

static bool wants_outcome(const struct sys_filter *filter, const struct shown_task *task,
			  const struct sys_event *event)
{
	return filter->statuses & status_of(task, event) && event->duration >= filter->min;
}

static unsigned int show_flags(const struct sys_format *format, const struct sys_regs *regs)
{
	return (call_set_has_call(&format->raw, regs->abi, regs->call) ? SHOW_RAW : 0) |
	       (call_set_has_call(&format->abbrev, regs->abi, regs->call) ? 0 : SHOW_FULL) |
	       (call_set_has_call(&format->verbose, regs->abi, regs->call) ? 0 : SHOW_TERSE) |
	       (regs->operation && regs->operation->terse ? SHOW_TERSE : 0);
}

static bool never_returns(const struct sys_regs *regs, const struct sys_event *event)
{
	return sys_call_is(regs->call, CALL_EXITS) && !(event->marks & SYS_MARK_RESULT);
}

static void note_missed_operations(struct printer *printer)
{
	lines_warn(printer,
		   xasprintf("process %d uses io_uring, whose operations %s", printer->last->pid,
			     TAKE_PTR(printer->engine.misses_operations)));
}

static void enter_call(struct printer *printer, struct shown_task *task,
		       const struct sys_event *event)
{
	const struct sys_settings *settings = printer->settings;
	struct sys_regs *regs = &task->regs;
	bool whole = event->kind == SYS_EV_CALL;

	/* Its exit was among events that were lost. */
	abandon_call(printer, task, event, SYS_UNAVAILABLE);
	task->nr = event->nr;
	if (unlikely(task->abi != event->abi) && !event->operation)
		lines_personality(printer, task, event);
	task->abi = event->abi;
	sys_event_regs(event, regs);
	if (regs->call)
		call_set_add(&printer->seen, regs->abi, regs->call->index);
	if (unlikely(sys_call_is(regs->call, CALL_SUBMITS)) && printer->engine.misses_operations)
		note_missed_operations(printer);
	if (printer->done || (!event->selected && !sys_selects(&settings->filter, regs)))
		return;

	regs->ret = event->ret;
	regs->show = show_flags(&settings->format, regs);
	task->state = printer->holds_calls || event->operation ? CALL_HELD : CALL_WRITTEN;
	task->entry_time = event->time;
	task->reported_blocked = false;
	if (event->resumes)
		task->line.decoder.interrupted = task->record.decoder.interrupted = event->resumes;
	if (printer->failures)
		failures_enter(printer->failures, &task->failures, regs);
	if (printer->files)
		summary_files_enter(printer->files, &task->file, regs);
	if (!*printer->forms || (whole && !wants_outcome(&settings->filter, task, event)))
		return;
	for_each_form(form, printer)
		form->enter(printer, task, event);
	take_stack(printer, task, event->entry);
}

static void count_call(struct printer *printer, struct shown_task *task,
		       const struct sys_event *event)
{
	const struct sys_summary_format *format = &printer->settings->summary;
	const struct sys_regs *regs = &task->regs;
	uint64_t wall = event->duration, failed = !!sys_regs_error(regs);
	uint64_t time = format->wall_clock ? wall : event->cpu_time;
	const struct sys_usage usage = { { 1, failed, time, time, time },
					 { 1, failed, wall, wall, wall },
					 format->by ? sys_regs_bytes(regs) : 0 };

	if (format->by == SYS_BY_FILE) {
		summary_files_exit(&task->file, regs);
		sys_summary_add_file(printer->summary, &task->file.name, &usage);
	} else if (format->by == SYS_BY_PROCESS) {
		sys_summary_add_process(printer->summary, task->pid, task->tid, task->comm, &usage);
	} else {
		sys_summary_add(printer->summary, regs->abi,
				regs->call ? regs->call->index : SYS_INDEX_LIMIT, &usage);
	}
}

static void exit_call(struct printer *printer, struct shown_task *task,
		      const struct sys_event *event)
{
	bool wanted;

	if (task->state == CALL_NONE || (printer->done && task->state == CALL_HELD)) {
		end_call(printer, task, false);
		return;
	}
	if (event->unavailable) {
		abandon_call(printer, task, event, SYS_UNAVAILABLE);
		return;
	}
	task->regs.ret = event->ret;
	sys_regs_look(&task->regs, event->exit);
	wanted = wants_outcome(&printer->settings->filter, task, event);
	if (printer->failures)
		failures_exit(printer->failures, &task->failures, &task->regs,
			      event->entry ?: event->exit);
	if (wanted && printer->summary && !printer->engine.counts)
		count_call(printer, task, event);
	if (wanted && *printer->forms) {
		take_stack(printer, task, event->exit);
		for_each_form(form, printer)
			form->exit(printer, task, event);
	}
	end_call(printer, task, wanted);
}

static bool shows_signal(const struct printer *printer, int signal)
{
	return *printer->forms && !printer->done &&
	       printer->settings->filter.signals >> ((signal - 1) & 63) & 1;
}

static void show_other(struct printer *printer, struct shown_task *task,
		       const struct sys_event *event)
{
	struct stack cut;
	const struct stack *stack = stack_of(printer, event->entry, &cut);

	for_each_form(form, printer)
		form->other(printer, task, event, stack);
	if (event->kind != SYS_EV_SUPERSEDED && sys_shows_events(printer->settings))
		task->out->events++;
}

/* The thread's execve goes on under the leader's id, and in the leader's file. */
static void supersede(struct printer *printer, struct shown_task *leader,
		      const struct sys_event *event)
{
	struct shown_task *thread = find_task(printer, event->former_tid);
	char ending[40];

	abandon_call(printer, leader, event, SYS_UNFINISHED);
	if (thread && thread != leader) {
		snprintf(ending, sizeof(ending), " <pid changed to %d ...>", leader->tid);
		if (printer->open_line == thread) {
			lines_interrupt(printer, ending);
		} else if (printer->to.separate && thread->state == CALL_WRITTEN &&
			   !thread->reported_blocked && printer->shows_lines) {
			strbuf_printf(&thread->out->buf, "%s\n", ending);
			thread->reported_blocked = true;
		}
		thread->out = TAKE(leader->out, thread->out);
		task_free(printer, leader);
		HASH_DEL(printer->tasks, thread);
		thread->tid = thread->regs.tid = event->tid;
		HASH_ADD_INT(printer->tasks, tid, thread);
		leader = thread;
	}
	if (!(printer->settings->format.quiet & SYS_QUIET_SUPERSEDED))
		show_other(printer, leader, event);
}

static void end_task(struct printer *printer, struct shown_task *task,
		     const struct sys_event *event)
{
	bool shown;

	if (task->tid == printer->session->target.spawn.pid && WIFSIGNALED(event->status))
		printer->fatal_signal = WTERMSIG(event->status);
	if (printer->summary && task->tid == task->pid)
		sys_summary_end_process(printer->summary, task->pid);
	task->ip = 0;
	task->succeeded = !event->status && task->tid == task->pid &&
			  task->pid != printer->session->target.spawn.pid &&
			  !pidvec_has(&printer->settings->common.target.pids, task->pid);
	abandon_call(printer, task, event, SYS_UNFINISHED);
	if (WIFSIGNALED(event->status))
		shown = shows_signal(printer, WTERMSIG(event->status));
	else
		shown = *printer->forms && !printer->done &&
			!(printer->settings->format.quiet & SYS_QUIET_EXIT);
	if (shown)
		show_other(printer, task, event);
	task_free(printer, task);
}

static void mark_gap(struct output *out, uint64_t lost)
{
	strbuf_printf(&out->buf, "+++ lost %" PRIu64 " calls +++\n", lost);
}

/* The gap is marked among the last calls, and counted in the total at the end. */
static void keep_loss(struct printer *printer, uint64_t time, uint64_t lost)
{
	struct output *out = &printer->last_calls->out;

	if (printer->is_text)
		mark_gap(out, lost);
	else
		output_lost(out, time, lost, "calls");
	printer->to.out->lost += lost;
}

static void report_loss(struct printer *printer, const struct sys_event *event)
{
	struct shown_task *task = printer->to.separate ? find_task(printer, event->tid) : NULL;
	const struct output_options *options = &printer->settings->common.output;
	uint64_t time = session_time_of_day(printer->session, event->time);

	lines_interrupt(printer, " <unfinished ...>");
	if (printer->last_calls) {
		keep_loss(printer, time, event->lost);
		return;
	}
	/* Whoever reads the file later does not see stderr. */
	if (!options->json && options->path && !printer->to.separate)
		mark_gap(printer->to.out, event->lost);
	else if (task && options->json)
		output_lost(task->out, time, event->lost, "calls");
	else if (task && task->state != CALL_WRITTEN)
		mark_gap(task->out, event->lost);
	output_lost(printer->to.out, time, event->lost, "calls");
}

static bool reports_blocked(const struct printer *printer)
{
	return (printer->shows_lines || printer->shows_records) &&
	       printer->settings->filter.statuses == SYS_ANY_STATUS && !printer->last_calls;
}

static void sweep(struct printer *printer, uint64_t now)
{
	bool reports = reports_blocked(printer) && printer->holds_calls;
	uint64_t blocked_time = sys_blocked_time(&printer->settings->filter);

	printer->next_sweep = now + SWEEP_NS;
	if (!reports && !printer->to.separate)
		return;
	for (struct shown_task *task = printer->tasks; task; task = task->hh.next) {
		if (reports && task->state == CALL_HELD && now >= task->entry_time + blocked_time &&
		    !TAKE(task->reported_blocked, true))
			printer->forms[0]->blocked(printer, task);
		if (printer->to.separate)
			printer->to.error = printer->to.error ?: output_flush(task->out);
	}
}

/* On request: the calls that are kept, and then those in progress, which go on. */
static void print_last_calls(struct printer *printer)
{
	struct last *last = printer->last_calls;
	bool any_status = printer->settings->filter.statuses == SYS_ANY_STATUS;
	uint64_t now = timebase_now(&printer->session->timebase);

	for (struct shown_task *task = printer->tasks; task; task = task->hh.next) {
		if (any_status && task->state == CALL_HELD && is_recent(printer, task) &&
		    now >= task->entry_time + printer->settings->filter.min) {
			printer->forms[0]->blocked(printer, task);
			task->state = CALL_HELD;
			last_keep_other(last);
		}
	}
	last_print(last, printer->to.out);
}

static void operation_event(struct printer *printer, struct shown_task *submitter,
			    const struct sys_event *event)
{
	struct shown_task *task = submitter->ring = submitter->ring ?: task_new(printer, event);
	struct sys_event now = *event;

	task->submitter = submitter;
	task->tid = submitter->tid;
	task->out = submitter->out;
	if (event->comm)
		strncpy(task->comm, event->comm, sizeof(task->comm) - 1);
	enter_call(printer, task, event);
	now.time += event->duration;
	if (event->kind == SYS_EV_CALL)
		exit_call(printer, task, event);
	else if (event->abandoned)
		abandon_call(printer, task, &now, event->abandoned);
	else if (task->state == CALL_HELD && reports_blocked(printer))
		printer->forms[0]->blocked(printer, task);
	end_call(printer, task, false);
	output_commit(task->out);
}

static void task_event(struct printer *printer, const struct sys_event *event)
{
	struct shown_task *task = find_task(printer, event->tid);

	if (!task && event->kind == SYS_EV_DETACHED)
		return;
	task = printer->last = task ?: add_task(printer, event);
	if (event->operation) {
		operation_event(printer, task, event);
		return;
	}
	if (event->comm)
		strncpy(task->comm, event->comm, sizeof(task->comm) - 1);
	task->ip = event->ip ?: task->ip;
	if (!printer->engine.stops && (event->kind == SYS_EV_SIGNAL || event->kind == SYS_EV_ENDED))
		task->nr = event->nr;

	switch (event->kind) {
	case SYS_EV_ENTER:
		enter_call(printer, task, event);
		if (task->state != CALL_NONE && never_returns(&task->regs, event))
			printer->exiting = task;
		break;
	case SYS_EV_CALL:
		enter_call(printer, task, event);
		exit_call(printer, task, event);
		break;
	case SYS_EV_EXIT:
		exit_call(printer, task, event);
		break;
	case SYS_EV_SIGNAL:
	case SYS_EV_STOPPED:
		if (shows_signal(printer, event->signal))
			show_other(printer, task, event);
		break;
	case SYS_EV_ATTACHED:
		if (event->tid != printer->session->target.spawn.pid && event->threads >= 0)
			lines_attachment(printer, event);
		break;
	case SYS_EV_SUPERSEDED:
		supersede(printer, task, event);
		return;
	case SYS_EV_ENDED:
		end_task(printer, task, event);
		return;
	default:
		abandon_call(printer, task, event, SYS_DETACHED);
		lines_attachment(printer, event);
		task_free(printer, task);
		return;
	}
	output_commit(task->out);
}

/* Half a line can wait for the rest, unless the call may write to the same place. */
static bool may_wait(const struct printer *printer, const struct sys_event *event)
{
	const struct sys_call *call = event->kind == SYS_EV_ENTER ? printer->last->regs.call : NULL;

	return call && !(call->signature->classes & (CALL_WRITES | CALL_COPIES | CLASS_PROCESS));
}

/* Unless a seccomp filter has just refused it, the exit call entered last is taken as final. */
static void settle_exit(struct printer *printer, const struct sys_event *event)
{
	struct shown_task *task = TAKE_PTR(printer->exiting);

	if (task && (event->kind != SYS_EV_EXIT || event->tid != task->tid))
		abandon_call(printer, task, event, SYS_UNFINISHED);
}

bool printer_event(struct printer *printer, const struct sys_event *event)
{
	settle_exit(printer, event);
	switch (event->kind) {
	case SYS_EV_IDLE:
		if (event->time >= printer->next_sweep)
			sweep(printer, event->time);
		if (TAKE(printer->last_calls_due, false))
			print_last_calls(printer);
		output_flush(printer->to.out);
		break;
	case SYS_EV_LOST:
		report_loss(printer, event);
		break;
	case SYS_EV_REFUSED:
		lines_interrupt(printer, " <unfinished ...>");
		output_flush(printer->to.out);
		if (TAKE(printer->refused, event->pid) != event->pid)
			refuse_process(event->pid);
		break;
	case SYS_EV_TOTAL:
		if (printer->summary && event->total->calls) {
			call_set_add(&printer->seen, event->abi, MIN(event->nr, CALL_SET_UNKNOWN));
			sys_summary_add(printer->summary, event->abi, event->nr,
					&(struct sys_usage){ *event->total, *event->total });
		}
		break;
	default:
		task_event(printer, event);
		if (printer->eager && !may_wait(printer, event))
			output_flush(printer->to.out);
	}
	if (unlikely(printer->last_calls))
		last_keep_other(printer->last_calls);
	return !printer->done && !destination_error(&printer->to);
}

bool printer_signal(struct printer *printer, int signal)
{
	printer->last_calls_due |= signal == SIGUSR1;
	return signal == SIGUSR1;
}

int printer_finish(struct printer *printer)
{
	struct destination *to = &printer->to;
	uint64_t now = timebase_now(&printer->session->timebase);
	const struct sys_event end = { .kind = SYS_EV_DETACHED, .time = now };

	settle_exit(printer, &end);
	while (printer->tasks) {
		struct shown_task *task = printer->tasks;

		abandon_call(printer, task, &end, SYS_DETACHED);
		task_free(printer, task);
	}
	now = session_time_of_day(printer->session, now);
	if (printer->last_calls)
		last_print(printer->last_calls, to->out);
	if (printer->summary)
		sys_summary_print(printer->summary, to->out, now);
	if (printer->failures)
		failures_print(printer->failures, to->out, now);
	if (!output_flush(to->out) && !printer->done && !to->error)
		hints_at_end(printer->settings, &printer->seen,
			     printer->session->target.left_out_children);
	symlinks_report();
	return to->error;
}

int printer_fatal_signal(const struct printer *printer)
{
	return printer->fatal_signal;
}
