/*
 * Capabilities that come from ktrace's own file (setcap) are lent to ktrace, not to whoever runs
 * it. Root's, and a user's ambient ones, are that user's own and are left alone.
 */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

bool privilege_has(unsigned int capability);

/*
 * At the start. Give up the lent capabilities that tracing can do without, so that files and other
 * processes are opened with the user's own rights.
 */
void privilege_init(void);
/* Give up all that are lent, before doing what lets the user steer a process. */
void privilege_drop(void);
/*
 * In a child that is about to run the user's program: privilege_drop(), and put back TMPDIR,
 * LD_LIBRARY_PATH and the other variables that libc hides from a privileged program.
 */
void privilege_leave(void);
