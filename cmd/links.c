/* ktrace links: make the symlinks whose names select a subcommand. */
#include "cmd/options.h"

struct links_options {
	struct session_options common;
	const char *dir;
};

static error_t links_parse(int key, char *arg, struct argp_state *state)
{
	struct links_options *options = state->input;

	if (key == ARGP_KEY_NO_ARGS || (key == ARGP_KEY_ARG && !*arg))
		return options_refuse("name the directory for the links, such as ~/.local/bin.");
	if (key != ARGP_KEY_ARG || options->dir)
		return options_parse(key, arg, state);
	options->dir = arg;
	return 0;
}

static int make_link(const char *dir, const char *name, const char *self)
{
	_cleanup_(freep) char *path = xasprintf("%s/%s", dir, name), *existing = NULL;

	if (!symlink(self, path)) {
		puts(path);
		return 0;
	}
	if (errno != EEXIST)
		return log_error(
			-EIO,
			"cannot make %s: %m. Name an existing directory that you may write to.",
			path);
	existing = realpath(path, NULL);
	if (existing && !strcmp(existing, self))
		return 0;
	return log_error(-EEXIST, "%s exists and was left alone. Remove it first to have the link.",
			 path);
}

static int links_run(const void *opts)
{
	const struct links_options *options = opts;
	_cleanup_(freep) char *self = realpath("/proc/self/exe", NULL);
	_cleanup_(strvec_deinit) strvec names = {};
	int status = 0;

	if (!self)
		return log_error(-ENOENT, "cannot find this program's own file: %m. Mount /proc.");
	for (const struct command *const *command = commands; *command; command++)
		command_link_names(*command, &names);
	vec_for_each(name, &names) {
		int err = make_link(options->dir, *name, self);

		if (err && err != -EEXIST)
			return err;
		status = status ?: err;
	}
	return status;
}

static const struct argp links_argp = {
	.options = (const struct argp_option[]){ OPTIONS_HELP, {} },
	.parser = links_parse,
	.args_doc = "DIR",
	.doc = "Make the symlinks that run a subcommand by their name: ktrace-NAME for each, and the "
	       "names of the tools that ktrace replaces. No file is ever overwritten.\v"
	       "Examples:\n"
	       "  ktrace links ~/.local/bin     then `strace ls` runs ktrace",
};

const struct command links_command = {
	.name = "links",
	.summary = "Make symlinks such as strace and exitsnoop",
	.argp = &links_argp,
	.options_size = sizeof(struct links_options),
	.run = links_run,
};
