/* ktrace doctor: what this kernel and this user allow, for each subcommand. */
#include "cmd/options.h"
#include "core/kernel/live.h"
#include "core/trace/features.h"

#include <sys/utsname.h>

/* What root has, and CAP_BPF with CAP_PERFMON does not give. */
static const struct need privileges[] = {
	{ "perf buffers of any size", feature_lacks_large_buffers },
	{ "kernel addresses, for wildcards and --list in stacks", feature_lacks_kernel_symbols },
	{ "the categories of tracepoints", feature_lacks_tracefs },
	{ "other users' processes", feature_lacks_other_users },
};

/* Returns whether the need is met. */
static bool check(const struct need *need, struct strbuf *findings)
{
	const char *lack = need->lacks();

	strbuf_printf(findings, "  %-3s  %s%s%s\n", lack ? "no" : "yes", need->what,
		      lack ? ": " : "", lack ?: "");
	return !lack;
}

/* Returns whether the subcommand can run at all. */
static bool examine(const struct command *command)
{
	_cleanup_(strbuf_deinit) struct strbuf findings = {};
	bool usable = true, whole = true;

	for (const struct need *need = command->needs; need->what; need++) {
		/* Trying a part would only fail for the same cause, and blame another. */
		if ((need->optional && !usable) || check(need, &findings))
			continue;
		whole = false;
		usable &= need->optional;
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
	_cleanup_(strbuf_deinit) struct strbuf findings = {};
	struct utsname machine;
	bool usable = true;

	uname(&machine);
	printf("ktrace %s on Linux %s, as user %u\n", KTRACE_VERSION, machine.release, geteuid());
	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->needs)
			usable &= examine(*command);
	for (size_t i = 0; i < ARRAY_SIZE(privileges); i++)
		check(&privileges[i], &findings);
	printf("\nthis user, beyond that:\n%s", strbuf_str(&findings));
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
