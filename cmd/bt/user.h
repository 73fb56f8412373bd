/* --user: the user stacks of live tasks, read while they run on. */
#pragma once

#include "cmd/bt/live/live.h"
#include "cmd/bt/report.h"

/* Set `report` and leave the rest zero. */
struct user_reader {
	const struct bt_report *report;
	struct unwind_tables *tables;
	struct space *space;
	pid_t space_pid;
	struct walker *walker;
	bool tried_walker;
	int resamples; /* of the task in hand */
	struct user_stack *walked;
	struct stack stack;
};

/*
 * As live_backtrace(), with the user stack of the same instant. `*user` is NULL for a task without
 * a user side, and valid until the next call.
 */
bool user_backtrace(struct user_reader *reader, struct live *live, const struct ktask *task,
		    const struct unwind_options *options, struct backtrace *trace,
		    const struct stack **user);
void user_reader_deinit(struct user_reader *reader);
