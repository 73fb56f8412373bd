/* The options of `ktrace syscalls` taken together. */
#include "cmd/syscalls/options/options.h"
#include "cmd/syscalls/task/paths.h"

static int check_scope(const struct sys_settings *settings)
{
	const struct target_options *target = &settings->common.target;

	if (!target->program && !target->pids.count && !target->cgroup)
		return log_usage("there is nothing to trace. Name a program, -p PID or --cgroup; "
				 "--help has examples.");
	if (!target->program &&
	    (settings->daemon || settings->launch.user || settings->launch.argv0))
		return log_usage("%s is for a program that ktrace starts. Name one.",
				 settings->daemon      ? "-D" :
				 settings->launch.user ? "-u" :
							 "--argv0");
	if (!target->program && settings->launch.environment.count)
		log_note("-E has no effect without a program.");
	if (settings->kill_on_exit && target->pids.count)
		return log_usage(
			"--kill-on-exit and -p exclude each other. Leave out one of them.");
	return 0;
}

static bool uses_bytes(const struct sys_summary_format *summary)
{
	for (const enum sys_column *column = summary->columns; *column; column++)
		if (*column == SYS_COLUMN_BYTES)
			return true;
	return summary->sort == SYS_COLUMN_BYTES;
}

static int check_output(const struct syscalls_options *options)
{
	const struct sys_settings *settings = &options->settings;
	const struct sys_format *format = &settings->format;
	const struct output_options *output = &settings->common.output;

	if (format->separately && (settings->summary.wanted || settings->failures))
		return log_usage("-ff (--output-separately) excludes -c, -C and --failures, which "
				 "report on all tasks together. Use -f.");
	if (format->separately && sys_output_is_piped(settings))
		return log_usage("-ff (--output-separately) cannot write to a command. Use -f.");
	if (format->separately && !strcmp(output->path ?: "", OUTPUT_STDOUT))
		return log_usage(
			"-ff (--output-separately) cannot write to stdout. Use -f, or name a file.");
	if (settings->summary.wall_clock && !settings->summary.wanted)
		return log_usage("-w changes the summary. Add -c or -C.");
	if (settings->summary.by && !settings->summary.wanted)
		return log_usage("--by changes the summary. Add -c or -C.");
	if (!settings->summary.by && uses_bytes(&settings->summary))
		return log_usage("bytes are counted by file or by process. Add --by.");
	if (options->summary_option && !settings->summary.wanted)
		log_note("%s has no effect without -c or -C.", options->summary_option);
	if (output->append && !output->path)
		log_note("-A has no effect without -o.");
	if (format->separately && !output->path && options->f_count < 2)
		log_note("--output-separately has no effect without -o.");
	if (output->json && (format->dump_reads.given || format->dump_writes.given))
		log_note("-e read and -e write have no effect with --json. Use -s all.");
	return 0;
}

static int check_selection(const struct sys_settings *settings)
{
	const char *obstacle = !sys_shows_events(settings)	? "-c and --failures" :
			       settings->format.separately	? "-ff" :
			       settings->common.output.timeline ? "--timeline" :
								  NULL;

	if (settings->last && obstacle)
		return log_usage("--last keeps the lines of one output, so it excludes %s. "
				 "Leave out one of them.",
				 obstacle);
	if (settings->filter.min && settings->failures)
		return log_usage("--failures has to see every call, so it excludes --min. Use -Z.");
	return 0;
}

/* Slow calls come with their time, and with nothing between them that was not asked for. */
static void settle_min(struct sys_settings *settings)
{
	struct sys_format *format = &settings->format;

	if (!format->duration.shown)
		format->duration = (struct sys_time_format){ .shown = true, .decimals = 6 };
	if (!settings->filter.signals_given)
		settings->filter.signals = 0;
	if (!format->quiet_given)
		format->quiet |= SYS_QUIET_ATTACH | SYS_QUIET_EXIT | SYS_QUIET_PERSONALITY |
				 SYS_QUIET_SUPERSEDED;
}

/* Where no lines are written, switch off what would be gathered for them. */
static void drop_line_options(struct sys_settings *settings)
{
	struct sys_format *format = &settings->format;
	const struct {
		const char *name;
		bool given;
	} options[] = {
		{ "-i", TAKE(format->ip, false) },
		{ "-k", TAKE(format->stacks, false) },
		{ "-n", TAKE(format->number, false) },
		{ "-r", TAKE(format->relative.shown, false) },
		{ "-t", TAKE(format->clock, SYS_CLOCK_NONE) },
		{ "-T", TAKE(format->duration.shown, false) },
		{ "-y", TAKE(format->fd_details, 0) },
		{ "-Y", TAKE(format->pid_details, 0) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].given)
			log_note("%s has no effect with %s, which writes no lines. -C adds them.",
				 options[i].name, settings->summary.only ? "-c" : "--failures");
}

