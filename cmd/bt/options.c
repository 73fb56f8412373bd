/* The command line of `ktrace bt`. */
#include "cmd/bt/options.h"
#include "core/base/parse.h"

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>

enum {
	OPT_ALL = OPT_OWN,
	OPT_STATE,
	OPT_CORE,
	OPT_KERNEL,
	OPT_TEXT,
	OPT_METHOD,
	OPT_EXPLAIN,
	OPT_GROUP,
	OPT_USER,
	OPT_WAITS,
	OPT_LINES,
	OPT_FLAMEGRAPH,
};

static const struct argp_option bt_option_table[] = {
	{ NULL, 0, NULL, 0, "Where to look (by default, the running kernel):" },
	{ "core", OPT_CORE, "VMCORE", 0, "A dump; by default, the task that crashed" },
	{ "text", OPT_TEXT, "FILE", 0, "Filter crash's or dmesg's text; - is the input" },
	{ "kernel", OPT_KERNEL, "IMAGE", 0, "That kernel's vmlinuz or vmlinux" },
	{ NULL, 0, NULL, 0, "Which tasks (a PID is that one thread):" },
	{ "pid", 'p', "PID[,PID]", 0, "All threads of these processes" },
	{ "children", OPT_CHILDREN, NULL, 0, "Also all threads of their descendants" },
	{ "all", OPT_ALL, NULL, 0, "Every task" },
	{ "cgroup", OPT_CGROUP, "CGROUP", 0, "Only those in this cgroup or below it" },
	{ "state", OPT_STATE, "STATE", 0, "Only those in these states, such as D or R,D" },
	{ NULL, 0, NULL, 0, "Output:" },
	{ "group", OPT_GROUP, NULL, 0, "Each distinct stack once, with its tasks" },
	{ "waits", OPT_WAITS, NULL, 0, "What each waits for, who holds it, and deadlocks" },
	{ "explain", OPT_EXPLAIN, NULL, 0, "Also each dropped word, and why it fell" },
	{ "method", OPT_METHOD, "auto|scan", 0, "scan uses the call check alone, without ORC" },
	{ "user", OPT_USER, NULL, 0, "Go on into a live task's user stack" },
	{ "lines", OPT_LINES, NULL, 0, "Source lines, from debug information" },
	{ "flamegraph", OPT_FLAMEGRAPH, "FILE", 0, "Also draw the stacks, as SVG" },
	OPTION_JSON,
	OPTION_OUTPUT,
	OPTION_LABEL,
	OPTION_DEBUG_BPF,
	OPTIONS_HELP,
	{},
};

/* The letters of ps, and the names that crash gives the same states. */
static const char state_letters[] = "RSDTtXZPI";
static const char *const state_names[] = { "RU", "IN", "UN", "ST", "TR", "DE", "ZO", "PA", "ID" };

/* In either case, but that T and t are two states. */
static char parse_state(const char *word)
{
	const char *letter = strchr(state_letters, *word) ?:
				     strchr(state_letters, toupper((unsigned char)*word));

	for (size_t i = 0; i < ARRAY_SIZE(state_names); i++)
		if (!strcasecmp(word, state_names[i]))
			return state_letters[i];
	return letter && strlen(word) == 1 ? *letter : 0;
}

static error_t parse_states(const char *arg, struct bt_options *options)
{
	_cleanup_(freep) char *copy = xstrdup(arg);

	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		char letter = parse_state(word);

		if (!letter)
			return options_refuse(
				"'%s' is not a state. Give R, S, D, T, t, X, Z, P or I as ps shows them, with commas between.",
				word);
		if (!strchr(options->states, letter))
			options->states[strlen(options->states)] = letter;
	}
	return 0;
}

static error_t parse_task(const char *arg, struct bt_options *options)
{
	_cleanup_(freep) char *copy = xstrdup(arg);
	char *rest = copy, *word;
	uint64_t tid;

	/* `btx FILE` */
	if (options->text && !strcmp(options->text, "-") && strcmp(arg, "-")) {
		options->text = arg;
		return 0;
	}
	if (options->text)
		return strcmp(arg, options->text) ?
			       options_refuse(
				       "--text takes one file and no tasks, so '%s' is one too many.",
				       arg) :
			       0;
	while ((word = strtok_r(rest, ", \t\r\n", &rest))) {
		if (!parse_uint(word, 0, INT_MAX, &tid))
			return options_refuse(
				"'%s' is not a task's id. A dump goes with --core, and a log with --text.",
				word);
		vec_push(&options->tids, tid);
	}
	return 0;
}

