/*
 * Putting a death together. Its row comes from the last thread to go, its stack from the one that
 * ended the process, and its last calls from the recorder, in any order.
 */
#pragma once

#include "cmd/exit/rows.h"
#include "cmd/syscalls/recorder.h"
#include "core/stack/kernel_stack.h"
#include "core/stack/user/user_stacks.h"

/* Fill in the first group of members and leave the rest zero. */
struct postmortems {
	struct exit_rows *rows;
	bool with_calls;
	unsigned int style; /* enum frame_style */

	struct user_stacks *stacks; /* NULL without -k */
	struct kernel_names kernel_names;
	struct stack stack;
	struct death *deaths;	/* those that are incomplete */
	struct death *awaiting; /* of those, the ones whose culprit's calls are yet to come */
};

/* Under -k, once the source is loaded. Logs failures. */
int postmortems_open_stacks(struct postmortems *all, const struct source *source, char **program);
void postmortems_deinit(struct postmortems *all);

/* For the source of the exits, and for the recorder. The context is a struct postmortems. */
extern const struct source_ops postmortem_ops;
void postmortems_take_calls(void *context, const struct recording *recording);
