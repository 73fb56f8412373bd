/* ktrace doctor: what this kernel and this user allow, for each subcommand. */
#include "cmd/options.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/event/features.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>

/* What root has, and CAP_BPF with CAP_PERFMON does not give. */
static const struct need privileges[] = {
	{ "perf buffers of any size", feature_lacks_large_buffers },
	{ "kernel addresses, for wildcards and --list in stacks", feature_lacks_kernel_symbols },
	{ "the categories of tracepoints", feature_lacks_tracefs },
	{ "other users' processes", feature_lacks_other_users },
};

/* Run ktrace with its stderr on `messages`. Returns its wait status, or a negative errno. */
static int run_trial(const struct command *command, const char *trial, int messages)
{
	_cleanup_(freep) char *arguments = xasprintf(trial, getpid());
	_cleanup_(freep) char *line = xasprintf("ktrace %s%s %s", command->name,
						log_verbose ? " --debug-bpf" : "", arguments);
	_cleanup_(vec_deinitp) VEC(char *) argv = {};
	posix_spawn_file_actions_t actions;
	char *rest = line;
	int err, status;
	pid_t pid;

	do
		vec_push(&argv, strsep(&rest, " "));
	while (argv.items[argv.count - 1]);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
	err = posix_spawn(&pid, "/proc/self/exe", &actions, NULL, argv.items, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (err)
		return -err;
	return waitpid(pid, &status, 0) < 0 ? -errno : status;
}

/* NULL if the trial succeeds, else its last words, which are kept in `said`. */
static const char *try_out(const struct command *command, const char *trial, struct strbuf *said)
{
	_cleanup_(closep) int messages = memfd_create("messages", MFD_CLOEXEC);
	int status = messages < 0 ? -errno : run_trial(command, trial, messages);
	const char *last;

	if (!status)
		return NULL;
	if (status < 0) {
		strbuf_printf(said,
			      "ktrace cannot run itself to try that (%s). Mount /proc and /dev.\n",
			      strerror(-status));
	} else if (lseek(messages, 0, SEEK_SET) || strbuf_read_fd(said, messages, SIZE_MAX / 2) ||
		   !said->len || WIFSIGNALED(status)) {
		strbuf_printf(said, "'ktrace %s %s' failed with wait status %#x.\n", command->name,
			      trial, status);
	}
	if (log_verbose)
		fputs(strbuf_str(said), stderr);
	said->len--;
	last = strrchr(strbuf_str(said), '\n');
	last = last ? last + 1 : strbuf_str(said);
	return after_prefix(last, "ktrace: ") ?: last;
}

/* Returns whether the need is met. */
static bool check(const struct command *command, const struct need *need, struct strbuf *findings)
{
	_cleanup_(strbuf_deinit) struct strbuf said = {};
	const char *lack = need->lacks ? need->lacks() : NULL;

	if (!lack && need->trial)
		lack = try_out(command, need->trial, &said);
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
		if ((!usable && (need->optional || !need->lacks)) ||
		    check(command, need, &findings))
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

	/* Ignored, it would take the trials' statuses away. */
	signal(SIGCHLD, SIG_DFL);
	uname(&machine);
	printf("ktrace %s on Linux %s, as user %u\n", KTRACE_VERSION, machine.release, geteuid());
	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->needs)
			usable &= examine(*command);
	for (size_t i = 0; i < ARRAY_SIZE(privileges); i++)
		check(NULL, &privileges[i], &findings);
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
