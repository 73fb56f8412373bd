/*
 * Fitting ktrace's own process to read what its probes send. All of it is best effort, and comes
 * after a launched program is forked, which would inherit it.
 */
#pragma once

#include <stdbool.h>

/*
 * Before any signal is blocked: forget those that are pending, have failed writes return errors,
 * not raise signals, and allow as many descriptors as we may.
 */
void reader_prepare(void);
/* Only the last; or, for a child that has yet to be started, go back to the limit as given. */
void reader_lift_descriptor_limit(bool lifted);
/* Run ahead of ordinary processes. */
void reader_raise_priority(void);
/*
 * A uprobe on a library that ktrace uses too would trap at each of our own calls, and count them.
 * Call this after attaching, to take the breakpoints out of this process.
 */
void reader_shed_uprobes(void);
