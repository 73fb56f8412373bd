/* Keeping ktrace itself quick enough to read what its probes send. Both are best effort. */
#pragma once

/* Run ahead of ordinary processes. Call it once a launched program is forked, or that inherits it.
 */
void reader_raise_priority(void);

/*
 * A uprobe on a library that ktrace uses too would trap at each of our own calls, and count them.
 * Call this after attaching, to take the breakpoints out of this process.
 */
void reader_shed_uprobes(void);
