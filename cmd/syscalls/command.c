/* ktrace syscalls: strace's options and strace's lines, from either engine. */
#include "cmd/syscalls/options/options.h"

#include "cmd/syscalls/engine.h"
#include "cmd/syscalls/ptrace/attach.h"
#include "cmd/syscalls/ptrace/seccomp.h"
#include "cmd/syscalls/trace.h"

/* clang-format off */
#define HEADING(text) { .doc = (text) }
#define ALIAS(name) { (name), 0, NULL, OPTION_ALIAS }
/* clang-format on */
#define QUALIFIER(name) (OPT_QUALIFIER + QUALIFY_##name)
#define OPTIONAL OPTION_ARG_OPTIONAL

/*
 * A letter that may be repeated takes no argument, though its long name does, so the two have
 * rows of their own.
 */
/* clang-format off */
static const struct argp_option syscalls_option_table[] = {
	HEADING("What to trace:"),
	{ "attach", 'p', "PID[,PID]", 0, "Attach to these; with -f, to all their threads" },
	ALIAS("pid"),
	{ "children", OPT_CHILDREN, NULL, 0, "With -p: their descendants too; implies -f" },
	OPTION_CGROUP(OPT_CGROUP),
	{ "follow-forks", 'f', NULL, 0, "Follow threads and children; -ff: a file for each" },
	{ NULL, 'F', NULL, OPTION_HIDDEN },
	{ "env", 'E', "VAR[=VALUE]", 0, "Set, or remove, a variable for the program" },
	{ "user", 'u', "USER", 0, "Run the program as this user" },
	{ "argv0", OPT_ARGV0, "NAME", 0, "Give the program this as its name" },
	{ "detach-on", 'b', "execve", 0, "Let a task go when it runs another program" },
	{ NULL, 'D', NULL, 0, "Leave the program its parent; -DD: trace from another process group; -DDD: another session" },
	{ "daemonize", OPT_DAEMONIZE, "grandchild|pgroup|session", OPTIONAL, "-D, -DD or -DDD, by name" },
	{ "daemonise", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "interruptible", 'I', "anywhere|waiting|never|never_tstp", 0, "When a signal may end the trace" },
	{ "kill-on-exit", OPT_KILL_ON_EXIT, NULL, 0, "Kill the traced tasks if ktrace ends first" },
	{ "syscall-limit", OPT_SYSCALL_LIMIT, "N", 0, "Stop after this many calls" },
	OPTION_DURATION(OPT_DURATION),

	HEADING("Filters:"),
	{ NULL, 'e', "EXPR", 0, "QUALIFIER=SET, the same as --QUALIFIER=SET; or a set of calls" },
	{ "trace", QUALIFIER(TRACE), "CALLS", 0, "Only these: [!]NAME,%CLASS,/REGEX,?NAME" },
	{ "trace-fds", QUALIFIER(TRACE_FDS), "FDS", 0, "Only calls on these descriptors" },
	{ "trace-path", 'P', "PATH", 0, "Only calls that touch this file, by any name" },
	{ "under", OPT_UNDER, "DIR", 0, "Only calls that touch something below this" },
	{ "signal", QUALIFIER(SIGNAL), "SIGNALS", 0, "Only these signals" },
	{ "signals", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "status", QUALIFIER(STATUS), "STATUSES", 0, "Only calls that end so: successful, failed, unfinished, unavailable, detached" },
	{ "successful-only", 'z', NULL, 0, "Only calls that succeed" },
	{ "failed-only", 'Z', NULL, 0, "Only calls that fail" },
	{ "failing-only", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "min", OPT_MIN, "TIME", 0, "Only calls that take at least this long: 0.5, 20ms" },
	{ "last", OPT_LAST, "N", 0, "Keep only the last N calls; print them at the end or on SIGUSR1" },

	HEADING("Output:"),
	{ "output", 'o', "FILE", 0, "Write to this file, or to '|COMMAND'" },
	{ "output-append-mode", 'A', NULL, 0, "Append to the file" },
	{ "output-separately", OPT_SEPARATELY, NULL, 0, "Write each task's lines to FILE.TID" },
	OPTION_JSON,
	OPTION_TIMELINE,
	OPTION_LABEL,
	{ "whole-lines", OPT_WHOLE_LINES, NULL, 0, "One line for each call, when it returns" },
	{ NULL, 'q', NULL, 0, "No messages of attaching; -qq: nor of exits; -qqq: none" },
	{ "quiet", QUALIFIER(QUIET), "MESSAGES", OPTIONAL, "Leave out: attach, exit, path-resolution, personality, thread-execve, hints" },
	{ "silent", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "silence", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },

	HEADING("What a line shows:"),
	{ NULL, 't', NULL, 0, "The time of day; -tt: in microseconds; -ttt: since 1970" },
	{ "absolute-timestamps", OPT_ABSOLUTE, "STAMP", OPTIONAL, "The time of day, as [none|time|unix][,s|ms|us|ns]" },
	ALIAS("timestamps"),
	{ NULL, 'r', NULL, 0, "The time since the line before" },
	{ "relative-timestamps", OPT_RELATIVE, "s|ms|us|ns", OPTIONAL, "-r, this precisely" },
	{ NULL, 'T', NULL, 0, "The time spent in the call" },
	{ "syscall-times", OPT_TIMES, "s|ms|us|ns", OPTIONAL, "-T, this precisely" },
	{ "always-show-pid", OPT_ALWAYS_PID, NULL, 0, "The task's id, even while there is only one" },
	{ "instruction-pointer", 'i', NULL, 0, "The address of the call" },
	{ "syscall-number", 'n', NULL, 0, "The number of the call" },
	{ NULL, 'k', NULL, 0, "The stack; -kk: with source lines" },
	{ "stack-traces", OPT_STACK_TRACE, "symbol|source", OPTIONAL, "-k or -kk, by name" },
	ALIAS("stack-trace"),
	{ "stack-trace-frame-limit", OPT_FRAME_LIMIT, "N", 0, "At most this many frames of it" },
	{ "lines", OPT_LINES, NULL, 0, "The same as -kk" },
	{ NULL, 'y', NULL, 0, "Descriptors' paths; -yy: sockets' and devices' details too" },
	{ "decode-fds", QUALIFIER(DECODE_FDS), "FD-DETAILS", OPTIONAL, "Of descriptors: path, socket, dev, pidfd, eventfd, signalfd" },
	{ NULL, 'Y', NULL, 0, "The name that goes with each process id" },
	{ "decode-pids", QUALIFIER(DECODE_PIDS), "ID-DETAILS", 0, "Of process ids: comm, pidns" },
	{ "pidns-translation", OPT_PIDNS, NULL, 0, "Our own number for each process id" },
	{ "read", QUALIFIER(READ), "FDS", 0, "A dump of the data read from these descriptors" },
	{ "write", QUALIFIER(WRITE), "FDS", 0, "A dump of the data written to these descriptors" },
	{ "namespace", QUALIFIER(NAMESPACE), "new", 0, "The namespaces that a call has entered" },
	{ "kvm", QUALIFIER(KVM), "vcpu", OPTION_HIDDEN },

	HEADING("How arguments look:"),
	{ "string-limit", 's', "N|all", 0, "Cut strings and arrays here (default 32)" },
	{ "no-abbrev", 'v', NULL, 0, "Show structures and environments whole" },
	{ "abbrev", QUALIFIER(ABBREV), "CALLS", 0, "Abbreviate only these calls" },
	{ "verbose", QUALIFIER(VERBOSE), "CALLS", 0, "Read structures only for these calls" },
	{ "raw", QUALIFIER(RAW), "CALLS", 0, "Show these calls undecoded" },
	{ NULL, 'x', NULL, 0, "Strings that are not ASCII in hex; -xx: all strings" },
	{ "strings-in-hex", OPT_HEX, "none|non-ascii-chars|non-ascii|all", OPTIONAL, "-x or -xx, by name" },
	{ "const-print-style", 'X', "abbrev|raw|verbose", 0, "Constants by name, number or both" },
	{ "arg-names", 'N', NULL, 0, "Each argument with its name" },
	{ "color", OPT_COLOR, "auto|always|never", OPTIONAL, "Color names, strings, constants and results" },
	{ "columns", 'a', "N", 0, "Align results at this column (default 40)" },

	HEADING("Reports:"),
	{ "summary-only", 'c', NULL, 0, "Time, calls and errors for each call, in place of lines" },
	{ "summary", 'C', NULL, 0, "The table of -c, after the lines" },
	{ "by", OPT_BY, "file|process", 0, "A row for each file, pipe and peer, or process, with bytes and elapsed time" },
	{ "summary-wall-clock", 'w', NULL, 0, "Sum elapsed time, not time in the kernel" },
	{ "summary-sort-by", 'S', "COLUMN", 0, "Sort by this column, or by nothing" },
	{ "summary-columns", 'U', "COLUMNS", 0, "Show these: time-percent, total-time, min-time, max-time, avg-time, wall-total, wall-min, wall-max, wall-avg, calls, errors, bytes, name" },
	{ "summary-syscall-overhead", 'O', "TIME", 0, "Take this off each call" },
	{ "failures", OPT_FAILURES, NULL, 0, "Failed calls by path and errno, in place of lines" },

	HEADING("Injection:"),
	{ "inject", QUALIFIER(INJECT), "RULE", 0, "CALLS, then any of :error=ERRNO :retval=N :signal=SIG :syscall=NAME :delay_enter=TIME :delay_exit=TIME :poke_enter=@argN=HEX :poke_exit=@argN=HEX :short=BYTES :fd=N :when=FIRST[..LAST][+STEP]" },
	{ "fault", QUALIFIER(FAULT), "RULE", 0, "As --inject, with error=ENOSYS as the default" },

	HEADING("Engines:"),
	{ "engine", OPT_ENGINE, "auto|bpf|ptrace", 0, "The default is BPF where that is allowed and enough" },
	{ "on-overflow", OPT_ON_OVERFLOW, "wait|drop", 0, "BPF: when the output cannot keep up" },
	OPTION_BUFFER_SIZE,
	{ "seccomp-bpf", OPT_SECCOMP, NULL, 0, "ptrace, with -f: stop only in the traced calls" },
	{ "debug", 'd', NULL, 0, "Show ktrace's and libbpf's own log" },
	{ "debug-bpf", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "tips", OPT_TIPS, "TIP", OPTIONAL | OPTION_HIDDEN },
	{ "as-strace", OPT_AS_STRACE, NULL, OPTION_HIDDEN },
	{ "help", 'h', NULL, 0, "Show this help", -1 },
	{ "version", 'V', NULL, 0, "Show the version", -1 },
	{},
};
/* clang-format on */

