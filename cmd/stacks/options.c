#include "cmd/stacks/options.h"
#include "core/base/parse.h"
#include "core/out/frames.h"
#include "symbols/object.h"

#define FREQUENCY_MAX 100000

enum {
	OPT_SAMPLE = OPT_OWN,
	OPT_ATTACH,
	OPT_LIST,
	OPT_DEBUG,
	OPT_LINES,
	OPT_DEBUGINFOD,
	OPT_FLAMEGRAPH,
};

static const struct argp_option stacks_option_table[] = {
	{ NULL, 0, NULL, 0, "What to count:" },
	{ "regexp", 'r', NULL, 0, "The pattern's name is a regular expression" },
	{ "sample", OPT_SAMPLE, "HZ", 0, "Sample the CPUs, in place of a pattern" },
	{ "list", OPT_LIST, NULL, 0, "Only print what the pattern matches" },
	{ "attach", OPT_ATTACH, "multi|kprobe|fentry", 0, "How to probe kernel functions" },
	{ NULL, 0, NULL, 0, "Where (by default, on the whole machine):" },
	OPTION_PID,
	OPTION_CHILDREN,
	OPTION_CGROUP(OPT_CGROUP),
	{ "cpu", 'c', "CPU", 0, "Count only on this CPU" },
	OPTION_DURATION('D'),
	{ NULL, 0, NULL, 0, "Stacks:" },
	{ "kernel-stacks-only", 'K', NULL, 0, "Leave out the user frames" },
	{ "user-stacks-only", 'U', NULL, 0, "Leave out the kernel frames" },
	{ "perpid", 'P', NULL, 0, "Count each process apart" },
	{ "offset", 's', NULL, 0, "Add each frame's offset in its function" },
	{ "verbose", 'v', NULL, 0, "Add each frame's address" },
	{ "delimited", 'd', NULL, 0, "Mark where kernel and user frames meet" },
	{ "lines", OPT_LINES, NULL, 0, "Add source lines and inlined calls" },
	{ "debuginfod", OPT_DEBUGINFOD, NULL, 0,
	  "Fetch missing debug files from $DEBUGINFOD_URLS" },
	{ NULL, 0, NULL, 0, "Output:" },
	{ "interval", 'i', "TIME", 0, "Report this often, and start the counts again" },
	{ "timestamp", 'T', NULL, 0, "Add the time to each report" },
	{ "folded", 'f', NULL, 0, "One line for each stack, for flame graph tools" },
	{ "flamegraph", OPT_FLAMEGRAPH, "FILE", 0, "Draw the whole run as an SVG flame graph" },
	OPTION_JSON,
	OPTION_OUTPUT,
	OPTION_LABEL,
	OPTION_BUFFER_SIZE,
	{ "debug", OPT_DEBUG, NULL, 0, "First print the BPF program as loaded" },
	OPTION_DEBUG_BPF,
	OPTIONS_HELP,
	{},
};

static error_t parse_cpu(const char *arg, struct stacks_options *options)
{
	int last = libbpf_num_possible_cpus() - 1;
	uint64_t cpu;

	if (!parse_uint(arg, 0, MAX(last, 0), &cpu))
		return options_refuse("-c takes the number of a CPU, from 0 to %d here, not '%s'.",
				      last, arg);
	options->cpu = cpu;
	options->by_cpu = true;
	return 0;
}

static error_t parse_frequency(const char *arg, struct stacks_options *options)
{
	uint64_t frequency;

	if (!parse_uint(arg, 1, FREQUENCY_MAX, &frequency))
		return options_refuse(
			"--sample takes a frequency from 1 to %d Hz, such as 99, not '%s'.",
			FREQUENCY_MAX, arg);
	options->frequency = frequency;
	return 0;
}

static error_t parse_method(const char *arg, struct stacks_options *options)
{
	static const char *const names[] = {
		[METHOD_MULTI] = "multi", [METHOD_KPROBE] = "kprobe", [METHOD_FENTRY] = "fentry"
	};

	for (options->method = METHOD_MULTI; options->method < ARRAY_SIZE(names); options->method++)
		if (!strcmp(arg, names[options->method]))
			return 0;
	return options_refuse("--attach takes multi, kprobe or fentry, not '%s'.", arg);
}

