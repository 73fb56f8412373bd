/* What the files of `ktrace syscalls` share. */
#pragma once

#include "cmd/options.h"
#include "cmd/syscalls/options/qualify.h"

/* The long-only options. A qualifier's is OPT_QUALIFIER plus its enum qualifier. */
enum {
	OPT_ENGINE = OPT_OWN,
	OPT_ON_OVERFLOW,
	OPT_DAEMONIZE,
	OPT_SEPARATELY,
	OPT_KILL_ON_EXIT,
	OPT_SYSCALL_LIMIT,
	OPT_SECCOMP,
	OPT_UNDER,
	OPT_MIN,
	OPT_LAST,
	OPT_FAILURES,
	OPT_BY,
	OPT_WHOLE_LINES,
	OPT_LINES,
	OPT_STACK_TRACE,
	OPT_RELATIVE,
	OPT_ABSOLUTE,
	OPT_TIMES,
	OPT_HEX,
	OPT_PIDNS,
	OPT_ARGV0,
	OPT_ALWAYS_PID,
	OPT_COLOR,
	OPT_FRAME_LIMIT,
	OPT_TIPS,
	OPT_AS_STRACE,
	OPT_QUALIFIER,
};

struct syscalls_options {
	struct sys_settings settings;
	/* Settled once all options are known. */
	VEC(const char *) paths, trees;
	const char *summary_option; /* one that means nothing without -c */
	bool columns_given;
	/* How often each of these letters was given. */
	unsigned int d_count, f_count, q_count, t_count, x_count, y_count;
};

extern const struct word summary_columns[];

error_t syscalls_parse(int key, char *arg, struct argp_state *state);
/* At the end of parsing: refuse what cannot go together, and warn of what has no effect. */
int syscalls_check(struct syscalls_options *options);
void syscalls_complete(const char *placeholder, const char *prefix, strvec *words);
