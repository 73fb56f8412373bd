/* ktrace doctor: what this kernel and this user allow, for each subcommand. */
#include "cmd/options.h"

#include <sys/utsname.h>

/* Returns whether the subcommand can run at all. */
static bool examine(const struct command *command)
{
	_cleanup_(strbuf_deinit) struct strbuf findings = {};
	bool usable = true, whole = true;

	for (const struct need *need = command->needs; need->what; need++) {
		const char *lack = need->lacks();

		strbuf_printf(&findings, "  %-3s  %s%s%s\n", lack ? "no" : "yes", need->what,
			      lack ? ": " : "", lack ?: "");
		whole &= !lack;
		usable &= !lack || need->optional;
	}
	printf("\n%s: %s\n%s", command->name,
	       whole  ? "works" :
	       usable ? "works in part" :
			"cannot run",
	       strbuf_str(&findings));
	return usable;
}

static int doctor_run(const void *options)
{
	struct utsname machine;
	bool usable = true;

	uname(&machine);
	printf("ktrace %s on Linux %s, as user %u\n", KTRACE_VERSION, machine.release, geteuid());
	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->needs)
			usable &= examine(*command);
	return !usable;
}

static const struct argp doctor_argp = {
	.options = (const struct argp_option[]){ OPTION_DEBUG_BPF, OPTIONS_HELP, {} },
	.parser = options_parse,
	.doc = "Say what this kernel and this user allow each subcommand, and what would fix the "
	       "rest. The status is 1 if some subcommand cannot run at all.\v"
	       "Examples:\n"
	       "  sudo ktrace doctor",
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check what works here, and what would fix the rest",
	.argp = &doctor_argp,
	.options_size = sizeof(struct session_options),
	.run = doctor_run,
};
