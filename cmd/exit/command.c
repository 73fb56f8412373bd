/* ktrace exit: a row for each process that ends, with its status and the reason. */
#include "bpf/exit/exit.h"
#include "cmd/options.h"
#include "core/base/names.h"
#include "core/event/features.h"
#include "core/out/sink.h"
#include "exit.bpf.skel.h"

#include <bpf/btf.h>
#include <signal.h>
#include <sys/wait.h>

DEFINE_CLEANUP(struct exit_bpf *, exit_bpf__destroy);

struct exit_options {
	struct session_options common;
	bool failed_only, per_thread, long_rows;
};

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
	[COL_SLICE] = { .role = ROLE_NAME },
};

struct printer {
	struct session *session;
	struct table table;
	bool details;
	/* The launched program was forked long before it was let run. */
	uint32_t launched;
	uint64_t launch_time;
	/* The text that the current row's cells point to. */
	struct strbuf status, cgroup, oom_cgroup, limit_cgroup, argv;
	char signal[SIGNAL_NAME_MAX], caught[SIGNAL_NAME_MAX];
};

static void printer_deinit(struct printer *printer)
{
	strbuf_deinit(&printer->status);
	strbuf_deinit(&printer->cgroup);
	strbuf_deinit(&printer->oom_cgroup);
	strbuf_deinit(&printer->limit_cgroup);
	strbuf_deinit(&printer->argv);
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

static void fill_details(struct printer *printer, const struct exit_event *event,
			 struct cell *cells)
{
	static const char *const causes[] = { [ORIGIN_FAULT] = "fault", [ORIGIN_OOM] = "oom" };
	const struct exit_signal *signal = &event->signal;
	const char *cause = causes[signal->origin] ?: WIFEXITED(event->status) ? "exit" : "signal";
	const char *oom_cgroup = event->data + event->cgroup_size;
	const char *limit_cgroup = oom_cgroup + event->oom_cgroup_size;
	const char *argv = limit_cgroup + event->limit_cgroup_size;

	cells[COL_CAUSE] = cell_string(cause);
	if (signal->caught)
		cells[COL_CAUGHT] = cell_string(signal_name(signal->signal, printer->caught));
	cells[COL_SENDER] = cell_object(signal->origin == ORIGIN_PROCESS);
	cells[COL_SENDER_PID] = cells[COL_FAULT_TID] = cell_id(signal->pid);
	cells[COL_SENDER_COMM] = cells[COL_FAULT_COMM] = cell_chars(signal->comm, COMM_SIZE);
	cells[COL_SENDER_UID] = cell_uint(signal->uid);
	cells[COL_FAULT] = cell_object(signal->origin == ORIGIN_FAULT);
	cells[COL_FAULT_ADDR] = has_address(signal) ? cell_address(signal->address) : CELL_NONE;
	cells[COL_FAULT_CODE] = cell_int(signal->code);
	cells[COL_CGROUP] = cell_cgroup(&printer->cgroup, event->data, event->cgroup_size);
	cells[COL_OOM_CGROUP] =
		cell_cgroup(&printer->oom_cgroup, oom_cgroup, event->oom_cgroup_size);
	cells[COL_LIMIT_CGROUP] =
		cell_cgroup(&printer->limit_cgroup, limit_cgroup, event->limit_cgroup_size);
	cells[COL_ARGS] = cells[COL_ARGV] =
		cell_list(event->argv_size ? argv : NULL, event->argv_size);
	cells[COL_ARGV_CUT] = cell_bool(event->argv_cut);

	if (event->argv_cut && event->argv_size) {
		printer->argv.len = 0;
		strbuf_put(&printer->argv, argv, event->argv_size);
		strbuf_put(&printer->argv, "\0[truncated]", sizeof("\0[truncated]"));
		cells[COL_ARGS] = cell_list(printer->argv.data, printer->argv.len);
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

static void fill_status(struct printer *printer, const struct exit_event *event, struct cell *cells)
{
	struct strbuf *text = &printer->status;
	int status = event->status;

	text->len = 0;
	cells[COL_CORE] = cell_bool(WCOREDUMP(status));
	if (WIFEXITED(status)) {
		cells[COL_CODE] = cell_int(WEXITSTATUS(status));
		strbuf_puts(text, status ? "code " : "");
		strbuf_put_int(text, WEXITSTATUS(status));
	} else {
		cells[COL_SIGNAL] = cell_string(signal_name(WTERMSIG(status), printer->signal));
		strbuf_printf(text, "signal %d (%s)%s", WTERMSIG(status),
			      printer->signal + strlen("SIG"),
			      WCOREDUMP(status) ? ", core dumped" : "");
	}
	if (printer->table.shown & SHOW_LONG)
		describe_origin(text, &event->signal, cells);
	/* However long it is, a gap wider than its own spaces sets it off from the arguments. */
	strbuf_puts(text, "  ");
	cells[COL_STATUS] = cell_chars(text->data, text->len - 2);
	cells[COL_REASON] = cell_chars(text->data, text->len);
}

static void print_exit(void *context, const struct record *record)
{
	struct printer *printer = context;
	const struct exit_event *event = record->data;
	uint64_t start =
		MAX(event->start_time, event->pid == printer->launched ? printer->launch_time : 0);
	struct cell cells[COLUMNS] = {
		[COL_COMM] = cell_chars(event->comm, COMM_SIZE),
		[COL_SLICE] = cell_chars(event->comm, COMM_SIZE),
		[COL_PID] = cell_id(event->pid),
		[COL_PPID] = cell_id(event->ppid),
		[COL_TID] = cell_id(event->tid),
		[COL_AGE] = cell_uint(event->event.time - MIN(start, event->event.time)),
		[COL_UID] = cell_uint(event->uid),
		[COL_NS_PID] = cell_id(event->ns_pid),
	};

	if (printer->details)
		fill_details(printer, event, cells);
	fill_status(printer, event, cells);
	table_row(&printer->table, session_time_of_day(printer->session, record->time), cells);
	printer->table.out->events++;
}

static bool tracepoint_comes_early(void)
{
	struct btf *types = feature_kernel_types();
	bool early = types && feature_tracepoint_args(types, "sched_process_exit") > 1;

	btf__free(types);
	return early;
}

static const char *lacks_arguments(void)
{
	return tracepoint_comes_early() ? NULL : feature_lacks_kprobes();
}

static void choose_probes(struct exit_bpf *bpf, const struct exit_options *options, bool details)
{
	/* Asking costs a pass over the kernel's types, and plain rows can do without the answer. */
	bool early = details && tracepoint_comes_early();
	bool by_kprobe = details && !early && !feature_lacks_kprobes();

	bpf->rodata->failed_only = options->failed_only;
	bpf->rodata->per_thread = options->per_thread;
	bpf->rodata->details = details;
	bpf->rodata->has_group_dead = early;
	bpf_program__set_autoload(bpf->progs.exit_before_mm, by_kprobe);
	bpf_program__set_autoload(bpf->progs.note_signal, details);
	bpf_program__set_autoload(bpf->progs.note_handler, details);
	if (!details) {
		bpf_map__set_max_entries(bpf->maps.signals, 1);
		bpf_map__set_max_entries(bpf->maps.handlers, 1);
	}
	if (details && !early && !by_kprobe)
		log_note("arguments will be unknown: %s", feature_lacks_kprobes());
}

static int exit_run(const void *opts)
{
	static const struct source_ops ops = { .event = print_exit, .covers_misses = true };
	const struct exit_options *options = opts;
	_cleanup_(exit_bpf__destroyp) struct exit_bpf *bpf = NULL;
	_cleanup_(session_freep) struct session *session = NULL;
	_cleanup_(printer_deinit) struct printer printer = {
		.table = { TABLE(NULL, "exit", exit_columns),
			   .shown = options->long_rows ? SHOW_LONG : SHOW_SHORT,
			   .time = options->common.output.time },
		.details = options->long_rows || output_wants_keys(&options->common.output),
	};
	int err = session_open(&session, &options->common);
	struct source *source;

	if (err)
		return err;
	source = session_add(session, &ops, &printer);
	bpf = exit_bpf__open_opts(source_open_options(source));
	if (!bpf)
		return log_errno("cannot open the exit probe");
	choose_probes(bpf, options, printer.details);
	err = source_load(source, bpf->obj, session_buffer_size(session, 2 << 20), false) ?:
		      session_start(session);
	if (err)
		return err;

	printer.session = session;
	printer.table.out = &session->out;
	printer.launched = session->target.spawn.pid;
	printer.launch_time = printer.launched ? timebase_now(&session->timebase) : 0;
	table_header(&printer.table);
	session_run(session);
	return session_finish(session);
}

static const struct argp_option exit_option_table[] = {
	{ NULL, 0, NULL, 0, "What to trace (by default, the whole machine):" },
	OPTION_PID,
	OPTION_CHILDREN,
	OPTION_CGROUP('c'),
	OPTION_DURATION(OPT_DURATION),
	{ "failed", 'x', NULL, 0, "Leave out exits with status 0" },
	{ "threaded", 'T', NULL, 0, "A row for each thread" },
	{ "per-thread", 0, NULL, OPTION_ALIAS },
	{ NULL, 0, NULL, 0, "Output:" },
	{ "timestamp", 't', NULL, 0, "Add the time of the exit" },
	{ "utc", OPT_UTC, NULL, 0, "The same, in UTC" },
	{ "long", 'l', NULL, 0, "Add why it ended, and its arguments" },
	OPTION_JSON,
	OPTION_OUTPUT,
	OPTION_TIMELINE,
	OPTION_LABEL,
	OPTION_BUFFER_SIZE,
	OPTIONS_VERBOSE,
	OPTIONS_HELP,
	{},
};

static error_t exit_parse(int key, char *arg, struct argp_state *state)
{
	struct exit_options *options = state->input;

	switch (key) {
	case 'x':
		options->failed_only = true;
		return 0;
	case 'T':
		options->per_thread = true;
		return 0;
	case 'l':
		options->long_rows = true;
		return 0;
	default:
		return options_parse(key, arg, state);
	}
}

static const struct argp exit_argp = {
	.options = exit_option_table,
	.parser = exit_parse,
	.args_doc = "[-- PROGRAM [ARG...]]",
	.doc = "Print a row for each process that ends, with the status that wait() gives.\v"
	       "Examples:\n"
	       "  ktrace exit -t --utc          every exit on the machine, with its time\n"
	       "  ktrace exit -x -l             only failures, with their reason and arguments\n"
	       "  ktrace exit -l -p 181         wait for process 181 and say how it ended\n"
	       "  ktrace exit -x -l -- make     which step of a build fails",
};

static const struct need exit_needs[] = {
	SESSION_NEEDS,
	{ "its probes", TRIAL("--json") },
	{ "arguments in --long and --json", lacks_arguments, .optional = true },
	{ "--cgroup", feature_lacks_cgroup2, .optional = true },
	{},
};

const struct command exit_command = {
	.name = "exit",
	.summary = "Why did it die? Process exits, with the cause",
	.alias = "exitsnoop",
	.alias_bpfcc = true,
	.argp = &exit_argp,
	.options_size = sizeof(struct exit_options),
	.run = exit_run,
	.needs = exit_needs,
};
