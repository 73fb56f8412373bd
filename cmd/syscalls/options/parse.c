/* Each option of `ktrace syscalls` by itself. check.c looks at them together. */
#include "core/base/parse.h"
#include "cmd/syscalls/options/options.h"

#define COLUMN_MAX 4096
#define LAST_MAX 1000000
#define MICROSECONDS 6
/* The key is not among those that a function below knows. */
#define NOT_MINE 1

/* clang-format off */
const struct word summary_columns[] = {
	{ "time-percent", SYS_COLUMN_PERCENT }, { "time", SYS_COLUMN_PERCENT },
	{ "total-time", SYS_COLUMN_TIME }, { "time-total", SYS_COLUMN_TIME },
	{ "min-time", SYS_COLUMN_SHORTEST }, { "shortest", SYS_COLUMN_SHORTEST },
	{ "time-min", SYS_COLUMN_SHORTEST },
	{ "max-time", SYS_COLUMN_LONGEST }, { "longest", SYS_COLUMN_LONGEST },
	{ "time-max", SYS_COLUMN_LONGEST },
	{ "avg-time", SYS_COLUMN_AVERAGE }, { "time-avg", SYS_COLUMN_AVERAGE },
	{ "wall-total", SYS_COLUMN_WALL_TIME }, { "total-wall", SYS_COLUMN_WALL_TIME },
	{ "wall-min", SYS_COLUMN_WALL_SHORTEST }, { "min-wall", SYS_COLUMN_WALL_SHORTEST },
	{ "wall-max", SYS_COLUMN_WALL_LONGEST }, { "max-wall", SYS_COLUMN_WALL_LONGEST },
	{ "wall-avg", SYS_COLUMN_WALL_AVERAGE }, { "avg-wall", SYS_COLUMN_WALL_AVERAGE },
	{ "calls", SYS_COLUMN_CALLS }, { "count", SYS_COLUMN_CALLS },
	{ "errors", SYS_COLUMN_ERRORS }, { "error", SYS_COLUMN_ERRORS },
	{ "bytes", SYS_COLUMN_BYTES },
	{ "name", SYS_COLUMN_NAME }, { "syscall", SYS_COLUMN_NAME },
	{ "syscall-name", SYS_COLUMN_NAME },
	{ "nothing", SYS_COLUMN_NONE }, { "none", SYS_COLUMN_NONE },
	{},
};

static const struct word engines[] = {
	{ "auto", SYS_ENGINE_AUTO }, { "bpf", SYS_ENGINE_BPF }, { "ptrace", SYS_ENGINE_PTRACE }, {},
};

static const struct word summary_rows[] = {
	{ "file", SYS_BY_FILE }, { "process", SYS_BY_PROCESS }, {},
};

static const struct word overflows[] = {
	{ "wait", SYS_OVERFLOW_WAIT }, { "drop", SYS_OVERFLOW_DROP }, {},
};

static const struct word daemons[] = {
	{ "grandchild", SYS_DAEMON_GRANDCHILD },
	{ "pgroup", SYS_DAEMON_GROUP }, { "pgrp", SYS_DAEMON_GROUP },
	{ "session", SYS_DAEMON_SESSION },
	{},
};

static const struct word interruptions[] = {
	{ "anywhere", SYS_INTERRUPT_ANYWHERE }, { "1", SYS_INTERRUPT_ANYWHERE },
	{ "waiting", SYS_INTERRUPT_WAITING }, { "2", SYS_INTERRUPT_WAITING },
	{ "never", SYS_INTERRUPT_NEVER }, { "3", SYS_INTERRUPT_NEVER },
	{ "never_tstp", SYS_INTERRUPT_NEVER_TSTP }, { "4", SYS_INTERRUPT_NEVER_TSTP },
	{},
};

static const struct word precisions[] = { { "s", 0 }, { "ms", 3 }, { "us", 6 }, { "ns", 9 }, {} };

static const struct word clocks[] = {
	{ "none", SYS_CLOCK_NONE }, { "time", SYS_CLOCK_TIME }, { "unix", SYS_CLOCK_UNIX }, {},
};

