/* The trace as records, for JSON and the timeline. A call is held until it has ended. */
#include "cmd/syscalls/decode/types.h"
#include "cmd/syscalls/print/form.h"
#include "core/base/names.h"
#include "core/out/frames.h"
#include "core/out/sink.h"

#include <sys/wait.h>

/* The decoder has to write while the task's memory is at hand, so its JSON is made beforehand. */
static void put_encoded(struct json *json, const char *key, const void *value)
{
	const struct strbuf *encoded = value;

	json_key(json, key);
	strbuf_put(json->buf, encoded->data, encoded->len);
}

static void put_operation(struct json *json, const char *key, const void *value)
{
	const struct sys_operation *operation = value;

	json_open_object(json, key);
	json_string(json, "opcode", names_find(&uring_opcodes, operation->opcode));
	json_hex(json, "user_data", operation->user_data);
	json_open_array(json, "sqe_flags");
	for (const struct name *flag = uring_entry_flags.list; flag->text; flag++)
		if (operation->sqe_flags & flag->value)
			json_string(json, NULL, flag->text);
	json_close_array(json);
	json_uint(json, "cqe_flags", operation->cqe_flags);
	json_close_object(json);
}

/* clang-format off */
#define TASK_COLUMNS \
	{ "pid", .role = ROLE_PID }, { "tid", .role = ROLE_TID }, { "comm", .role = ROLE_COMM }
#define TASK_CELLS(task) \
	cell_uint((task)->pid), cell_uint((task)->tid), cell_string(*(task)->comm ? (task)->comm : NULL)
/* clang-format on */

enum {
	COL_NAME = 3, /* after TASK_COLUMNS */
	COL_NR,
	COL_ABI,
	COL_ARGS,
	COL_RET,
	COL_ERRNO,
	COL_DURATION,
	COL_INJECTED,
	COL_DELAYED,
	COL_STATUS,
	COL_IP,
	COL_STACK,
	COL_TIME_SEEN,
	/* Only an io_uring operation has the rest. */
	COL_VIA,
	COL_URING,
	COL_QUEUE,
	COLUMNS
};

static const struct column call_columns[COLUMNS] = {
	TASK_COLUMNS,
	[COL_NAME] = { "name", .role = ROLE_NAME },
	[COL_NR] = { "nr" },
	[COL_ABI] = { "abi" },
	[COL_ARGS] = { "args", .nested = put_encoded }, /* with the result, if there is one */
	[COL_RET] = { "ret" },
	[COL_ERRNO] = { "errno" },
	[COL_DURATION] = { "duration_ns" },
	[COL_INJECTED] = { "injected" },
	[COL_DELAYED] = { "delayed" },
	[COL_STATUS] = { "status" },
	[COL_IP] = { "ip" },
	[COL_STACK] = { "stack", .nested = put_encoded },
	[COL_TIME_SEEN] = { .role = ROLE_DURATION },
	[COL_VIA] = { "via" },
	[COL_URING] = { "io_uring", .nested = put_operation },
	[COL_QUEUE] = { .role = ROLE_DISK }, /* operations overlap as a disk's I/Os do */
};

static void emit(const struct printer *printer, const struct shown_task *task, struct table *table,
		 uint64_t time, const struct cell *cells)
{
	table->out = task->out;
	time = session_time_of_day(printer->session, time);
	if (printer->shows_records)
		table_row(table, time, cells);
	else
		table_row_tee(table, time, cells);
}

static struct cell cell_ip(const struct printer *printer, const struct shown_task *task)
{
	if (!printer->settings->format.ip)
		return CELL_LEFT_OUT;
	return task->ip ? cell_address(task->ip) : CELL_NONE;
}

static struct cell cell_encoded(const struct strbuf *encoded)
{
	return encoded->len ? cell_nested(encoded) : CELL_NONE;
}

/* Add what every record of a call has to the cells of its outcome. */
static void emit_call(const struct printer *printer, const struct shown_task *task,
		      const char *type, struct cell *cells)
{
	static struct table calls = { .columns = call_columns, .count = COL_VIA },
			    operations = { TABLE(NULL, NULL, call_columns) };
	const struct sys_operation *operation = task->regs.operation;
	struct table *table = operation ? &operations : &calls;
	char name[32], queue[32];

	memcpy(cells, (struct cell[]){ TASK_CELLS(task) }, COL_NAME * sizeof(*cells));
	cells[COL_NAME] = cell_string(sys_regs_name(&task->regs, name));
	cells[COL_NR] = cell_int(task->regs.nr);
	cells[COL_ABI] = cell_string(abi_name(task->regs.abi));
	cells[COL_ARGS] = cell_nested(&task->record.held);
	cells[COL_IP] = cell_ip(printer, task);
	cells[COL_STACK] = cell_encoded(&task->record.stack);
	if (operation) {
		snprintf(queue, sizeof(queue), "io_uring of %d", task->pid);
		cells[COL_VIA] = cell_string("io_uring");
		cells[COL_URING] = cell_nested(operation);
		cells[COL_QUEUE] = cell_string(queue);
		if (task->regs.nr >= SYS_URING_BASE)
			cells[COL_NR] = CELL_NONE;
		if (operation->untimed && cells[COL_DURATION].kind == CELL_UINT)
			cells[COL_DURATION] = CELL_NONE;
	}
	table->type = type;
	emit(printer, task, table, task->entry_time, cells);
}

static void record_enter(struct printer *printer, struct shown_task *task,
			 const struct sys_event *event)
{
	decode_enter(&task->record.decoder, &task->regs, &task->record.held);
}

