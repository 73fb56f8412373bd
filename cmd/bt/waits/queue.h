/*
 * From a sleeper to what it is queued on. Its record lies on its own stack, among stale ones, and
 * counts only if it is linked into a list.
 */
#pragma once

#include "cmd/bt/waits/inspector.h"

/* The wait_queue_entry that will wake the task in hand through this function, or 0. */
uint64_t queue_find_entry(struct inspector *in, const char *wake_function);

struct queue_shape {
	long task, link; /* offsets in a waiter's record */
	/* In the object, the offset of the list's head or else of a pointer to a waiter's record.
	 */
	long head, first;
	bool (*is_object)(struct inspector *in, uint64_t addr);
};

/* The object that has the task in hand among its waiters, or 0. */
uint64_t queue_find_object(struct inspector *in, const struct queue_shape *shape);