static const struct word hex_styles[] = {
	{ "none", HEX_NEVER }, { "non-ascii-chars", HEX_NON_ASCII_CHARS },
	{ "non-ascii", HEX_NON_ASCII }, { "all", HEX_ALWAYS }, {},
};

static const struct word const_styles[] = {
	{ "abbrev", CONST_ABBREV }, { "raw", CONST_RAW }, { "verbose", CONST_VERBOSE }, {},
};

static const struct word colors[] = {
	{ "never", SYS_COLOR_NEVER }, { "auto", SYS_COLOR_AUTO }, { "always", SYS_COLOR_ALWAYS }, {},
};

static const struct word stack_styles[] = { { "symbol", false }, { "source", true }, {} };
/* clang-format on */

static int parse_precision(const char *arg, struct sys_time_format *time)
{
	time->shown = true;
	return word_parse(precisions, "a precision", arg ?: "us", &time->decimals);
}

/* [[format:]FORMAT][,[precision:]PRECISION] */
static int parse_timestamps(const char *arg, struct sys_format *format)
{
	_cleanup_(freep) char *copy = xstrdup(arg ?: "time,s");
	char *rest = copy, *word;
	int err = 0;

	format->clock = format->clock ?: SYS_CLOCK_TIME;
	while (!err && (word = strtok_r(rest, ",", &rest))) {
		bool is_precision = word_find(precisions, word);

		if (!strncasecmp(word, "precision:", strlen("precision:"))) {
			is_precision = true;
			word += strlen("precision:");
		} else if (!strncasecmp(word, "format:", strlen("format:"))) {
			word += strlen("format:");
		}
		err = is_precision ?
			      word_parse(precisions, "a precision", word, &format->clock_decimals) :
			      word_parse(clocks, "a format of time stamps", word, &format->clock);
	}
	return err;
}

/* strace also takes each name with _ for -. */
static int parse_column(const char *text, unsigned int *column)
{
	_cleanup_(freep) char *name = xstrdup(text);

	for (char *mark = name; (mark = strchr(mark, '_'));)
		*mark = '-';
	return word_parse(summary_columns, "a column of the summary", name, column);
}

static int parse_columns(const char *arg, struct sys_summary_format *summary)
{
	_cleanup_(freep) char *copy = xstrdup(arg);
	unsigned int given = 0, count = 0, column;

	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		if (parse_column(word, &column))
			return -EUSAGE;
		if (!column)
			return log_usage("'%s' is only for -S. Name columns for -U.", word);
		if (given & 1 << column)
			return log_usage("-U has the column '%s' twice. Keep one.", word);
		given |= 1 << column;
		summary->columns[count++] = column;
	}
	if (!(given & 1 << SYS_COLUMN_NAME))
		summary->columns[count++] = SYS_COLUMN_NAME;
	summary->columns[count] = SYS_COLUMN_NONE;
	return 0;
}

static int parse_flag(struct syscalls_options *options, int key, const char *arg)
{
	struct sys_settings *settings = &options->settings;
	const struct {
		int key;
		bool *flag;
	} flags[] = {
		{ 'F', &settings->follow },
		{ OPT_KILL_ON_EXIT, &settings->kill_on_exit },
		{ OPT_SECCOMP, &settings->seccomp },
		{ OPT_AS_STRACE, &settings->as_strace },
		{ 'i', &settings->format.ip },
		{ 'n', &settings->format.number },
		{ OPT_ALWAYS_PID, &settings->format.always_pid },
		{ OPT_SEPARATELY, &settings->format.separately },
		{ OPT_WHOLE_LINES, &settings->format.whole_lines },
		{ 'N', &settings->format.arg_names },
		{ 'w', &settings->summary.wall_clock },
		{ OPT_FAILURES, &settings->failures },
		{ 'A', &settings->common.output.append },
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (flags[i].key == key) {
			*flags[i].flag = true;
			return 0;
		}
	}
	return NOT_MINE;
}

