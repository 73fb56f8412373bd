/* What the user asked of `syscalls`, whichever engine does it. */
#pragma once

#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/options/inject.h"
#include "cmd/syscalls/options/launch.h"
#include "cmd/syscalls/options/sets.h"
#include "cmd/syscalls/task/fdinfo.h"
#include "core/base/clock.h"
#include "core/event/session.h"

enum sys_engine_choice {
	SYS_ENGINE_AUTO,
	SYS_ENGINE_BPF,
	SYS_ENGINE_PTRACE,
};

enum sys_overflow {
	SYS_OVERFLOW_DEFAULT, /* wait for a launched program, else drop */
	SYS_OVERFLOW_WAIT,
	SYS_OVERFLOW_DROP,
};

/* How a call ended, for -e status=. A call that is to be restarted has failed. */
enum sys_status {
	SYS_SUCCESSFUL = 1 << 0,
	SYS_FAILED = 1 << 1,
	SYS_UNFINISHED = 1 << 2,
	SYS_UNAVAILABLE = 1 << 3,
	SYS_DETACHED = 1 << 4,
	SYS_ANY_STATUS = (1 << 5) - 1,
};

enum sys_quiet {
	SYS_QUIET_ATTACH = 1 << 0,
	SYS_QUIET_EXIT = 1 << 1,
	SYS_QUIET_PATHS = 1 << 2,
	SYS_QUIET_PERSONALITY = 1 << 3,
	SYS_QUIET_SUPERSEDED = 1 << 4,
	SYS_QUIET_HINTS = 1 << 5,
	SYS_QUIET_ALL = (1 << 6) - 1,
};

enum sys_pid_detail {
	SYS_PID_COMM = 1 << 0,
	SYS_PID_NAMESPACE = 1 << 1,
};

/* Which events are shown. */
struct sys_filter {
	struct call_set calls;
	uint64_t signals; /* bit N - 1 for signal N */
	bool signals_given;
	unsigned int statuses; /* enum sys_status */
	uint64_t min;	       /* --min, in ns; 0 for none */
	/* If any of these three is given, a call must touch one of the things that they name. */
	strvec paths, trees; /* -P and --under */
	struct fd_list fds;
	uint64_t limit; /* --syscall-limit; 0 for none */
};

enum sys_clock {
	SYS_CLOCK_NONE,
	SYS_CLOCK_TIME,
	SYS_CLOCK_UNIX,
};

enum sys_color {
	SYS_COLOR_NEVER,
	SYS_COLOR_AUTO,
	SYS_COLOR_ALWAYS,
};

/* A time that lines may carry. */
struct sys_time_format {
	bool shown;
	unsigned int decimals;
};

/* How they are shown. */
struct sys_format {
	struct call_set abbrev, verbose, raw;
	struct fd_list dump_reads, dump_writes;
	size_t string_limit; /* -s; STRING_LIMIT_NONE for all */
	enum hex_style hex_strings;
	enum const_style constants;
	unsigned int fd_details;  /* enum fdinfo_detail */
	unsigned int pid_details; /* enum sys_pid_detail */
	unsigned int quiet;	  /* enum sys_quiet */
	bool quiet_given;
	unsigned int column;
	enum sys_clock clock;
	unsigned int clock_decimals;
	struct sys_time_format relative, duration;
	bool ip, number, stacks, source_lines, whole_lines;
	bool always_pid, arg_names;
	unsigned int namespaces; /* -e namespace=new */
	enum sys_color color;
	uint64_t frame_limit; /* 0 for none */
	bool separately;      /* -ff */
};

enum sys_column {
	SYS_COLUMN_NONE,
	SYS_COLUMN_PERCENT,
	SYS_COLUMN_TIME,
	SYS_COLUMN_SHORTEST,
	SYS_COLUMN_LONGEST,
	SYS_COLUMN_AVERAGE,
	SYS_COLUMN_CALLS,
	SYS_COLUMN_ERRORS,
	SYS_COLUMN_BYTES, /* only with --by */
	SYS_COLUMN_NAME,
	/* By the clock, even without -w. */
	SYS_COLUMN_WALL_TIME,
	SYS_COLUMN_WALL_SHORTEST,
	SYS_COLUMN_WALL_LONGEST,
	SYS_COLUMN_WALL_AVERAGE,
	SYS_COLUMNS
};

static inline bool sys_column_is_wall(enum sys_column column)
{
	return column >= SYS_COLUMN_WALL_TIME;
}

