/* ktrace bio: a row for each block I/O, with the process and the file that caused it. */
#include "cmd/bio/disks.h"
#include "cmd/bio/hooks.h"
#include "cmd/bio/rows.h"
#include "cmd/bio/run.h"
#include "cmd/options.h"
#include "core/base/parse.h"
#include "core/event/features.h"

#include <ctype.h>

#define TOP_DEFAULT 10
#define TOP_MAX 1000000

enum {
	OPT_SUMMARY = OPT_OWN,
	OPT_SUMMARY_ONLY,
	OPT_TOP,
	OPT_STUCK,
	OPT_STACKS,
	OPT_LINES,
	OPT_FLAMEGRAPH,
	OPT_PPROF,
};

static const struct argp_option bio_option_table[] = {
	{ NULL, 0, NULL, 0, "What to trace (by default, the whole machine):" },
	OPTION_PID,
	OPTION_CHILDREN,
	OPTION_CGROUP('c'),
	{ "disk", 'd', "DISK", 0, "Trace only this disk, partition or volume" },
	{ "min", 'm', "TIME", 0, "Hide I/O that succeeds faster than this: 20 (ms), 500us" },
	OPTION_DURATION(OPT_DURATION),
	{ NULL, 0, NULL, 0, "Output:" },
	{ "queue", 'Q', NULL, 0, "Add the time that each request waited to be issued" },
	{ "queued", 0, NULL, OPTION_ALIAS },
	{ "pattern", 'P', NULL, 0, "Add S for sequential or R for random" },
	{ "long", 'l', NULL, 0, "Add flags, error and file" },
	{ "timestamp", 't', NULL, 0, "Show the time of day" },
	{ "utc", OPT_UTC, NULL, 0, "The same, in UTC" },
	{ "stuck", OPT_STUCK, "TIME", 0,
	  "Also report I/O that is still in flight after this long" },
	{ "summary", OPT_SUMMARY, NULL, 0,
	  "End with the top processes and files, and each disk's latency" },
	{ "summary-only", OPT_SUMMARY_ONLY, NULL, 0, "The same, without the rows" },
	{ "top", OPT_TOP, "N", 0, "How many are top, by bytes and by operations (10)" },
	{ "stacks", OPT_STACKS, NULL, 0, "End with the user stacks that read, or dirtied pages" },
	{ "lines", OPT_LINES, NULL, 0, "Add source lines and inlined calls to them" },
	{ "flamegraph", OPT_FLAMEGRAPH, "FILE", 0, "Draw those stacks as an SVG flame graph" },
	{ "pprof", OPT_PPROF, "FILE", 0, "Write them as a pprof profile" },
	OPTION_JSON,
	OPTION_OUTPUT,
	OPTION_TIMELINE,
	OPTION_LABEL,
	OPTION_BUFFER_SIZE,
	OPTIONS_VERBOSE,
	OPTIONS_HELP,
	{},
};

static error_t parse_operand(char *arg, struct argp_state *state)
{
	struct bio_options *options = state->input;

	if (options_at_program(state) || !(isdigit((unsigned char)arg[0]) || arg[0] == '.'))
		return options_parse(ARGP_KEY_ARG, arg, state);
	if (options->common.duration)
		return options_refuse("'%s' would be a second duration. Give only one.", arg);
	return options_parse_seconds("DURATION", arg, &options->common.duration);
}

static error_t check_stacks(const struct bio_options *options)
{
	if (options->lines && !bio_takes_stacks(options))
		return options_refuse("--lines is about stacks. Add --stacks.");
	return options_check_output(&options->common, options->flamegraph) ?:
		       options_check_output(&options->common, options->pprof);
}

static error_t bio_parse(int key, char *arg, struct argp_state *state)
{
	struct bio_options *options = state->input;

	switch (key) {
	case 'd':
		if (options->device)
			return options_refuse("-d takes one disk. Leave it out to trace them all.");
		return -disks_find(arg, &options->device);
	case 'm':
		if (parse_time(arg, NS_PER_MS, &options->min_latency))
			return 0;
		return options_refuse("--min takes a time such as 10 (ms), 500us or 1s, not '%s'.",
				      arg);
	case 'Q':
		options->shown |= ROWS_QUEUE;
		return 0;
	case 'P':
		options->shown |= ROWS_PATTERN;
		return 0;
	case 'l':
		options->shown |= ROWS_LONG;
		return 0;
	case OPT_STUCK:
		return options_parse_seconds("--stuck", arg, &options->stuck);
	case OPT_SUMMARY_ONLY:
		options->no_rows = options->summary = true;
		return 0;
	case OPT_SUMMARY:
		options->summary = true;
		return 0;
	case OPT_TOP:
		options->summary = true;
		if (parse_uint(arg, 1, TOP_MAX, &options->top))
			return 0;
		return options_refuse("--top takes a count from 1 to %d, not '%s'.", TOP_MAX, arg);
	case OPT_STACKS:
		options->stacks = true;
		return 0;
	case OPT_LINES:
		options->lines = true;
		return 0;
	case OPT_FLAMEGRAPH:
		options->flamegraph = options_output_path(arg);
		return 0;
	case OPT_PPROF:
		options->pprof = options_output_path(arg);
		return 0;
	case ARGP_KEY_END:
		return check_stacks(options) ?: options_parse(key, arg, state);
	case ARGP_KEY_INIT:
		options->top = TOP_DEFAULT;
		return options_parse(key, arg, state);
	case ARGP_KEY_ARG:
		return parse_operand(arg, state);
	default:
		return options_parse(key, arg, state);
	}
}

static const struct argp bio_argp = {
	.options = bio_option_table,
	.parser = bio_parse,
	.args_doc = "[DURATION] [-- PROGRAM [ARG...]]",
	.doc = "Print a row for each block I/O, with the process and the file that caused it.\v"
	       "Examples:\n"
	       "  ktrace bio -l                    every I/O, with its file\n"
	       "  ktrace bio --summary-only 10     who uses the disks over 10 seconds\n"
	       "  ktrace bio --summary-only --stacks 10   and from where in its code\n"
	       "  ktrace bio -Q -m 20 -d vda       what takes over 20 ms on vda\n"
	       "  ktrace bio -m 1000 --stuck 5     errors, and I/O that crawls or hangs\n"
	       "  ktrace bio -l -- sh -c 'make; sync'   what a build reads and writes",
};

static void bio_complete(const char *placeholder, const char *prefix, strvec *words)
{
	if (placeholder && !strcmp(placeholder, "DISK"))
		disks_list_names(words, prefix[0] == '/');
}

static const struct need bio_needs[] = {
	SESSION_NEEDS,
	{ "block tracepoints", hooks_lack_tracepoints },
	{ "its probes", TRIAL("--json") },
	{ "owners of I/O that a cgroup limit delays", feature_lacks_kprobes, .optional = true },
	{ "--stacks", feature_lacks_user_stacks, .optional = true, TRIAL("--stacks") },
	{ "--cgroup", feature_lacks_cgroup2, .optional = true },
	{},
};

const struct command bio_command = {
	.name = "bio",
	.summary = "Who uses the disk? Block I/O, with its owner and file",
	.alias = "biosnoop",
	.alias_bpfcc = true,
	.argp = &bio_argp,
	.options_size = sizeof(struct bio_options),
	.run = bio_run,
	.needs = bio_needs,
	.complete = bio_complete,
};
