/*
 * The options that subcommands share. A subcommand lists the rows that apply to it in its own
 * argp table, and passes every key that it does not know to options_parse(). To give one another
 * letter, pass the letter to the row's macro and translate it back to the OPT_ key.
 */
#pragma once

#include "cmd/command.h"
#include "core/base/log.h"
#include "core/event/features.h"
#include "core/event/session.h"

enum {
	OPT_CGROUP = 0x100,
	OPT_DURATION,
	OPT_JSON,
	OPT_TIMELINE,
	OPT_CHILDREN,
	OPT_LABEL,
	OPT_UTC,
	OPT_BUFFER_SIZE,
	OPT_DEBUG_BPF,
	OPT_VERSION,
	OPT_OWN, /* a subcommand numbers its long-only options from here */
};

/* clang-format off */
#define OPTION_PID { "pid", 'p', "PID[,PID]", 0, "Trace only these processes, until all have gone" }
#define OPTION_CHILDREN { "children", OPT_CHILDREN, NULL, 0, "With -p: their descendants too" }
#define OPTION_CGROUP(key) { "cgroup", key, "CGROUP", 0, "Trace only this cgroup and those below it" }
#define OPTION_DURATION(key) { "duration", key, "TIME", 0, "Stop after this long: 10, 0.5, 20ms, 1m" }
#define OPTION_JSON { "json", OPT_JSON, NULL, 0, "Write JSON Lines in place of text" }
#define OPTION_OUTPUT { "output", 'o', "FILE", 0, "Write to this file" }
#define OPTION_TIMELINE { "timeline", OPT_TIMELINE, "FILE", 0, "Also write a timeline that Perfetto opens" }
#define OPTION_LABEL { "label", OPT_LABEL, "TEXT", 0, "Mark the output, to merge it with others" }
#define OPTION_BUFFER_SIZE { "buffer-size", OPT_BUFFER_SIZE, "SIZE", 0, "Perf buffer per CPU, such as 4M" }
#define OPTION_DEBUG_BPF { "debug-bpf", OPT_DEBUG_BPF, NULL, 0, "Show libbpf's log" }
#define OPTIONS_VERBOSE \
	{ "verbose", 'v', NULL, 0, "Show libbpf's log" }, \
	{ "debug-bpf", OPT_DEBUG_BPF, NULL, OPTION_ALIAS }
#define OPTIONS_HELP \
	{ "help", 'h', NULL, 0, "Show this help", -1 }, \
	{ "version", OPT_VERSION, NULL, 0, "Show the version", -1 }

/* The first rows of the `needs` of a subcommand that opens a session. */
#define SESSION_NEEDS \
	{ "BPF", feature_lacks_bpf }, \
	{ "BTF", feature_lacks_btf }, \
	{ "perf buffers", feature_lacks_perf_buffers }
/* clang-format on */

/* Parsers report a mistake with `return options_refuse(...)`, which makes the status 2. */
#define options_refuse(...) log_error(EUSAGE, __VA_ARGS__)

/* Also takes what follows `--` as the program, where the subcommand has -p. */
error_t options_parse(int key, char *arg, struct argp_state *state);

/* On ARGP_KEY_ARG: is this the first word after `--`? */
static inline bool options_at_program(const struct argp_state *state)
{
	return state->quoted && state->next > state->quoted;
}

/* On ARGP_KEY_ARG: this word and all after it are the program. */
void options_take_program(struct argp_state *state);

static inline const char *options_output_path(const char *arg)
{
	return strcmp(arg, "-") ? arg : OUTPUT_STDOUT;
}

/* Refuse an output file that is the launched program, or one of its arguments. */
error_t options_check_output(const struct session_options *common, const char *path);

/* A positive time, by default in seconds, for the option or operand called `name`. */
error_t options_parse_seconds(const char *name, const char *arg, uint64_t *ns);

/* Each named option of an argp and its children; an alias comes with its original's argument. */
typedef VEC(struct argp_option) optionvec;
void options_list(const struct argp *argp, optionvec *list);

/* Parse `argv`, whose first word is how messages name the subcommand, and run it. */
int options_run(const struct command *command, int argc, char **argv);