static int parse_scope(struct syscalls_options *options, int key, const char *arg)
{
	struct sys_settings *settings = &options->settings;

	switch (key) {
	case 'f':
		settings->format.separately |= ++options->f_count > 1;
		settings->follow = true;
		return 0;
	case 'E':
		vec_push(&settings->launch.environment, arg);
		return 0;
	case 'u':
		settings->launch.user = arg;
		return 0;
	case OPT_ARGV0:
		settings->launch.argv0 = arg;
		return 0;
	case 'b':
		settings->detach_on_exec = true;
		return strcmp(arg, "execve") ? log_usage("-b takes only execve, not '%s'.", arg) :
					       0;
	case 'D':
		settings->daemon = ++options->d_count;
		return options->d_count > SYS_DAEMON_SESSION ?
			       log_usage("there are too many -D. Give at most three.") :
			       0;
	case OPT_DAEMONIZE:
		return word_parse(daemons, "a way to daemonize", arg ?: "grandchild",
				  &settings->daemon);
	case 'I':
		return word_parse(interruptions, "a choice of -I", arg, &settings->interruptible);
	case OPT_ENGINE:
		return word_parse(engines, "an engine", arg, &settings->engine);
	case OPT_ON_OVERFLOW:
		return word_parse(overflows, "a choice of --on-overflow", arg, &settings->overflow);
	default:
		return NOT_MINE;
	}
}

static int parse_filter(struct syscalls_options *options, int key, const char *arg)
{
	struct sys_settings *settings = &options->settings;

	switch (key) {
	case 'e':
		return qualify_expression(settings, arg);
	case OPT_QUALIFIER + QUALIFY_QUIET:
		return qualify(settings, QUALIFY_QUIET, arg ?: "attach,personality");
	case OPT_QUALIFIER + QUALIFY_DECODE_FDS:
		return qualify(settings, QUALIFY_DECODE_FDS, arg ?: "path");
	case 'P':
		vec_push(&options->paths, arg);
		return *arg ? 0 : log_usage("the path of -P is empty. Name a file.");
	case OPT_UNDER:
		vec_push(&options->trees, arg);
		return *arg ? 0 : log_usage("the path of --under is empty. Name a directory.");
	case 'z':
	case 'Z':
		if (settings->filter.statuses == (key == 'z' ? SYS_FAILED : SYS_SUCCESSFUL))
			log_note("only the last of -z and -Z counts. For both, use "
				 "--status=successful,failed.");
		settings->filter.statuses = key == 'z' ? SYS_SUCCESSFUL : SYS_FAILED;
		return 0;
	case OPT_MIN:
		return options_parse_seconds("--min", arg, &settings->filter.min);
	case OPT_LAST:
		if (!parse_uint(arg, 1, LAST_MAX, &settings->last))
			return log_usage("--last takes a number from 1 to %d, not '%s'.", LAST_MAX,
					 arg);
		return 0;
	case OPT_SYSCALL_LIMIT:
		if (!parse_uint(arg, 1, INT64_MAX, &settings->filter.limit))
			return log_usage("--syscall-limit takes a positive number, not '%s'.", arg);
		return 0;
	default:
		if (key >= OPT_QUALIFIER && key < OPT_QUALIFIER + QUALIFIERS)
			return qualify(settings, key - OPT_QUALIFIER, arg);
		return NOT_MINE;
	}
}

static int parse_contents(struct syscalls_options *options, int key, const char *arg)
{
	struct sys_format *format = &options->settings.format;
	unsigned int source = 0;
	int err;

	switch (key) {
	case 't':
		format->clock = ++options->t_count > 2 ? SYS_CLOCK_UNIX : SYS_CLOCK_TIME;
		format->clock_decimals = options->t_count > 1 ? MICROSECONDS : 0;
		return 0;
	case OPT_ABSOLUTE:
		return parse_timestamps(arg, format);
	case 'r':
	case OPT_RELATIVE:
		return parse_precision(arg, &format->relative);
	case 'T':
	case OPT_TIMES:
		return parse_precision(arg, &format->duration);
	case 'k':
	case OPT_LINES:
		format->source_lines |= format->stacks || key == OPT_LINES;
		format->stacks = true;
		return 0;
	case OPT_STACK_TRACE:
		err = word_parse(stack_styles, "a kind of stack", arg ?: "symbol", &source);
		format->stacks = true;
		format->source_lines = source;
		return err;
	case OPT_FRAME_LIMIT:
		if (!parse_uint(arg, 1, INT32_MAX, &format->frame_limit))
			return log_usage(
				"--stack-trace-frame-limit takes a positive number, not '%s'.",
				arg);
		return 0;
	case 'y':
		format->fd_details |= ++options->y_count > 1 ? FDINFO_ALL : FDINFO_PATH;
		return 0;
	case 'Y':
		format->pid_details |= SYS_PID_COMM;
		return 0;
	case OPT_PIDNS:
		format->pid_details |= SYS_PID_NAMESPACE;
		return 0;
	default:
		return NOT_MINE;
	}
}

