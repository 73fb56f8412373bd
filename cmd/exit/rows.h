/* An exit as a row of text or a record, with its post-mortem if there is one. */
#pragma once

#include "bpf/exit/exit.h"
#include "cmd/exit/findings.h"
#include "core/base/names.h"
#include "core/event/session.h"
#include "core/out/table.h"

struct exit_rows {
	struct session *session;
	struct table table;
	bool details; /* events have them */
	/* The launched program was forked long before it was let run. */
	uint32_t launched;
	uint64_t launch_time;
	/* The text that the current row's cells point to. */
	struct strbuf status, cgroup, oom_cgroup, limit_cgroup, argv;
	char signal[SIGNAL_NAME_MAX], caught[SIGNAL_NAME_MAX];
};

/* Zero may be deinitialised. */
void exit_rows_init(struct exit_rows *rows, const struct output_options *output, bool long_rows);
void exit_rows_deinit(struct exit_rows *rows);
/* Once the session has started. Writes the header. */
void exit_rows_begin(struct exit_rows *rows, struct session *session);
/* `findings` may be NULL. */
void exit_rows_print(struct exit_rows *rows, const struct exit_event *event, uint64_t time,
		     const struct findings *findings);
