/* What the user asked of `ktrace bt`. */
#pragma once

#include "cmd/bt/unwind/unwind.h"
#include "cmd/options.h"

struct bt_options {
	struct session_options common; /* its pids are those of -p: whole processes */
	pidvec tids;
	const char *core, *image, *text, *flamegraph;
	char states[16]; /* letters; empty for any */
	enum unwind_method method;
	bool all, children, group, explain, user, lines, waits;
};

static inline bool names_tasks(const struct bt_options *options)
{
	return options->tids.count || options->common.target.pids.count;
}

extern const struct argp bt_argp;

void bt_options_deinit(void *options);
void bt_complete(const char *placeholder, const char *prefix, strvec *words);
