#include "cmd/options.h"

#include "core/base/near.h"
#include "core/base/parse.h"
#include "symbols/process.h"

#include <limits.h>
#include <sys/stat.h>

#define BUFFER_SIZE_MIN (4 << 10)
#define BUFFER_SIZE_MAX (1 << 30)
/* Lower pids are those of a machine's or a container's first processes, and common as seconds. */
#define LOW_PIDS 300

error_t options_parse_seconds(const char *name, const char *arg, uint64_t *ns)
{
	if (parse_time(arg, NS_PER_SEC, ns) && *ns)
		return 0;
	return options_refuse("%s takes a positive time, such as 5, 0.5, 20ms or 1m, not '%s'.",
			      name, arg);
}

error_t options_check_output(const struct session_options *common, const char *path)
{
	char *const *argv = common->target.program;
	_cleanup_(freep) char *program = argv ? spawn_find(argv[0]) : NULL;
	struct stat file;

	if (!argv || !path || !strcmp(path, OUTPUT_STDOUT) || stat(path, &file) ||
	    !S_ISREG(file.st_mode))
		return 0;
	if (out_file_is(path, program))
		return options_refuse(
			"the output would overwrite the program %s. Choose another file.", path);
	while (*++argv && !(common->output.append && path == common->output.path))
		if (out_file_is(path, *argv))
			return options_refuse("the output would overwrite %s, which the program is "
					      "given. Choose another file.",
					      path);
	return 0;
}

static error_t check_common(const struct session_options *common)
{
	if (common->target.children && !common->target.pids.count && !common->target.program)
		return options_refuse("--children goes with -p. Name the processes.");
	return options_check_output(common, common->output.path) ?:
		       options_check_output(common, common->output.timeline);
}

/* Commas, or the white space that pidof and pgrep print. */
static error_t parse_pids(const char *arg, struct target_options *target)
{
	_cleanup_(freep) char *copy = xstrdup(arg);
	char *rest = copy, *word;
	bool any = false;
	uint64_t pid;

	while ((word = strtok_r(rest, ", \t\r\n", &rest))) {
		if (!parse_uint(word, 1, INT_MAX, &pid))
			return options_refuse(
				"'%s' is not a process id. Give numbers, as in -p \"$(pidof NAME)\".",
				word);
		/* A process that is named twice must not be probed twice. */
		if (!pidvec_has(&target->pids, pid))
			vec_push(&target->pids, pid);
		any = true;
	}
	if (!any)
		return options_refuse(
			"the list of process ids is empty. Check that the process is running.");
	return 0;
}

static error_t parse_buffer_size(const char *arg, size_t *size)
{
	uint64_t bytes;

	if (!parse_size(arg, &bytes) || bytes < BUFFER_SIZE_MIN || bytes > BUFFER_SIZE_MAX)
		return options_refuse(
			"--buffer-size takes a size from 4K to 1G, such as 4M, not '%s'.", arg);
	*size = bytes;
	return 0;
}

void options_take_program(struct argp_state *state)
{
	struct session_options *common = state->input;

	common->target.program = &state->argv[state->next - 1];
	state->next = state->argc;
}

static bool has_option(const struct argp *argp, int key)
{
	_cleanup_(vec_deinitp) optionvec list = {};

	options_list(argp, &list);
	vec_for_each(option, &list)
		if (option->key == key)
			return true;
	return false;
}

static error_t parse_operand(const char *arg, struct argp_state *state)
{
	const struct session_options *common = state->input;

	if (!has_option(state->root_argp, 'p'))
		return options_refuse("unexpected argument '%s'. See '%s --help'.", arg,
				      state->name);
	if (!options_at_program(state))
		return options_refuse(
			"unexpected argument '%s'. To trace a program, put -- before it.", arg);
	if (common->target.pids.count)
		return options_refuse("-p and a program exclude each other. Give one of them.");
	options_take_program(state);
	return 0;
}

/* getopt has named an unknown option; add the nearest known one. */
static void hint_at_option(const struct argp_state *state)
{
	const char *word = state->argv[MAX(state->next, 1) - 1];
	_cleanup_(freep) char *typed = xstrndup(word, strcspn(word, "="));
	_cleanup_(near_deinit) struct near near = { .word = typed };
	_cleanup_(vec_deinitp) optionvec list = {};

	options_list(state->root_argp, &list);
	vec_for_each(option, &list) {
		_cleanup_(freep) char *name = xasprintf("--%s", option->name ?: "");

		if (option->name && typed[0] == '-' && strlen(typed) > 2)
			near_offer(&near, name);
	}
	fprintf(stderr, "See '%s --help'.%s\n", state->name, near.distance ? near_hint(&near) : "");
}

