/* Choose the subcommand, by the name that we were run under or by the first argument. */
#include "cmd/complete.h"
#include "cmd/options.h"
#include "core/base/clock.h"
#include "core/base/near.h"
#include "core/os/privilege.h"

#include <fcntl.h>

static void print_help(FILE *to)
{
	fputs("Usage: ktrace COMMAND [OPTION...] [-- PROGRAM [ARG...]]\n"
	      "Answer the questions that people ask of a sick Linux machine.\n\n",
	      to);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(to, "  %-11s %s\n", (*command)->name, (*command)->summary);
	fputs("\nExamples:\n"
	      "  ktrace exit -x -l                     what fails on this machine, and why\n"
	      "  ktrace bio --summary 10               who used the disks in ten seconds\n"
	      "  ktrace stacks c:malloc -- ./prog      who calls malloc\n"
	      "  ktrace stacks --off-cpu -p 42 -D 10   where a slow process waits\n"
	      "  ktrace stacks --leaks -p 42 -D 60     where a growing process allocates\n"
	      "  ktrace syscalls -f --failures make    which missing file breaks the build\n"
	      "  ktrace bt --all --state D --group     where the hung tasks are stuck\n\n"
	      "'ktrace COMMAND --help' lists a command's options; 'ktrace --version' the version.\n",
	      to);
}

static int refuse_command(const char *name)
{
	_cleanup_(near_deinit) struct near near = { .word = name };
	const struct command *replacement = command_by_link(name);

	if (name[0] == '-')
		return log_usage(
			"the command comes before options such as '%s'. See 'ktrace --help'.",
			name);
	if (replacement)
		return log_usage("there is no command '%s'. Did you mean '%s'?", name,
				 replacement->name);
	for (const struct command *const *command = commands; *command; command++)
		near_offer(&near, (*command)->name);
	return log_usage("there is no command '%s'.%s", name,
			 near.count ? near_hint(&near) : " See 'ktrace --help'.");
}

/* Run `command` under `name`, with the words of `first` and then those of `rest`. */
static int run(const struct command *command, char *name, const char *const *first, char **rest)
{
	_cleanup_(vec_deinitp) VEC(char *) argv = {};

	vec_push(&argv, name);
	for (; first && *first; first++)
		vec_push(&argv, (char *)*first);
	for (; *rest; rest++)
		vec_push(&argv, *rest);
	vec_push(&argv, NULL);
	return options_run(command, argv.count - 1, argv.items);
}

static int dispatch(char **args)
{
	char *self = program_invocation_short_name;
	const struct command *command = command_by_link(self);
	_cleanup_(freep) char *name = NULL;
	bool help;

	if (command)
		return run(command, self, strcmp(self, command->alias) ? NULL : command->alias_args,
			   args);
	if (!args[0]) {
		print_help(stderr);
		return -EUSAGE;
	}
	if (!strcmp(args[0], "__complete"))
		return complete_words(args + 1);
	if (!strcmp(args[0], "--version") || !strcmp(args[0], "-V")) {
		puts("ktrace " KTRACE_VERSION);
		return 0;
	}
	help = !strcmp(args[0], "--help") || !strcmp(args[0], "-h") || !strcmp(args[0], "help");
	if (help && !args[1]) {
		print_help(stdout);
		return 0;
	}

	command = command_by_name(args[help]);
	if (!command)
		return refuse_command(args[help]);
	name = xasprintf("ktrace %s", command->name);
	return run(command, name, help ? (const char *const[]){ "--help", NULL } : NULL,
		   args + help + 1);
}

/*
 * If we were started with a standard descriptor closed, a map or a buffer would take its number
 * and get our output. The stand-in fails every write, and a launched program does not inherit it.
 */
static void reserve_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	int status;

	privilege_init();
	reserve_standard_descriptors();
	clock_join_namespace();
	loader_init_log();
	status = argc ? dispatch(argv + 1) : -EUSAGE;
	if (fflush(stdout) && errno != EPIPE)
		status = log_errno("cannot write to the output");
	if (status < 0)
		return status == -EUSAGE ? 2 : 1;
	return status;
}