static error_t parse_operand(char *arg, struct argp_state *state)
{
	struct stacks_options *options = state->input;

	if (options_at_program(state))
		return options_parse(ARGP_KEY_ARG, arg, state);
	if (options->pattern)
		return options_refuse(
			"unexpected argument '%s' after the pattern. Quote a pattern that has a *, and put -- before a program.",
			arg);
	options->pattern = arg;
	return 0;
}

static error_t check_options(const struct stacks_options *options)
{
	if (!options->pattern && !options->frequency)
		return options_refuse(
			"say what to count: a pattern such as submit_bio or c:malloc, or --sample HZ.");
	if (options->frequency && (options->pattern || options->list))
		return options_refuse("--sample takes the place of a pattern. Give one of them.");
	if (options->kernel_only && options->user_only)
		return options_refuse(
			"-K and -U exclude each other. Give neither for both halves.");
	if (options->folded && options->common.output.json)
		return options_refuse("-f and --json exclude each other. Give one of them.");
	return options_check_output(&options->common, options->flamegraph);
}

static error_t stacks_parse(int key, char *arg, struct argp_state *state)
{
	struct stacks_options *options = state->input;
	const struct {
		int key;
		bool *flag;
	} switches[] = {
		{ 'r', &options->is_regex },	{ 'K', &options->kernel_only },
		{ 'U', &options->user_only },	{ 'P', &options->per_process },
		{ 'd', &options->delimited },	{ 'T', &options->timestamp },
		{ 'f', &options->folded },	{ OPT_LIST, &options->list },
		{ OPT_DEBUG, &options->debug },
	};

	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		if (key == switches[i].key) {
			*switches[i].flag = true;
			return 0;
		}
	}
	switch (key) {
	case 's':
		options->style |= FRAME_OFFSET;
		return 0;
	case 'v':
		options->style |= FRAME_ADDRESS;
		return 0;
	case OPT_LINES:
		options->style |= FRAME_LINES;
		return 0;
	case OPT_DEBUGINFOD:
		options->symbolizer_flags |= SYMBOLIZER_DEBUGINFOD;
		return 0;
	case OPT_FLAMEGRAPH:
		options->flamegraph = strcmp(arg, "-") ? arg : OUTPUT_STDOUT;
		return 0;
	case 'c':
		return parse_cpu(arg, options);
	case 'i':
		return options_parse_seconds("--interval", arg, &options->interval);
	case 'D':
		return options_parse(OPT_DURATION, arg, state);
	case OPT_SAMPLE:
		return parse_frequency(arg, options);
	case OPT_ATTACH:
		return parse_method(arg, options);
	case ARGP_KEY_ARG:
		return parse_operand(arg, state);
	case ARGP_KEY_END:
		return check_options(options);
	default:
		return options_parse(key, arg, state);
	}
}

const struct argp stacks_argp = {
	.options = stacks_option_table,
	.parser = stacks_parse,
	.args_doc = "PATTERN [-- PROGRAM [ARG...]]\n--sample HZ [-- PROGRAM [ARG...]]",
	.doc = "Count the stacks that lead to a function or an event.\v"
	       "PATTERN is FUNCTION (in the kernel), LIBRARY:FUNCTION, t:CATEGORY:EVENT or "
	       "u:LIBRARY:PROBE, with * as a wildcard.\n\n"
	       "Examples:\n"
	       "  ktrace stacks -K submit_bio            who starts disk I/O\n"
	       "  ktrace stacks -Ti 5 'tcp_send*'        who sends, every five seconds\n"
	       "  ktrace stacks -P t:sched:sched_switch  where each process sleeps\n"
	       "  ktrace stacks c:malloc -- ./prog       who allocates\n"
	       "  ktrace stacks --sample 99 -D 10 --flamegraph cpu.svg    a CPU profile",
};
