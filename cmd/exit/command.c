/* ktrace exit: a row for each process that ends, with its status and the reason. */
#include "cmd/exit/postmortem.h"
#include "cmd/options.h"
#include "core/base/parse.h"
#include "core/event/features.h"
#include "core/out/frames.h"
#include "exit.bpf.image.h"
#include "exit_stacks.bpf.image.h"
#include "symbols/jit.h"

#include <bpf/btf.h>

/* Two for each death, which must last from a task's first probe to its second in a mass kill. */
#define POSTMORTEM_CLAIMS (1 << 16)

enum {
	OPT_LAST = OPT_OWN,
	OPT_LINES,
};

struct exit_options {
	struct session_options common;
	bool failed_only, per_thread, long_rows, stacks, lines;
	uint64_t last;
};

struct run {
	const struct exit_options *options;
	struct session *session;
	struct bpf_object *obj;
	struct exit_rows rows;
	struct postmortems postmortems;
	struct recorder *recorder;
};

static void run_deinit(struct run *run)
{
	session_freep(&run->session);
	recorder_free(run->recorder);
	postmortems_deinit(&run->postmortems);
	exit_rows_deinit(&run->rows);
	bpf_object__close(run->obj);
}

static bool wants_postmortem(const struct exit_options *options)
{
	return options->stacks || options->last;
}

static void print_exit(void *context, const struct record *record)
{
	exit_rows_print(context, record->data, record->time, NULL);
}

static bool tracepoint_comes_early(void)
{
	static int early = -1;

	if (early < 0) {
		struct btf *types = feature_kernel_types();

		early = types && feature_tracepoint_args(types, "sched_process_exit") > 1;
		btf__free(types);
	}
	return early;
}

static const char *lacks_arguments(void)
{
	return tracepoint_comes_early() ? NULL : feature_lacks_kprobes();
}

static const char *lacks_stacks(void)
{
	return feature_lacks_user_stacks() ?: lacks_arguments();
}

static int choose_probes(struct bpf_object *obj, const struct exit_options *options, bool details)
{
	/* Asking costs a pass over the kernel's types, and plain rows can do without the answer. */
	bool early = details && tracepoint_comes_early();
	bool by_kprobe = details && !early && !feature_lacks_kprobes();
	const struct exit_config config = {
		.failed_only = options->failed_only,
		.per_thread = options->per_thread,
		.details = details,
		.has_group_dead = early,
		.by_kprobe = by_kprobe,
		.postmortem = wants_postmortem(options),
		.last_calls = options->last > 0,
	};

	bpf_program__set_autoload(bpf_object__find_program_by_name(obj, "exit_before_mm"),
				  by_kprobe);
	bpf_program__set_autoload(bpf_object__find_program_by_name(obj, "note_signal"), details);
	bpf_program__set_autoload(bpf_object__find_program_by_name(obj, "note_handler"), details);
	if (!details) {
		bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "signals"), 1);
		bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "handlers"), 1);
	}
	if (config.postmortem && !early)
		bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "reported"),
					 POSTMORTEM_CLAIMS);
	if (details && !early && !by_kprobe)
		log_note("arguments will be unknown: %s", feature_lacks_kprobes());
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(obj, ".rodata.exit"), &config,
				       sizeof(config)))
		return log_errno("cannot configure the exit probe");
	return 0;
}

static int open_recorder(struct run *run)
{
	const struct recorder_options options = { &run->options->common, run->options->last,
						  postmortems_take_calls, &run->postmortems };

	return recorder_open(&run->recorder, run->session, &options) ?:
		       recorder_connect(run->recorder, run->obj);
}

static int load(struct run *run, struct source *source)
{
	const struct exit_options *options = run->options;
	size_t size;
	int err;

	run->obj = loader_open(options->stacks ? &exit_stacks_image : &exit_image,
			       source_open_options(source));
	if (!run->obj)
		return log_errno("cannot open the exit probe");
	err = choose_probes(run->obj, options, run->rows.details);
	if (!err && options->last)
		err = open_recorder(run);
	if (!err && options->stacks) {
		user_stacks_configure(run->obj, source->target);
		err = kernel_names_configure(run->obj);
	}
	size = session_buffer_size(run->session, options->stacks ? 8 << 20 : 2 << 20);
	err = err ?: source_load(source, run->obj, size, false);
	if (err || !options->stacks)
		return err;
	return postmortems_open_stacks(&run->postmortems, source, options->common.target.program);
}

static int check_kernel(const struct exit_options *options)
{
	const char *lack = options->stacks ? lacks_stacks() : NULL;

	if (!lack && options->last)
		lack = recorder_lacks();
	return lack ? log_error(-EOPNOTSUPP, "%s", lack) : 0;
}

static int exit_run(const void *opts)
{
	static const struct source_ops ops = { .event = print_exit, .covers_misses = true };
	const struct exit_options *options = opts;
	_cleanup_(run_deinit) struct run run = {
		options,
		.postmortems = { &run.rows, options->last > 0, options->lines ? FRAME_LINES : 0 },
	};
	bool postmortem = wants_postmortem(options);
	int err = session_open(&run.session, &options->common) ?: check_kernel(options);

	if (err)
		return err;
	exit_rows_init(&run.rows, &options->common.output, options->long_rows || postmortem);
	err = load(&run, postmortem ? session_add(run.session, &postmortem_ops, &run.postmortems) :
				      session_add(run.session, &ops, &run.rows));
	err = err ?: session_start(run.session);
	if (err)
		return err;
	exit_rows_begin(&run.rows, run.session);
	session_run(run.session);
	err = session_finish(run.session);
	jit_hint();
	return err;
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
	{ "stack", 'k', NULL, 0, "Add that, and the stack of the thread that ended it" },
	{ "lines", OPT_LINES, NULL, 0, "The same, with source lines" },
	{ "last", OPT_LAST, "N", 0, "Add that thread's last N system calls" },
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
	case OPT_LINES:
	case 'k':
		options->lines |= key == OPT_LINES;
		options->stacks = true;
		return 0;
	case OPT_LAST:
		if (parse_uint(arg, 1, RECORDER_CALLS_MAX, &options->last))
			return 0;
		return options_refuse("--last takes a number from 1 to %d, not '%s'.",
				      RECORDER_CALLS_MAX, arg);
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
	       "  ktrace exit -x -k --last 8    where each failure was, and what it did last\n"
	       "  ktrace exit -x -l -- make     which step of a build fails",
};

static const struct need exit_needs[] = {
	SESSION_NEEDS,
	{ "its probes", TRIAL("--json") },
	{ "arguments in --long and --json", lacks_arguments, .optional = true },
	{ "-k", lacks_stacks, .optional = true },
	{ "--last", recorder_lacks, .optional = true },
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
