/* The trace as JSON Lines. A call is always held, since a record cannot be interrupted. */
#include "cmd/syscalls/print/form.h"
#include "core/base/names.h"
#include "core/out/frames.h"

#include <sys/wait.h>

static struct json *begin_record(struct printer *printer, struct shown_task *task, const char *type,
				 uint64_t time)
{
	struct json *json =
		output_record_begin(task->out, type, session_time_of_day(printer->session, time));

	json_uint(json, "pid", task->pid);
	json_uint(json, "tid", task->tid);
	json_string(json, "comm", *task->comm ? task->comm : NULL);
	return json;
}

/* Up to the end of the arguments that were known at entry. */
static struct json *begin_call(struct printer *printer, struct shown_task *task, const char *type)
{
	struct json *json = begin_record(printer, task, type, task->entry_time);
	char name[32];

	json_string(json, "name", sys_regs_name(&task->regs, name));
	json_int(json, "nr", task->regs.nr);
	json_string(json, "abi", abi_name(task->regs.abi));
	json_key(json, "args");
	strbuf_put(json->buf, task->held.data, task->held.len);
	return json;
}

static void end_with_stack(struct printer *printer, struct shown_task *task, struct json *json)
{
	if (printer->settings->format.ip && task->ip)
		json_hex(json, "ip", task->ip);
	else if (printer->settings->format.ip)
		json_null(json, "ip");
	if (task->stack.len)
		strbuf_put(json->buf, task->stack.data, task->stack.len);
	else
		json_null(json, "stack");
	output_record_end(task->out);
}

static void record_enter(struct printer *printer, struct shown_task *task,
			 const struct sys_event *event)
{
	decode_enter(&task->decoder, &task->regs, &task->held);
}

static void record_exit(struct printer *printer, struct shown_task *task,
			const struct sys_event *event)
{
	struct json *json = begin_call(printer, task, "syscall");

	decode_exit(&task->decoder, &task->regs, json->buf);
	decode_result(&task->decoder, &task->regs, json->buf);
	json_uint(json, "duration_ns", event->duration);
	json_bool(json, "injected", event->marks & ~SYS_MARK_DELAYED);
	if (event->marks & SYS_MARK_DELAYED)
		json_bool(json, "delayed", true);
	end_with_stack(printer, task, json);
}

static void record_abandon(struct printer *printer, struct shown_task *task,
			   const struct sys_event *event, enum sys_status why)
{
	struct json *json = begin_call(printer, task, "syscall");

	decode_abandon(&task->decoder, json->buf);
	json_null(json, "ret");
	json_null(json, "errno");
	json_null(json, "duration_ns");
	json_bool(json, "injected", false);
	json_string(json, "status",
		    why == SYS_DETACHED	   ? "detached" :
		    why == SYS_UNAVAILABLE ? "unavailable" :
					     "unfinished");
	end_with_stack(printer, task, json);
}

static void record_blocked(struct printer *printer, struct shown_task *task)
{
	struct json *json = begin_call(printer, task, "unfinished");
	struct decoder copy = task->decoder; /* the call goes on */

	decode_abandon(&copy, json->buf);
	end_with_stack(printer, task, json);
}

static void record_stack(struct printer *printer, struct shown_task *task,
			 const struct stack *stack)
{
	struct json json = { .buf = &task->stack, .after_value = true };
	unsigned int style = printer->settings->format.source_lines ? FRAME_LINES : 0;

	frames_put_json(&json, "stack", &stack->user, style);
	json_string(&json, "truncated", stack->truncated);
}

static void record_signal(struct printer *printer, struct shown_task *task,
			  const struct sys_event *event)
{
	bool stopped = event->kind == SYS_EV_STOPPED;
	struct json *json =
		begin_record(printer, task, stopped ? "stopped" : "signal", event->time);
	char name[SIGNAL_NAME_MAX];

	json_string(json, "signal",
		    sys_signal_name(event->signal) ?: signal_name(event->signal, name));
	if (event->siginfo) {
		json_key(json, "info");
		decode_siginfo(&printer->decode, event->entry, task->tid, event->siginfo,
			       json->buf);
	} else if (!stopped) {
		json_null(json, "info");
	}
	end_with_stack(printer, task, json);
}

/* The record of `ktrace exit`, as far as a status tells. */
static void record_ending(struct printer *printer, struct shown_task *task,
			  const struct sys_event *event)
{
	static const char *const unknown[] = { "ppid", "uid",	 "age",	  "sender",
					       "argv", "ns_pid", "cgroup" };
	struct json *json = begin_record(printer, task, "exit", event->time);
	bool exited = WIFEXITED(event->status);
	char name[SIGNAL_NAME_MAX];

	if (exited)
		json_uint(json, "code", WEXITSTATUS(event->status));
	else
		json_null(json, "code");
	json_string(json, "signal", exited ? NULL : signal_name(WTERMSIG(event->status), name));
	json_bool(json, "core", !exited && WCOREDUMP(event->status));
	json_string(json, "cause", exited ? "exit" : "signal");
	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++)
		json_null(json, unknown[i]);
	output_record_end(task->out);
}

static void record_other(struct printer *printer, struct shown_task *task,
			 const struct sys_event *event)
{
	switch (event->kind) {
	case SYS_EV_SIGNAL:
	case SYS_EV_STOPPED:
		record_signal(printer, task, event);
		break;
	case SYS_EV_ENDED:
		record_ending(printer, task, event);
		break;
	case SYS_EV_SUPERSEDED:
		json_uint(begin_record(printer, task, "superseded", event->time), "former_tid",
			  event->former_tid);
		output_record_end(task->out);
		break;
	default:
		break;
	}
}

const struct form record_form = {
	.enter = record_enter,
	.exit = record_exit,
	.abandon = record_abandon,
	.blocked = record_blocked,
	.stack = record_stack,
	.other = record_other,
};
