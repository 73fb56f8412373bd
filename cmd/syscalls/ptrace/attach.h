/* Becoming a task's tracer, and saying why that was refused. */
#pragma once

#include "core/os/procfs.h"

/* Seize one task, which runs on. Logs the cause and the remedy if it cannot. */
int attach_task(pid_t tid, unsigned int options);
/* Seize `pid` and its threads and list them, `pid` first if it is alive. Logs if there is none. */
int attach_threads(pid_t pid, unsigned int options, pidvec *tids);

/* For `doctor`: NULL if this user may trace a program that it starts, or attach with -p. */
const char *attach_lacks_launch(void);
const char *attach_lacks_others(void);
