/*
 * Inside the tracker: io_uring's records, into events. A submission is kept in its process's
 * `table` until the completion, and the two are then handed out as one call.
 */
#pragma once

#include "bpf/syscalls/uring/uring.h"
#include "cmd/syscalls/bpf/captured.h"

struct operation;

struct operations {
	/* Of all processes, oldest first: those that have not been shown as blocked. */
	struct operation *waiting;
	uint64_t blocked_time;
	uint64_t now; /* set it to have the blocked ones looked for; 0 again once there are none */
	bool wants_comm;

	/* The event that was handed out last, and what it points to. */
	struct sys_event event;
	struct sys_operation details;
	struct operation *blocked, *ended;
	struct captured *entry, *exit;
	struct strbuf scratch;
	char comm[COMM_SIZE + 1];
};

/* The two views are the caller's, and are set for each event. */
void operations_init(struct operations *self, const struct sys_settings *settings,
		     struct captured *entry, struct captured *exit);
/* Once every table has been cleared. */
void operations_deinit(struct operations *self);
void operations_clear(struct operations *self, struct operation **table);
/* A request may be in flight for longer than a stack's id lasts. */
void operations_keep_stacks(const struct operation *table, struct user_stacks *stacks);

/* Each of these gives an event of thread `tid`. This one may give none. */
const struct sys_event *operations_feed(struct operations *self, struct operation **table,
					pid_t tid, const struct record *from);
/* Take the oldest from a table that is not empty. */
const struct sys_event *operations_abandon(struct operations *self, struct operation **table,
					   pid_t tid, uint64_t now, enum sys_status why);
/* For the one that operations_next_blocked() has given. */
const struct sys_event *operations_show_blocked(struct operations *self, pid_t tid);

/* Who submitted the next that has been in flight for long, or NULL. Each is given once. */
const struct sys_record *operations_next_blocked(struct operations *self);
