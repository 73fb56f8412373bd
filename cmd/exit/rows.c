#include "cmd/exit/rows.h"

#include "core/out/sink.h"

#include <signal.h>
#include <sys/wait.h>

enum {
	COL_COMM,
	COL_PID,
	COL_PPID,
	COL_TID,
	COL_AGE,
	COL_STATUS,
	COL_REASON,
	COL_UID,
	COL_CODE,
	COL_SIGNAL,
	COL_CORE,
	COL_CAUSE,
	COL_CAUGHT,
	COL_SENDER,
	COL_SENDER_PID,
	COL_SENDER_COMM,
	COL_SENDER_UID,
	COL_FAULT,
	COL_FAULT_TID,
	COL_FAULT_COMM,
	COL_FAULT_ADDR,
	COL_FAULT_CODE,
	COL_OOM_CGROUP,
	COL_LIMIT_CGROUP,
	COL_ARGS,
	COL_ARGV,
	COL_ARGV_CUT,
	COL_NS_PID,
	COL_CGROUP,
	COL_FINDINGS,
	COL_SLICE,
	COLUMNS
};

#define SHOW_SHORT 1
#define SHOW_LONG 2

static const struct column exit_columns[COLUMNS] = {
	[COL_COMM] = { "comm", "PCOMM", -16, .role = ROLE_COMM },
	[COL_PID] = { "pid", "PID", -7, .role = ROLE_PID },
	[COL_PPID] = { "ppid", "PPID", -7 },
	[COL_TID] = { "tid", "TID", -7, .role = ROLE_TID },
	[COL_AGE] = { "age", "AGE(s)", -7, .scale = 9, .decimals = 2, .json_scaled = true,
		      .role = ROLE_ELAPSED },
	[COL_STATUS] = { NULL, "EXIT_CODE", .when = SHOW_SHORT },
	[COL_REASON] = { NULL, "EXIT_CODE", -42, .when = SHOW_LONG },
	[COL_UID] = { "uid" },
	[COL_CODE] = { "code" },
	[COL_SIGNAL] = { "signal" },
	[COL_CORE] = { "core" },
	[COL_CAUSE] = { "cause" },
	[COL_CAUGHT] = { "caught" },
	[COL_SENDER] = { "sender", .members = 3 },
	[COL_SENDER_PID] = { "pid" },
	[COL_SENDER_COMM] = { "comm" },
	[COL_SENDER_UID] = { "uid" },
	[COL_FAULT] = { "fault", .members = 4 },
	[COL_FAULT_TID] = { "tid" },
	[COL_FAULT_COMM] = { "comm" },
	[COL_FAULT_ADDR] = { "addr" },
	[COL_FAULT_CODE] = { "code" },
	[COL_OOM_CGROUP] = { "oom_cgroup" },
	[COL_LIMIT_CGROUP] = { "oom_limit_cgroup" },
	[COL_ARGS] = { NULL, "ARGS", .when = SHOW_LONG },
	[COL_ARGV] = { "argv" },
	[COL_ARGV_CUT] = { "argv_truncated" },
	[COL_NS_PID] = { "ns_pid" },
	[COL_CGROUP] = { "cgroup" },
	[COL_FINDINGS] = { "thread", .nested = findings_put_json },
	[COL_SLICE] = { .role = ROLE_NAME },
};

void exit_rows_init(struct exit_rows *rows, const struct output_options *output, bool long_rows)
{
	*rows = (struct exit_rows){
		.table = { TABLE(NULL, "exit", exit_columns),
			   .shown = long_rows ? SHOW_LONG : SHOW_SHORT, .time = output->time },
		.details = long_rows || output_wants_keys(output),
	};
}

void exit_rows_begin(struct exit_rows *rows, struct session *session)
{
	rows->session = session;
	rows->table.out = &session->out;
	rows->launched = session->target.spawn.pid;
	rows->launch_time = rows->launched ? timebase_now(&session->timebase) : 0;
	table_header(&rows->table);
}

void exit_rows_deinit(struct exit_rows *rows)
{
	strbuf_deinit(&rows->status);
	strbuf_deinit(&rows->cgroup);
	strbuf_deinit(&rows->oom_cgroup);
	strbuf_deinit(&rows->limit_cgroup);
	strbuf_deinit(&rows->argv);
}

/* Id 0 is a task outside our PID namespace. */
static struct cell cell_id(uint32_t id)
{
	return id ? cell_uint(id) : CELL_NONE;
}

/* `names` is a list, leaf first, that ends with the root's empty name. */
static struct cell cell_cgroup(struct strbuf *path, const char *names, size_t size)
{
	if (!size)
		return CELL_NONE;
	path->len = 0;
	for (size_t end = size - 1, start; end; end = start) {
		const char *before = memrchr(names, '\0', end - 1);

		start = before ? before + 1 - names : 0;
		strbuf_putc(path, '/');
		strbuf_puts(path, names + start);
	}
	return cell_string(path->len ? strbuf_str(path) : "/");
}

/* A general protection fault, for one, comes without an address. */
static bool has_address(const struct exit_signal *signal)
{
	return signal->code != SI_KERNEL;
}

