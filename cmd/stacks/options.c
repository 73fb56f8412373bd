#include "cmd/stacks/options.h"
#include "core/base/parse.h"
#include "core/out/frames.h"
#include "core/stack/format/words.h"
#include "core/stack/stackmap.h"
#include "symbols/object.h"

#define FREQUENCY_MAX 100000
#define WALL_FREQUENCY 499
#define BLOCKS_MAX (64 << 20)

#define STATES_OFF_CPU ((1U << STATE_LIVE) - (1U << STATE_RUNNABLE))

enum {
	OPT_SAMPLE = OPT_OWN,
	OPT_ATTACH,
	OPT_LIST,
	OPT_DEBUG,
	OPT_LINES,
	OPT_DEBUGINFOD,
	OPT_FLAMEGRAPH,
	OPT_PPROF,
	OPT_TOP,
	OPT_OFF_CPU,
	OPT_WALL,
	OPT_LEAKS,
	OPT_MIN,
	OPT_STATE,
	OPT_WAKERS,
	OPT_NO_IDLE,
	OPT_OLDER,
	OPT_MAX_BLOCKS,
	OPT_EXCLUDE,
	OPT_PER_THREAD,
};

static const struct argp_option stacks_option_table[] = {
	{ NULL, 0, NULL, 0, "What to count:" },
	{ "regexp", 'r', NULL, 0, "The pattern's name is a regular expression" },
	{ "sample", OPT_SAMPLE, "HZ", 0, "Sample the CPUs, in place of a pattern" },
	{ "list", OPT_LIST, NULL, 0, "Only print what the pattern matches" },
	{ "attach", OPT_ATTACH, "multi|kprobe|fentry", 0, "How to probe kernel functions" },
	{ NULL, 0, NULL, 0, "Or what to weigh, in place of a pattern:" },
	{ "off-cpu", OPT_OFF_CPU, NULL, 0, "Why is it slow? The time that threads wait" },
	{ "wall", OPT_WALL, NULL, 0, "The time on and off the CPU together" },
	{ "leaks", OPT_LEAKS, NULL, 0, "Why does it grow? The bytes not yet freed" },
	{ "min", OPT_MIN, "TIME", 0, "Only waits that last at least this long" },
	{ "state", OPT_STATE, "STATE[,STATE]", 0,
	  "Only sleeping, io, blocked, runnable, stopped or running; of blocks, live or exited" },
	{ "no-idle", OPT_NO_IDLE, NULL, 0, "Leave out threads that sleep until there is work" },
	{ "wakers", OPT_WAKERS, NULL, 0, "Add who ended each wait" },
	{ "older", OPT_OLDER, "TIME", 0, "Only blocks that are at least this old" },
	{ "max-blocks", OPT_MAX_BLOCKS, "N", 0, "Follow up to this many blocks" },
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
	{ "per-thread", OPT_PER_THREAD, NULL, 0, "Count each thread apart" },
	{ "exclude", OPT_EXCLUDE, "FUNCTION", 0, "Leave out the stacks that have this function" },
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
	{ "pprof", OPT_PPROF, "FILE", 0, "Write the whole run as a pprof profile" },
	{ "top", OPT_TOP, "N", 0, "The N heaviest functions, in place of the stacks" },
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

static error_t parse_count(const char *name, const char *arg, uint32_t max, uint32_t *count)
{
	uint64_t value;

	if (!parse_uint(arg, 1, max, &value))
		return options_refuse("%s takes a number from 1 to %u, not '%s'.", name, max, arg);
	*count = value;
	return 0;
}

/* By its name, or by the letter that ps has for it. 0 if there is no such state. */
static uint32_t states_named(const char *word)
{
	static const char *const letters[STATE_COUNT] = {
		[STATE_RUNNING] = "R", [STATE_RUNNABLE] = "R", [STATE_SLEEPING] = "S",
		[STATE_IO] = "D",      [STATE_BLOCKED] = "D",  [STATE_STOPPED] = "T",
	};
	uint32_t states = 0;

	for (int state = STATE_RUNNING; state <= STATE_EXITED; state++)
		if (!strcasecmp(word, state_name(state)) ||
		    (letters[state] && !strcasecmp(word, letters[state])))
			states |= 1U << state;
	return states;
}

static error_t parse_states(const char *arg, uint32_t *states)
{
	_cleanup_(freep) char *list = xstrdup(arg);

	for (char *rest = list, *word; (word = strsep(&rest, ","));) {
		if (!states_named(word))
			return options_refuse(
				"--state takes sleeping (S), io or blocked (D), runnable or running (R), stopped (T), and for --leaks live or exited, not '%s'.",
				word);
		*states |= states_named(word);
	}
	return 0;
}

static error_t choose_mode(struct stacks_options *options, enum probe_mode mode)
{
	if (options->mode && options->mode != mode)
		return options_refuse(
			"--off-cpu, --wall and --leaks exclude each other. Give one of them.");
	options->mode = mode;
	return 0;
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

static error_t settle_mode(struct stacks_options *options)
{
	static const char *const names[] = { [MODE_SAMPLE] = "--sample",
					     [MODE_OFF_CPU] = "--off-cpu",
					     [MODE_WALL] = "--wall",
					     [MODE_LEAKS] = "--leaks" };

	if (options->frequency && !options->mode)
		options->mode = MODE_SAMPLE;
	if (!options->pattern && !options->mode)
		return options_refuse(
			"say what to count: a pattern such as submit_bio or c:malloc, or --sample HZ, --off-cpu, --wall or --leaks.");
	if (options->mode && (options->pattern || options->list))
		return options_refuse("%s takes the place of a pattern. Give one of them%s.",
				      names[options->mode],
				      options->pattern && options->mode != MODE_SAMPLE ?
					      ", and put -- before a program" :
					      "");
	if (options->frequency && options->mode != MODE_SAMPLE && options->mode != MODE_WALL)
		return options_refuse("%s takes no samples. Drop --sample, or use --wall.",
				      names[options->mode]);
	if (options->mode == MODE_WALL)
		options->frequency = options->frequency ?: WALL_FREQUENCY;
	return 0;
}

static error_t settle_weighing(struct stacks_options *options)
{
	static const uint32_t states[] = {
		[MODE_OFF_CPU] = STATES_OFF_CPU,
		[MODE_WALL] = STATES_OFF_CPU | 1U << STATE_RUNNING,
		[MODE_LEAKS] = 1U << STATE_LIVE | 1U << STATE_EXITED,
	};
	struct weighing *weighing = &options->weighing;
	bool of_time = states[options->mode] & STATES_OFF_CPU;
	uint32_t impossible = weighing->states & ~states[options->mode];

	/* R stands for both. */
	if (weighing->states & 1U << STATE_RUNNABLE)
		impossible &= ~(1U << STATE_RUNNING);
	if (!of_time && (weighing->min_wait || weighing->wakers || options->no_idle))
		return options_refuse(
			"--min, --wakers and --no-idle are about waits. Add --off-cpu or --wall.");
	if (options->mode != MODE_LEAKS && (weighing->min_age || weighing->max_blocks))
		return options_refuse("--older and --max-blocks are about blocks. Add --leaks.");
	if (impossible)
		return options_refuse(
			"nothing here can be in that --state. Threads have states with --off-cpu, are running only with --wall, and blocks are live or exited with --leaks.");
	if (states[options->mode] && options->by_cpu)
		return options_refuse(
			"a wait or a block belongs to no CPU. Drop -c, or narrow the scope with -p or --cgroup.");
	weighing->states = (weighing->states ?: ~0U) & states[options->mode];
	/* Samples are only for the time on the CPU. */
	if (options->mode == MODE_WALL && !(weighing->states & 1U << STATE_RUNNING)) {
		options->mode = MODE_OFF_CPU;
		options->frequency = 0;
	}
	return 0;
}

static error_t check_output(const struct stacks_options *options)
{
	if (options->kernel_only && options->user_only)
		return options_refuse(
			"-K and -U exclude each other. Give neither for both halves.");
	if (options->folded && options->common.output.json)
		return options_refuse("-f and --json exclude each other. Give one of them.");
	if (options->top && options->weighing.wakers && !options->flamegraph && !options->pprof)
		return options_refuse("--top shows no wakers. Drop one of the two options.");
	if (options->folded && options->top)
		return options_refuse("-f and --top exclude each other. Give one of them.");
	return options_check_output(&options->common, options->flamegraph) ?:
		       options_check_output(&options->common, options->pprof);
}

static error_t stacks_parse(int key, char *arg, struct argp_state *state)
{
	struct stacks_options *options = state->input;
	const struct {
		int key;
		bool *flag;
	} switches[] = {
		{ 'r', &options->is_regex },
		{ 'K', &options->kernel_only },
		{ 'U', &options->user_only },
		{ 'P', &options->per_process },
		{ 'd', &options->delimited },
		{ 'T', &options->timestamp },
		{ 'f', &options->folded },
		{ OPT_LIST, &options->list },
		{ OPT_DEBUG, &options->debug },
		{ OPT_NO_IDLE, &options->no_idle },
		{ OPT_WAKERS, &options->weighing.wakers },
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
		options->flamegraph = options_output_path(arg);
		return 0;
	case OPT_PPROF:
		options->pprof = options_output_path(arg);
		return 0;
	case OPT_TOP:
		return parse_count("--top", arg, INT32_MAX, &options->top);
	case OPT_PER_THREAD:
		options->per_process = options->per_thread = true;
		return 0;
	case OPT_EXCLUDE:
		vec_push(&options->excluded, arg);
		return 0;
	case OPT_OFF_CPU:
		return choose_mode(options, MODE_OFF_CPU);
	case OPT_WALL:
		return choose_mode(options, MODE_WALL);
	case OPT_LEAKS:
		return choose_mode(options, MODE_LEAKS);
	case OPT_MIN:
		return options_parse_seconds("--min", arg, &options->weighing.min_wait);
	case OPT_OLDER:
		return options_parse_seconds("--older", arg, &options->weighing.min_age);
	case OPT_STATE:
		return parse_states(arg, &options->weighing.states);
	case OPT_MAX_BLOCKS:
		return parse_count("--max-blocks", arg, BLOCKS_MAX, &options->weighing.max_blocks);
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
		return settle_mode(options) ?: settle_weighing(options) ?: check_output(options);
	default:
		return options_parse(key, arg, state);
	}
}

const struct argp stacks_argp = {
	.options = stacks_option_table,
	.parser = stacks_parse,
	.args_doc =
		"PATTERN [-- PROGRAM [ARG...]]\n--sample HZ [-- PROGRAM [ARG...]]\n--off-cpu|--wall|--leaks [-- PROGRAM [ARG...]]",
	.doc = "Count the stacks that lead to a function or an event, or weigh them by time or bytes.\v"
	       "PATTERN is FUNCTION (in the kernel), LIBRARY:FUNCTION, t:CATEGORY:EVENT or "
	       "u:LIBRARY:PROBE, with * as a wildcard.\n\n"
	       "Examples:\n"
	       "  ktrace stacks -K submit_bio            who starts disk I/O\n"
	       "  ktrace stacks -Ti 5 'tcp_send*'        who sends, every five seconds\n"
	       "  ktrace stacks c:malloc -- ./prog       who allocates\n"
	       "  ktrace stacks --off-cpu --no-idle -p 42 -D 10     where it waits\n"
	       "  ktrace stacks --leaks --older 5s -i 10 -p 42      where it grows\n"
	       "  ktrace stacks --sample 99 -D 10 --flamegraph cpu.svg    a CPU profile",
};