/* Opening an output empties it, and a dump or a log may be the only record of a crash. */
static bool is_input(const struct bt_options *options, const char *path)
{
	const bool piped = options->text && !strcmp(options->text, "-");
	const char *const inputs[] = { options->core, options->image,
				       piped ? "/dev/stdin" : options->text };
	struct stat output, input;

	if (!path || stat(path, &output) || !S_ISREG(output.st_mode))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		if (inputs[i] && !stat(inputs[i], &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return true;
	return false;
}

static error_t check_options(struct bt_options *options)
{
	const bool filters = *options->states || options->common.target.cgroup;

	if (is_input(options, options->common.output.path) ||
	    is_input(options, options->flamegraph))
		return options_refuse("the output would overwrite an input. Choose another file.");
	if (options->text && (options->all || filters || names_tasks(options)))
		return options_refuse(
			"--text filters every trace in its input, and cannot choose tasks.");
	if (options->all && names_tasks(options))
		return options_refuse(
			"--all and a list of tasks exclude each other. Give one of them.");
	if (options->children && !names_tasks(options))
		return options_refuse("--children goes with a pid or -p. Name the processes.");
	if (options->user && (options->core || options->text))
		return options_refuse("--user needs live tasks: dumps and text lack their memory.");
	if (options->waits && options->text)
		return options_refuse(
			"--waits needs the running kernel or a dump: text does not say who holds a lock.");
	if (options->group && options->explain)
		return options_refuse(
			"--group and --explain exclude each other, since equal stacks hold different stale words.");
	if (options->common.output.label && !options->common.output.json)
		return options_refuse("--label marks JSON records. Add --json.");
	if (!options->text && !names_tasks(options) &&
	    (filters || options->waits || (options->group && options->core)))
		options->all = true;
	if (!options->all && !names_tasks(options) && !options->core && !options->text)
		return options_refuse(
			"name some tasks, or give --all, --core or --text. See 'ktrace bt --help'.");
	return 0;
}

static error_t bt_parse(int key, char *arg, struct argp_state *state)
{
	struct bt_options *options = state->input;

	switch (key) {
	case OPT_CORE:
		options->core = arg;
		return 0;
	case OPT_TEXT:
		options->text = arg;
		return 0;
	case OPT_KERNEL:
		options->image = arg;
		return 0;
	case OPT_ALL:
		options->all = true;
		return 0;
	case OPT_CHILDREN:
		options->children = true;
		return 0;
	case OPT_STATE:
		return parse_states(arg, options);
	case OPT_GROUP:
		options->group = true;
		return 0;
	case OPT_EXPLAIN:
		options->explain = true;
		return 0;
	case OPT_METHOD:
		options->method = strcmp(arg, "scan") ? METHOD_AUTO : METHOD_SCAN;
		if (options->method == METHOD_AUTO && strcmp(arg, "auto"))
			return options_refuse("--method is auto or scan, not '%s'.", arg);
		return 0;
	case OPT_USER:
		options->user = true;
		return 0;
	case OPT_WAITS:
		options->waits = true;
		return 0;
	case OPT_LINES:
		options->lines = true;
		return 0;
	case OPT_FLAMEGRAPH:
		options->flamegraph = arg;
		return 0;
	case ARGP_KEY_ARG:
		return parse_task(arg, options);
	case ARGP_KEY_END:
		return check_options(options);
	default:
		return options_parse(key, arg, state);
	}
}

const struct argp bt_argp = {
	.options = bt_option_table,
	.parser = bt_parse,
	.args_doc = "[PID...]",
	.doc = "Print kernel back traces in which every frame is proved, with no debug package.\v"
	       "Examples:\n"
	       "  ktrace bt 181 --user                  where task 181 waits, down to main\n"
	       "  ktrace bt --all --state D --group     where the hung tasks are stuck\n"
	       "  ktrace bt --state D --waits --group   and who holds them up\n"
	       "  ktrace bt --core /var/crash/vmcore    the panic, and the task that crashed\n"
	       "  dmesg | ktrace bt --text -            the log without its stale frames\n"
	       "  btx --kernel vmlinuz <bt.txt          the same for crash's output",
};

void bt_options_deinit(void *options)
{
	vec_deinit(&((struct bt_options *)options)->tids);
}

void bt_complete(const char *placeholder, const char *prefix, strvec *words)
{
	for (const char *letter = state_letters; !strcmp(placeholder ?: "", "STATE") && *letter;
	     letter++)
		vec_push(words, xstrndup(letter, 1));
}
