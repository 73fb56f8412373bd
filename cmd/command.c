#include "cmd/command.h"

#include <string.h>

const struct command *const commands[] = {
	&exit_command,	   &bio_command,	&stacks_command,
	&syscalls_command, &bt_command,		&doctor_command,
	&links_command,	   &completion_command, NULL,
};

const struct command *command_by_name(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (!strcmp((*command)->name, name))
			return *command;
	return NULL;
}

void command_link_names(const struct command *command, strvec *names)
{
	if (!command->alias)
		return;
	vec_push(names, xasprintf("ktrace-%s", command->name));
	vec_push(names, xstrdup(command->alias));
	if (command->alias_bpfcc)
		vec_push(names, xasprintf("%s-bpfcc", command->alias));
}

const struct command *command_by_link(const char *name)
{
	for (const struct command *const *command = commands; *command; command++) {
		_cleanup_(strvec_deinit) strvec names = {};

		command_link_names(*command, &names);
		if (strvec_find(&names, name))
			return *command;
	}
	return NULL;
}