/* What a row of -c stands for. */
enum sys_summary_by {
	SYS_BY_CALL,
	SYS_BY_FILE,
	SYS_BY_PROCESS,
};

struct sys_summary_format {
	enum sys_summary_by by;
	bool wanted, only; /* -C sets the first, -c both */
	bool wall_clock;
	bool both_clocks;  /* a column is by the clock, and the others are not */
	uint64_t overhead; /* in ns, taken off each call */
	enum sys_column sort;
	enum sys_column columns[SYS_COLUMNS]; /* ended by SYS_COLUMN_NONE */
};

/* -I */
enum sys_interruptible {
	SYS_INTERRUPT_DEFAULT,
	SYS_INTERRUPT_ANYWHERE,
	SYS_INTERRUPT_WAITING,
	SYS_INTERRUPT_NEVER,
	SYS_INTERRUPT_NEVER_TSTP,
};

/* -D */
enum sys_daemon {
	SYS_DAEMON_NONE,
	SYS_DAEMON_GRANDCHILD,
	SYS_DAEMON_GROUP,
	SYS_DAEMON_SESSION,
};

struct sys_settings {
	struct session_options common;
	enum sys_engine_choice engine;
	enum sys_overflow overflow;
	bool follow; /* -f; without it, -p names one thread and a program's threads are left out */
	struct sys_launch launch;
	struct sys_filter filter;
	struct sys_format format;
	struct sys_summary_format summary;
	bool failures;
	uint64_t last;	/* --last; 0 for all */
	bool history;	/* each thread's `last` calls stay in the kernel: see recorder.h */
	bool as_strace; /* run under that name */

	/* Only the ptrace engine does these. */
	inject_rules injections;
	enum sys_interruptible interruptible;
	enum sys_daemon daemon;
	bool seccomp, detach_on_exec, kill_on_exit;
};

void sys_settings_init(struct sys_settings *settings);
void sys_settings_deinit(struct sys_settings *settings);

/*
 * Does SIGINT, SIGTERM or SIGHUP with this si_code end the trace? One from the terminal reaches a
 * launched program too, and with -o the trace goes on to show what the program does about it.
 * But not while the reader has stalled, since the program is then held and can do nothing.
 */
bool sys_signal_ends_trace(const struct sys_settings *settings, int code);

static inline bool sys_filters_paths(const struct sys_filter *filter)
{
	return filter->paths.count || filter->trees.count;
}

static inline bool sys_filters_files(const struct sys_filter *filter)
{
	return sys_filters_paths(filter) || filter->fds.given;
}

/* After how long a call that has not returned is shown, if calls wait for their result. */
static inline uint64_t sys_blocked_time(const struct sys_filter *filter)
{
	return filter->min ? MAX(filter->min, 250 * NS_PER_MS) : NS_PER_SEC;
}

/* Does -o name a command? */
static inline bool sys_output_is_piped(const struct sys_settings *settings)
{
	const char *path = settings->common.output.path;

	return path && (*path == '|' || *path == '!');
}

/* Is there a line or a record for each event, or only the reports at the end? */
static inline bool sys_shows_events(const struct sys_settings *settings)
{
	return settings->summary.wanted ? !settings->summary.only : !settings->failures;
}

/* Are events shown in the output or on the timeline? */
static inline bool sys_decodes_events(const struct sys_settings *settings)
{
	return sys_shows_events(settings) || settings->common.output.timeline;
}

/* Are single calls needed? If not, an engine that `counts` may hand out totals alone. */
static inline bool sys_wants_calls(const struct sys_settings *settings)
{
	return sys_decodes_events(settings) || settings->summary.both_clocks ||
	       settings->summary.by || settings->failures || settings->filter.limit ||
	       sys_filters_files(&settings->filter);
}

/* Is each call put down to the path or the address that it names? */
static inline bool sys_names_subjects(const struct sys_settings *settings)
{
	return settings->failures || settings->summary.by == SYS_BY_FILE;
}

/* Will views be asked for descriptors' paths, and for AT_FDCWD's under a relative path? */
static inline bool sys_wants_fd_paths(const struct sys_settings *settings)
{
	return settings->format.fd_details || sys_names_subjects(settings) ||
	       sys_filters_paths(&settings->filter);
}

static inline bool sys_wants_comm(const struct sys_settings *settings)
{
	return output_wants_keys(&settings->common.output) ||
	       settings->summary.by == SYS_BY_PROCESS ||
	       settings->format.pid_details & SYS_PID_COMM;
}