static const struct argp syscalls_argp = {
	.options = syscalls_option_table,
	.parser = syscalls_parse,
	.args_doc = "[--] PROGRAM [ARG...]\n-p PID[,PID]",
	.doc = "Print the system calls and signals of a program, as strace does.\v"
	       "Examples:\n"
	       "  ktrace syscalls -f -e %file make           the files that a build uses\n"
	       "  ktrace syscalls -f --failures ./server     the missing file that stops it\n"
	       "  ktrace syscalls -f -T -yy -p 181           what a process waits for\n"
	       "  ktrace syscalls -c -p 181 --duration 10    its calls in ten seconds\n"
	       "  ktrace syscalls -P log -e inject=write:error=ENOSPC ./server",
};

static int syscalls_run(const void *opts)
{
	const struct sys_settings *settings = opts;

	return spawn_check(settings->common.target.program) ?: sys_trace(settings);
}

static void syscalls_options_deinit(void *opts)
{
	struct syscalls_options *options = opts;

	sys_settings_deinit(&options->settings);
	vec_deinit(&options->paths);
	vec_deinit(&options->trees);
}

static const char *lacks_any_engine(void)
{
	return sys_bpf_lacks() ? attach_lacks_launch() : NULL;
}

static const struct need syscalls_needs[] = {
	{ "an engine", lacks_any_engine, TRIAL("-o /dev/null") },
	{ "the BPF engine", sys_bpf_lacks, .optional = true,
	  TRIAL("--engine=bpf -f -yy -o /dev/null") },
	{ "-k with BPF", .optional = true, TRIAL("--engine=bpf -k -o /dev/null") },
	{ "the ptrace engine, and injection", attach_lacks_launch, .optional = true },
	{ "-p with ptrace", attach_lacks_others, .optional = true },
	{ "--seccomp-bpf", seccomp_lacks, .optional = true },
	{},
};

const struct command syscalls_command = {
	.name = "syscalls",
	.summary = "What does it ask of the kernel? System calls, as strace shows them",
	.alias = "strace",
	.alias_args = (const char *const[]){ "--as-strace", NULL },
	.argp = &syscalls_argp,
	.options_size = sizeof(struct syscalls_options),
	.run = syscalls_run,
	.options_deinit = syscalls_options_deinit,
	.needs = syscalls_needs,
	.complete = syscalls_complete,
};
