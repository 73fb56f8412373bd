/* The command table: what a subcommand tells the dispatcher, completion and `doctor`. */
#pragma once

#include "core/base/vec.h"

#include <argp.h>

/* Something that a subcommand, or a part of it, needs of the machine. */
struct need {
	const char *what;
	const char *(*lacks)(void); /* NULL if it is there, else the cause and the remedy */
	bool optional;
	/*
	 * Arguments for a short run of the subcommand, which must succeed; %d stands for the pid
	 * of a process that sleeps meanwhile. This or `lacks` may be NULL.
	 */
	const char *trial;
};

/* A trial that traces a program which ends at once, and is always at hand. */
#define TRIAL(arguments) .trial = arguments " -- /proc/self/exe --version"

struct command {
	const char *name, *summary;
	/* The tool that it replaces, whose name on a symlink selects it. NULL for a utility. */
	const char *alias;
	bool alias_bpfcc;	       /* Debian also calls that tool ALIAS-bpfcc */
	const char *const *alias_args; /* put before the user's own when run by the alias */

	/* Parses into `options_size` zeroed bytes, which begin with a struct session_options. */
	const struct argp *argp;
	size_t options_size;
	/* Returns the exit status, or a negative errno that has been logged. */
	int (*run)(const void *options);
	void (*options_deinit)(void *options); /* optional */

	const struct need *needs; /* ended by an empty row; optional */
	/*
	 * Optional: add the words that could stand for `placeholder`, an option's argument as
	 * --help names it, or NULL for an operand. Words without the prefix are dropped later.
	 */
	void (*complete)(const char *placeholder, const char *prefix, strvec *words);
};

extern const struct command exit_command, bio_command, stacks_command, syscalls_command, bt_command;
extern const struct command doctor_command, links_command, completion_command;

/* Ended by NULL. */
extern const struct command *const commands[];

const struct command *command_by_name(const char *name);
/* The names that select `command` as a symlink; none for a utility. */
void command_link_names(const struct command *command, strvec *names);
const struct command *command_by_link(const char *name);
