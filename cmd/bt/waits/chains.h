/* Who waits for whom: chains of owners, the tasks at their roots, and deadlocks. */
#pragma once

#include "cmd/bt/waits/inspector.h"

/* A task that has been looked at. */
struct chain_task {
	struct ktask task;
	struct wait wait;
	const char *sleeper; /* the function in which it sleeps, or NULL */
	/* Once it is in a chain: */
	struct chain_task
		*root;	    /* where that ends; for a deadlock, always the same one of its tasks */
	size_t depth;	    /* the steps to the root, or into the deadlock */
	bool is_deadlocked; /* it is one of the cycle */
	bool is_on_path;
};

struct chains {
	struct inspector in;
	struct chain_task **waiters; /* one for each of the inspector's tasks, or NULL */
	struct backtrace trace;
};

/* `tasks` are all that ktrace can see, sorted. They are borrowed, and read anew as need be. */
struct chains *chains_new(struct kernel *kernel, const struct task_layout *layout, ktaskvec *tasks,
			  bool is_live);
void chains_free(struct chains *chains);
DEFINE_CLEANUP(struct chains *, chains_free);

/* What the task of this trace waits for. False, and nothing, if it has run since the trace. */
bool chains_read(struct chains *chains, const struct backtrace *trace, struct wait *wait);
/* Follow the chain from a task whose wait has been read. Returns its root, or NULL. */
const struct chain_task *chains_add(struct chains *chains, const struct backtrace *trace,
				    const struct wait *wait);
/* NULL if it has no owner. */
struct chain_task *chains_owner(const struct chains *chains, const struct chain_task *waiter);
/* Say what kept owners from being found. */
void chains_note_limits(const struct chains *chains);