static void fill_details(struct exit_rows *rows, const struct exit_event *event, struct cell *cells)
{
	static const char *const causes[] = { [ORIGIN_FAULT] = "fault", [ORIGIN_OOM] = "oom" };
	const struct exit_signal *signal = &event->signal;
	const char *cause = causes[signal->origin] ?: WIFEXITED(event->status) ? "exit" : "signal";
	const char *oom_cgroup = event->data + event->cgroup_size;
	const char *limit_cgroup = oom_cgroup + event->oom_cgroup_size;
	const char *argv = limit_cgroup + event->limit_cgroup_size;

	cells[COL_CAUSE] = cell_string(cause);
	if (signal->caught)
		cells[COL_CAUGHT] = cell_string(signal_name(signal->signal, rows->caught));
	cells[COL_SENDER] = cell_object(signal->origin == ORIGIN_PROCESS);
	cells[COL_SENDER_PID] = cells[COL_FAULT_TID] = cell_id(signal->pid);
	cells[COL_SENDER_COMM] = cells[COL_FAULT_COMM] = cell_chars(signal->comm, COMM_SIZE);
	cells[COL_SENDER_UID] = cell_uint(signal->uid);
	cells[COL_FAULT] = cell_object(signal->origin == ORIGIN_FAULT);
	cells[COL_FAULT_ADDR] = has_address(signal) ? cell_address(signal->address) : CELL_NONE;
	cells[COL_FAULT_CODE] = cell_int(signal->code);
	cells[COL_CGROUP] = cell_cgroup(&rows->cgroup, event->data, event->cgroup_size);
	cells[COL_OOM_CGROUP] = cell_cgroup(&rows->oom_cgroup, oom_cgroup, event->oom_cgroup_size);
	cells[COL_LIMIT_CGROUP] =
		cell_cgroup(&rows->limit_cgroup, limit_cgroup, event->limit_cgroup_size);
	cells[COL_ARGS] = cells[COL_ARGV] =
		cell_list(event->argv_size ? argv : NULL, event->argv_size);
	cells[COL_ARGV_CUT] = cell_bool(event->argv_cut);

	if (event->argv_cut && event->argv_size) {
		rows->argv.len = 0;
		strbuf_put(&rows->argv, argv, event->argv_size);
		strbuf_put(&rows->argv, "\0[truncated]", sizeof("\0[truncated]"));
		cells[COL_ARGS] = cell_list(rows->argv.data, rows->argv.len);
	}
}

static void describe_origin(struct strbuf *text, const struct exit_signal *signal,
			    const struct cell *cells)
{
	if (signal->caught)
		strbuf_printf(text, ", after catching %s", cells[COL_CAUGHT].text + strlen("SIG"));
	switch (signal->origin) {
	case ORIGIN_PROCESS:
		strbuf_printf(text, ", sent by %.*s", COMM_SIZE, signal->comm);
		if (signal->pid)
			strbuf_printf(text, " [%u]", signal->pid);
		break;
	case ORIGIN_KERNEL:
		strbuf_puts(text, ", sent by the kernel");
		break;
	case ORIGIN_FAULT:
		strbuf_puts(text, ", fault");
		if (has_address(signal))
			strbuf_printf(text, " at 0x%llx", signal->address);
		strbuf_printf(text, " in thread %.*s [%u]", COMM_SIZE, signal->comm, signal->pid);
		break;
	case ORIGIN_OOM:
		strbuf_puts(text, ", OOM killer");
		if (cells[COL_OOM_CGROUP].kind == CELL_TEXT)
			strbuf_printf(text, " in cgroup %s", cells[COL_OOM_CGROUP].text);
		if (cells[COL_LIMIT_CGROUP].kind == CELL_TEXT)
			strbuf_printf(text, ", at the limit of %s", cells[COL_LIMIT_CGROUP].text);
		break;
	default:
		break;
	}
}

static void fill_status(struct exit_rows *rows, const struct exit_event *event, struct cell *cells)
{
	struct strbuf *text = &rows->status;
	int status = event->status;

	text->len = 0;
	cells[COL_CORE] = cell_bool(WCOREDUMP(status));
	if (WIFEXITED(status)) {
		cells[COL_CODE] = cell_int(WEXITSTATUS(status));
		strbuf_puts(text, status ? "code " : "");
		strbuf_put_int(text, WEXITSTATUS(status));
	} else {
		cells[COL_SIGNAL] = cell_string(signal_name(WTERMSIG(status), rows->signal));
		strbuf_printf(text, "signal %d (%s)%s", WTERMSIG(status),
			      rows->signal + strlen("SIG"),
			      WCOREDUMP(status) ? ", core dumped" : "");
	}
	if (rows->table.shown & SHOW_LONG)
		describe_origin(text, &event->signal, cells);
	/* However long it is, a gap wider than its own spaces sets it off from the arguments. */
	strbuf_puts(text, "  ");
	cells[COL_STATUS] = cell_chars(text->data, text->len - 2);
	cells[COL_REASON] = cell_chars(text->data, text->len);
}

void exit_rows_print(struct exit_rows *rows, const struct exit_event *event, uint64_t time,
		     const struct findings *findings)
{
	uint64_t start =
		MAX(event->start_time, event->pid == rows->launched ? rows->launch_time : 0);
	struct cell cells[COLUMNS] = {
		[COL_COMM] = cell_chars(event->comm, COMM_SIZE),
		[COL_SLICE] = cell_chars(event->comm, COMM_SIZE),
		[COL_PID] = cell_id(event->pid),
		[COL_PPID] = cell_id(event->ppid),
		[COL_TID] = cell_id(event->tid),
		[COL_AGE] = cell_uint(event->event.time - MIN(start, event->event.time)),
		[COL_UID] = cell_uint(event->uid),
		[COL_NS_PID] = cell_id(event->ns_pid),
		[COL_FINDINGS] = findings ? cell_nested(findings) : CELL_LEFT_OUT,
	};

	if (rows->details)
		fill_details(rows, event, cells);
	fill_status(rows, event, cells);
	table_row(&rows->table, session_time_of_day(rows->session, time), cells);
	if (findings && table_sink(&rows->table) == &text_sink)
		findings_put_text(&rows->table.out->buf, findings);
	rows->table.out->events++;
}
