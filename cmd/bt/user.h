/* --user: the user stacks of live tasks, read while they run on. */
#pragma once

#include "cmd/bt/report.h"
#include "core/kernel/live.h"

/* Set `report` and leave the rest zero. */
struct user_reader {
	const struct bt_report *report;
	struct unwinder *unwinder;
	struct space *space;
	pid_t space_pid;
	struct user_trace trace;
};

/* After live_backtrace(). NULL for a task without a user side; valid until the next call. */
const struct user_trace *user_read(struct user_reader *reader, struct live *live,
				   const struct backtrace *trace);
void user_reader_deinit(struct user_reader *reader);
