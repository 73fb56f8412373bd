#include "cmd/syscalls/options/qualify.h"

#include "core/base/log.h"

/* clang-format off */
const struct word qualifier_words[] = {
	{ "trace", QUALIFY_TRACE }, { "t", QUALIFY_TRACE },
	{ "trace-fds", QUALIFY_TRACE_FDS }, { "trace-fd", QUALIFY_TRACE_FDS },
	{ "fds", QUALIFY_TRACE_FDS }, { "fd", QUALIFY_TRACE_FDS },
	{ "abbrev", QUALIFY_ABBREV }, { "a", QUALIFY_ABBREV },
	{ "verbose", QUALIFY_VERBOSE }, { "v", QUALIFY_VERBOSE },
	{ "raw", QUALIFY_RAW }, { "x", QUALIFY_RAW },
	{ "signal", QUALIFY_SIGNAL }, { "signals", QUALIFY_SIGNAL }, { "s", QUALIFY_SIGNAL },
	{ "status", QUALIFY_STATUS },
	{ "quiet", QUALIFY_QUIET }, { "silent", QUALIFY_QUIET }, { "silence", QUALIFY_QUIET },
	{ "q", QUALIFY_QUIET },
	{ "read", QUALIFY_READ }, { "reads", QUALIFY_READ }, { "r", QUALIFY_READ },
	{ "write", QUALIFY_WRITE }, { "writes", QUALIFY_WRITE }, { "w", QUALIFY_WRITE },
	{ "fault", QUALIFY_FAULT },
	{ "inject", QUALIFY_INJECT },
	{ "decode-fds", QUALIFY_DECODE_FDS }, { "decode-fd", QUALIFY_DECODE_FDS },
	{ "decode-pids", QUALIFY_DECODE_PIDS }, { "decode-pid", QUALIFY_DECODE_PIDS },
	{ "namespace", QUALIFY_NAMESPACE },
	{ "kvm", QUALIFY_KVM },
	{},
};

static const struct word statuses[] = {
	{ "successful", SYS_SUCCESSFUL },
	{ "failed", SYS_FAILED },
	{ "unfinished", SYS_UNFINISHED },
	{ "unavailable", SYS_UNAVAILABLE },
	{ "detached", SYS_DETACHED },
	{},
};

static const struct word messages[] = {
	{ "attach", SYS_QUIET_ATTACH },
	{ "exit", SYS_QUIET_EXIT }, { "exits", SYS_QUIET_EXIT },
	{ "path-resolution", SYS_QUIET_PATHS },
	{ "personality", SYS_QUIET_PERSONALITY },
	{ "thread-execve", SYS_QUIET_SUPERSEDED }, { "superseded", SYS_QUIET_SUPERSEDED },
	{ "hints", SYS_QUIET_HINTS },
	{},
};

static const struct word fd_details[] = {
	{ "path", FDINFO_PATH },
	{ "socket", FDINFO_SOCKET },
	{ "dev", FDINFO_DEV },
	{ "pidfd", FDINFO_PIDFD },
	{ "eventfd", FDINFO_EVENTFD },
	{ "signalfd", FDINFO_SIGNALFD },
	{},
};

static const struct word namespace_details[] = { { "new", true }, {} };

static const struct word pid_details[] = {
	{ "comm", SYS_PID_COMM },
	{ "pidns", SYS_PID_NAMESPACE },
	{},
};
/* clang-format on */

const struct word *qualifier_members(enum qualifier qualifier)
{
	static const struct word *const members[QUALIFIERS] = {
		[QUALIFY_STATUS] = statuses,
		[QUALIFY_QUIET] = messages,
		[QUALIFY_DECODE_FDS] = fd_details,
		[QUALIFY_DECODE_PIDS] = pid_details,
		[QUALIFY_NAMESPACE] = namespace_details,
	};

	return members[qualifier];
}

static int add_rule(struct sys_settings *settings, const char *text, bool fault)
{
	struct inject_rule *rule;
	int err = inject_rule_parse(&rule, text, fault);

	vec_push(&settings->injections, rule);
	return err;
}

/* "all" is what -yy shows. The details beyond that are only had by naming them. */
static int parse_fd_details(const char *value, unsigned int *details)
{
	int err = word_parse_flags(fd_details, "a detail of descriptors", value, details);

	if (*value == '!' || !strcasecmp(value, "all"))
		*details &= FDINFO_ALL;
	return err;
}

int qualify(struct sys_settings *settings, enum qualifier qualifier, const char *value)
{
	struct sys_filter *filter = &settings->filter;
	struct sys_format *format = &settings->format;

	switch (qualifier) {
	case QUALIFY_TRACE:
		return word_parse_calls(value, &filter->calls);
	case QUALIFY_TRACE_FDS:
		return word_parse_fds(value, &filter->fds);
	case QUALIFY_ABBREV:
		return word_parse_calls(value, &format->abbrev);
	case QUALIFY_VERBOSE:
		return word_parse_calls(value, &format->verbose);
	case QUALIFY_RAW:
		return word_parse_calls(value, &format->raw);
	case QUALIFY_SIGNAL:
		filter->signals_given = true;
		return word_parse_signals(value, &filter->signals);
	case QUALIFY_STATUS:
		return word_parse_flags(statuses, "a status", value, &filter->statuses);
	case QUALIFY_QUIET:
		format->quiet_given = true;
		return word_parse_flags(messages, "a kind of message", value, &format->quiet);
	case QUALIFY_READ:
		return word_parse_fds(value, &format->dump_reads);
	case QUALIFY_WRITE:
		return word_parse_fds(value, &format->dump_writes);
	case QUALIFY_FAULT:
	case QUALIFY_INJECT:
		return add_rule(settings, value, qualifier == QUALIFY_FAULT);
	case QUALIFY_DECODE_FDS:
		return parse_fd_details(value, &format->fd_details);
	case QUALIFY_NAMESPACE:
		return word_parse_flags(namespace_details, "a detail of namespaces", value,
					&format->namespaces);
	case QUALIFY_DECODE_PIDS:
		return word_parse_flags(pid_details, "a detail of process ids", value,
					&format->pid_details);
	default:
		return log_usage("-e kvm (--kvm) is not supported. For a vCPU's exit reasons, "
				 "use 'perf kvm stat'.");
	}
}

int qualify_expression(struct sys_settings *settings, const char *expression)
{
	size_t length = strspn(expression, "abcdefghijklmnopqrstuvwxyz-_");
	_cleanup_(freep) char *name = xstrndup(expression, length);
	unsigned int qualifier;

	if (expression[length] != '=')
		return qualify(settings, QUALIFY_TRACE, expression);
	return word_parse(qualifier_words, "a qualifier", name, &qualifier) ?:
		       qualify(settings, qualifier, expression + length + 1);
}