static void record_exit(struct printer *printer, struct shown_task *task,
			const struct sys_event *event)
{
	struct cell cells[COLUMNS];

	decode_exit(&task->record.decoder, &task->regs, &task->record.held);
	decode_result(&task->record.decoder, &task->regs, &task->record.held);
	cells[COL_RET] = cells[COL_ERRNO] = cells[COL_STATUS] = CELL_LEFT_OUT;
	cells[COL_DURATION] = cells[COL_TIME_SEEN] = cell_uint(event->duration);
	cells[COL_INJECTED] = cell_bool(event->marks & ~SYS_MARK_DELAYED);
	cells[COL_DELAYED] = event->marks & SYS_MARK_DELAYED ? cell_bool(true) : CELL_LEFT_OUT;
	emit_call(printer, task, "syscall", cells);
}

static void record_abandon(struct printer *printer, struct shown_task *task,
			   const struct sys_event *event, enum sys_status why)
{
	struct cell cells[COLUMNS] = {
		[COL_INJECTED] = cell_bool(false),
		[COL_DELAYED] = CELL_LEFT_OUT,
		[COL_STATUS] = cell_string(why == SYS_DETACHED	  ? "detached" :
					   why == SYS_UNAVAILABLE ? "unavailable" :
								    "unfinished"),
		[COL_TIME_SEEN] = cell_uint(event->time - MIN(event->time, task->entry_time)),
	};

	decode_abandon(&task->record.decoder, &task->record.held);
	emit_call(printer, task, "syscall", cells);
}

static void record_blocked(struct printer *printer, struct shown_task *task)
{
	struct cell cells[COLUMNS] = { [COL_RET... COL_STATUS] = CELL_LEFT_OUT };
	struct decoder copy = task->record.decoder; /* the call goes on */
	size_t first_half = task->record.held.len;
	struct sink *tee = TAKE_PTR(task->out->tee); /* which will get the whole call */

	decode_abandon(&copy, &task->record.held);
	emit_call(printer, task, "unfinished", cells);
	task->record.held.len = first_half;
	task->out->tee = tee;
}

static void encode_stack(const struct printer *printer, struct strbuf *buf,
			 const struct stack *stack)
{
	struct json json = { buf };

	frames_put_json(&json, NULL, &stack->user,
			printer->settings->format.source_lines ? FRAME_LINES : 0);
	json_string(&json, "truncated", stack->truncated);
}

static void record_stack(struct printer *printer, struct shown_task *task,
			 const struct stack *stack)
{
	encode_stack(printer, &task->record.stack, stack);
}

static void record_signal(struct printer *printer, struct shown_task *task,
			  const struct sys_event *event, const struct stack *stack)
{
	static const struct column columns[] = {
		TASK_COLUMNS, { "signal", .role = ROLE_NAME },	  { "info", .nested = put_encoded },
		{ "ip" },     { "stack", .nested = put_encoded },
	};
	static struct table table = { TABLE(NULL, NULL, columns) };
	_cleanup_(strbuf_deinit) struct strbuf info = {}, frames = {};
	bool stopped = event->kind == SYS_EV_STOPPED;
	char name[SIGNAL_NAME_MAX];

	if (event->siginfo)
		decode_siginfo(&printer->record_options, event->entry, task->tid, event->siginfo,
			       &info);
	if (stack)
		encode_stack(printer, &frames, stack);
	table.type = stopped ? "stopped" : "signal";
	emit(printer, task, &table, event->time,
	     (struct cell[]){ TASK_CELLS(task),
			      cell_string(sys_signal_name(event->signal) ?:
						  signal_name(event->signal, name)),
			      stopped ? CELL_LEFT_OUT : cell_encoded(&info), cell_ip(printer, task),
			      cell_encoded(&frames) });
}

/* The record of `ktrace exit`, as far as a status tells. */
static void record_ending(struct printer *printer, struct shown_task *task,
			  const struct sys_event *event)
{
	static const struct column columns[] = {
		TASK_COLUMNS, { "code" }, { "signal" }, { "core" }, { "cause" },  { "ppid" },
		{ "uid" },    { "age" },  { "sender" }, { "argv" }, { "ns_pid" }, { "cgroup" },
	};
	static struct table table = { TABLE(NULL, "exit", columns) };
	bool exited = WIFEXITED(event->status);
	char name[SIGNAL_NAME_MAX];

	emit(printer, task, &table, event->time,
	     (struct cell[ARRAY_SIZE(columns)]){
		     TASK_CELLS(task), exited ? cell_uint(WEXITSTATUS(event->status)) : CELL_NONE,
		     cell_string(exited ? NULL : signal_name(WTERMSIG(event->status), name)),
		     cell_bool(!exited && WCOREDUMP(event->status)),
		     cell_string(exited ? "exit" : "signal") });
}

static void record_other(struct printer *printer, struct shown_task *task,
			 const struct sys_event *event, const struct stack *stack)
{
	static const struct column columns[] = { TASK_COLUMNS, { "former_tid" } };

	if (event->kind == SYS_EV_ENDED)
		record_ending(printer, task, event);
	else if (event->kind == SYS_EV_SUPERSEDED)
		emit(printer, task, &(struct table){ TABLE(NULL, "superseded", columns) },
		     event->time,
		     (struct cell[]){ TASK_CELLS(task), cell_uint(event->former_tid) });
	else
		record_signal(printer, task, event, stack);
}

const struct form record_form = {
	.enter = record_enter,
	.exit = record_exit,
	.abandon = record_abandon,
	.blocked = record_blocked,
	.stack = record_stack,
	.other = record_other,
};