static int parse_layout(struct syscalls_options *options, int key, const char *arg)
{
	struct sys_format *format = &options->settings.format;
	uint64_t number = STRING_LIMIT_NONE;

	switch (key) {
	case 'q':
		options->q_count++;
		return 0;
	case 's':
		if (strcmp(arg, "all") && !parse_uint(arg, 0, UINT64_MAX, &number))
			return log_usage("-s takes a number of bytes or 'all', not '%s'.", arg);
		format->string_limit = MIN(number, STRING_LIMIT_NONE);
		return 0;
	case 'v':
		return qualify(&options->settings, QUALIFY_ABBREV, "none");
	case 'x':
		format->hex_strings = ++options->x_count > 1 ? HEX_ALWAYS : HEX_NON_ASCII;
		return 0;
	case OPT_HEX:
		return word_parse(hex_styles, "a choice of --strings-in-hex", arg ?: "all",
				  &format->hex_strings);
	case OPT_COLOR:
		return word_parse(colors, "a choice of --color", arg ?: "auto", &format->color);
	case 'X':
		return word_parse(const_styles, "a style of constants", arg, &format->constants);
	case 'a':
		if (!parse_uint(arg, 0, COLUMN_MAX, &number))
			return log_usage("-a takes a column up to %d, not '%s'.", COLUMN_MAX, arg);
		format->column = number;
		return 0;
	case OPT_TIPS:
		if (arg && (!strcmp(arg, "none") || !strcmp(arg, "format:none")))
			return 0;
		return log_usage(
			"--tips is not supported. See the examples in ktrace-syscalls(1).");
	default:
		return NOT_MINE;
	}
}

static int parse_report(struct syscalls_options *options, int key, const char *arg)
{
	struct sys_summary_format *summary = &options->settings.summary;

	switch (key) {
	case 'c':
	case 'C':
		if (summary->wanted && summary->only != (key == 'c'))
			return log_usage("-c and -C exclude each other. Give one of them.");
		summary->wanted = true;
		summary->only = key == 'c';
		return 0;
	case OPT_BY:
		return word_parse(summary_rows, "a choice of --by", arg, &summary->by);
	case 'S':
		options->summary_option = "-S";
		return parse_column(arg, &summary->sort);
	case 'U':
		options->summary_option = "-U";
		options->columns_given = true;
		return parse_columns(arg, summary);
	case 'O':
		options->summary_option = "-O";
		return word_parse_delay("-O", arg, &summary->overhead);
	default:
		return NOT_MINE;
	}
}

error_t syscalls_parse(int key, char *arg, struct argp_state *state)
{
	static int (*const groups[])(struct syscalls_options *, int, const char *) = {
		parse_flag, parse_scope, parse_filter, parse_contents, parse_layout, parse_report,
	};
	struct syscalls_options *options = state->input;

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		int result = groups[i](options, key, arg);

		if (result != NOT_MINE)
			return result ? EUSAGE : 0;
	}
	switch (key) {
	case ARGP_KEY_INIT:
		sys_settings_init(&options->settings);
		return 0;
	case ARGP_KEY_ARG:
		options_take_program(state);
		return 0;
	case ARGP_KEY_END:
		return syscalls_check(options) ? EUSAGE : 0;
	case OPT_CHILDREN:
		options->settings.follow = true;
		return options_parse(key, arg, state);
	case 'd':
		return options_parse(OPT_DEBUG_BPF, arg, state);
	case 'V':
		return options_parse(OPT_VERSION, arg, state);
	default:
		return options_parse(key, arg, state);
	}
}