error_t options_parse(int key, char *arg, struct argp_state *state)
{
	struct session_options *common = state->input;

	switch (key) {
	case 'p':
		return parse_pids(arg, &common->target);
	case 'c':
	case OPT_CGROUP:
		common->target.cgroup = arg;
		return *arg ? 0 :
			      options_refuse(
				      "the cgroup's path is empty. Name one, such as /system.slice.");
	case OPT_DURATION:
		return options_parse_seconds("--duration", arg, &common->duration);
	case OPT_JSON:
		common->output.json = true;
		return 0;
	case OPT_CHILDREN:
		common->target.children = true;
		return 0;
	case 'o':
		common->output.path = options_output_path(arg);
		return 0;
	case OPT_TIMELINE:
		common->output.timeline = options_output_path(arg);
		return 0;
	case 't':
		common->output.time = common->output.time ?: TABLE_TIME_LOCAL;
		return 0;
	case OPT_UTC:
		common->output.time = TABLE_TIME_UTC;
		return 0;
	case OPT_LABEL:
		common->output.label = arg;
		return 0;
	case OPT_BUFFER_SIZE:
		return parse_buffer_size(arg, &common->buffer_size);
	case 'v':
	case OPT_DEBUG_BPF:
		log_verbose = true;
		return 0;
	case 'h':
		argp_help(state->root_argp, stdout, ARGP_HELP_STD_HELP, state->name);
		return ECANCELED;
	case OPT_VERSION:
		puts("ktrace " KTRACE_VERSION);
		return ECANCELED;
	case ARGP_KEY_ARG:
		return parse_operand(arg, state);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

void options_list(const struct argp *argp, optionvec *list)
{
	struct argp_option original = {};

	for (const struct argp_option *row = argp->options;
	     row && (row->name || row->key || row->doc || row->group); row++) {
		if (!(row->flags & OPTION_ALIAS))
			original = *row;
		if ((row->name || row->key) && !(row->flags & OPTION_DOC))
			vec_push(list, { row->name, row->key ?: original.key, original.arg,
					 original.flags | row->flags, original.doc });
	}
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		options_list(child->argp, list);
}

struct parse {
	void *options;
	struct argp_state last_state;
};

/* `bt` only looks, and takes pids as operands too. */
static bool is_tracer(const struct argp *argp)
{
	return has_option(argp, OPT_BUFFER_SIZE);
}

/* Is an operand what `-p $(pidof NAME)` leaves over? */
static bool is_stray_pid(const char *arg, const pidvec *given)
{
	char comm[COMM_SIZE] = "", other[COMM_SIZE] = "";
	uint64_t pid;

	if (!given->count || !parse_uint(arg, 1, INT_MAX, &pid) || !procfs_comm(pid, comm) ||
	    !process_live_thread(pid))
		return false;
	vec_for_each(each, given)
		if (procfs_comm(*each, other) && !strcmp(comm, other))
			return true;
	return pid > LOW_PIDS;
}

/* Wraps the subcommand's argp, to see where parsing stopped. */
static error_t parse_root(int key, char *arg, struct argp_state *state)
{
	struct parse *parse = state->input;
	const struct session_options *common = parse->options;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = parse->options;
		state->err_stream = NULL; /* silence argp's own advice, but not getopt's message */
	} else if (key == ARGP_KEY_ERROR) {
		parse->last_state = *state;
	} else if (key == ARGP_KEY_ARG && !options_at_program(state) &&
		   is_tracer(state->root_argp) && is_stray_pid(arg, &common->target.pids)) {
		return options_refuse(
			"%s is a process too, but -p takes one argument. Quote the list, as in -p \"$(pidof NAME)\"; a time goes after --duration.",
			arg);
	}
	return ARGP_ERR_UNKNOWN;
}

int options_run(const struct command *command, int argc, char **argv)
{
	const struct argp_child children[] = { { command->argp }, {} };
	const struct argp root = { .parser = parse_root, .children = children };
	struct session_options *common = xcalloc(1, command->options_size);
	struct parse parse = { .options = common };
	int status;

	common->output.command = command->name;
	status = argp_parse(&root, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP | ARGP_NO_EXIT, NULL,
			    &parse);
	if (status == EINVAL)
		hint_at_option(&parse.last_state);
	status = status ?: check_common(common);
	if (!status)
		status = command->run(common);
	else
		status = status == ECANCELED ? 0 : -EUSAGE;

	if (command->options_deinit)
		command->options_deinit(common);
	vec_deinit(&common->target.pids);
	free(common);
	return status;
}
