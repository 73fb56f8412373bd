/*
 * Turning the kernel's records into the events that a ptracer would have seen, thread by thread.
 * It makes no system call and trusts no record, so that it can be fuzzed.
 */
#pragma once

#include "cmd/syscalls/bpf/captured.h"

struct tracker;

/* With `stashes`, an entry comes only with its exit. `stacks` may be NULL. */
struct tracker *tracker_new(const struct sys_settings *settings, bool stashes,
			    struct user_stacks *stacks);
void tracker_free(struct tracker *tracker);
DEFINE_CLEANUP(struct tracker *, tracker_free);

/*
 * Each of these three may be called only when tracker_next() has returned NULL, or before its
 * first call. The record must stay valid until it does so again.
 */
void tracker_feed(struct tracker *tracker, const struct record *record);
/* Every record from before `now` has been fed: stop holding back what has waited for long. */
void tracker_catch_up(struct tracker *tracker, uint64_t now);
/* No more records will come. If `all_ended`, the threads that are left have done so unseen. */
void tracker_leave(struct tracker *tracker, uint64_t now, bool all_ended);

/*
 * A thread that is there from the start; `threads` as in struct sys_event. If it was seen blocked
 * in a call after tracing began, `blocked` is an entry record for that, without chunks. If it
 * is stopped, `value` is the signal.
 */
void tracker_attach(struct tracker *tracker, const struct sys_task_record *task, int threads,
		    const struct sys_enter_record *blocked);

const struct sys_event *tracker_next(struct tracker *tracker);
/* Before user_stacks_tidy(). */
void tracker_keep_stacks(const struct tracker *tracker);
bool tracker_is_empty(const struct tracker *tracker);
