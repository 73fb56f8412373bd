/* ktrace completion: print a shell's completion script. */
#include "cmd/options.h"

static const char bash_script[] = {
#include "ktrace.bash.inc"
	0
};

static const char fish_script[] = {
#include "ktrace.fish.inc"
	0
};

static const char zsh_script[] = {
#include "ktrace.zsh.inc"
	0
};

struct completion_options {
	struct session_options common;
	const char *script;
};

static error_t completion_parse(int key, char *arg, struct argp_state *state)
{
	struct completion_options *options = state->input;

	if (key == ARGP_KEY_NO_ARGS)
		return options_refuse("name the shell: bash, zsh or fish.");
	if (key != ARGP_KEY_ARG || options->script)
		return options_parse(key, arg, state);

	if (!strcmp(arg, "bash"))
		options->script = bash_script;
	else if (!strcmp(arg, "zsh"))
		options->script = zsh_script;
	else if (!strcmp(arg, "fish"))
		options->script = fish_script;
	else
		return options_refuse("there is no completion for '%s'. Name bash, zsh or fish.",
				      arg);
	return 0;
}

static int completion_run(const void *opts)
{
	const struct completion_options *options = opts;

	fputs(options->script, stdout);
	return 0;
}

static const struct argp completion_argp = {
	.options = (const struct argp_option[]){ OPTIONS_HELP, {} },
	.parser = completion_parse,
	.args_doc = "bash|zsh|fish",
	.doc = "Print the completion script for a shell.\v"
	       "Examples:\n"
	       "  source <(ktrace completion bash)\n"
	       "  source <(ktrace completion zsh)     after compinit\n"
	       "  ktrace completion fish | source",
};

const struct command completion_command = {
	.name = "completion",
	.summary = "Print the completion script for bash, zsh or fish",
	.argp = &completion_argp,
	.options_size = sizeof(struct completion_options),
	.run = completion_run,
};