static void check_seccomp(struct sys_settings *settings)
{
	const struct target_options *target = &settings->common.target;
	const char *obstacle = NULL;

	if (!settings->follow)
		obstacle = "it needs -f, since threads and children inherit the filter";
	else if (!target->program || target->pids.count)
		obstacle = "a process that is already running cannot be given a filter";
	else if (settings->detach_on_exec || settings->filter.limit || settings->common.duration)
		obstacle =
			"-b, --syscall-limit and --duration detach, and the filter needs a tracer";
	if (obstacle) {
		log_note("--seccomp-bpf is off: %s.", obstacle);
		settings->seccomp = false;
	}
}

static void settle_quiet(struct syscalls_options *options)
{
	static const unsigned int levels[] = {
		0,
		SYS_QUIET_ATTACH | SYS_QUIET_PERSONALITY,
		SYS_QUIET_ATTACH | SYS_QUIET_PERSONALITY | SYS_QUIET_EXIT,
		SYS_QUIET_ALL,
	};
	struct sys_settings *settings = &options->settings;
	const struct session_options *common = &settings->common;
	unsigned int level = MIN(options->q_count, ARRAY_SIZE(levels) - 1);
	bool only_failures = settings->failures && !settings->summary.wanted;

	if (!level && !settings->format.quiet_given && (common->output.path || only_failures) &&
	    common->target.program && !common->target.pids.count)
		level = 1;
	if (settings->last && !settings->format.quiet_given)
		settings->format.quiet |= SYS_QUIET_ATTACH;
	settings->format.quiet |= levels[level];
}

static void settle_paths(struct syscalls_options *options)
{
	struct sys_settings *settings = &options->settings;
	bool quiet = settings->format.quiet & SYS_QUIET_PATHS ||
		     (settings->common.output.json && !settings->common.output.path);

	vec_for_each(path, &options->paths) {
		const char *real = sys_paths_add(&settings->filter.paths, *path);

		if (!quiet && strcmp(real, *path))
			log_note("Requested path \"%s\" resolved into \"%s\"", *path, real);
	}
	vec_for_each(tree, &options->trees)
		sys_paths_add(&settings->filter.trees, *tree);
}

static void settle_summary(struct syscalls_options *options)
{
	static const enum sys_column with_bytes[SYS_COLUMNS] = {
		SYS_COLUMN_PERCENT, SYS_COLUMN_TIME,  SYS_COLUMN_AVERAGE, SYS_COLUMN_CALLS,
		SYS_COLUMN_ERRORS,  SYS_COLUMN_BYTES, SYS_COLUMN_NAME,
	};
	struct sys_summary_format *summary = &options->settings.summary;
	bool by_clock = false;

	if (summary->by && !options->columns_given)
		memcpy(summary->columns, with_bytes, sizeof(with_bytes));
	for (const enum sys_column *column = summary->columns; *column; column++)
		by_clock |= sys_column_is_wall(*column);
	/* What a file or a peer costs is mostly waiting. A column of its own may show that too. */
	if (summary->by && !by_clock)
		summary->wall_clock = true;
	summary->both_clocks =
		(by_clock || sys_column_is_wall(summary->sort)) && !summary->wall_clock;
}

int syscalls_check(struct syscalls_options *options)
{
	struct sys_settings *settings = &options->settings;
	int err = check_scope(settings)		    ?:
			  check_output(options)	    ?:
			  check_selection(settings) ?:
			  inject_check_pokes(&settings->injections, &settings->filter.calls);

	if (!err && settings->launch.user)
		err = sys_launch_find_user(&settings->launch);
	if (err)
		return err;
	if (!sys_decodes_events(settings))
		drop_line_options(settings);
	/* With --engine=bpf it is refused by name, whatever else was given. */
	if (settings->seccomp && settings->engine != SYS_ENGINE_BPF)
		check_seccomp(settings);
	settings->launch.argv = settings->common.target.program;
	if (settings->filter.min)
		settle_min(settings);
	settle_summary(options);
	settle_quiet(options);
	settle_paths(options);
	return 0;
}
