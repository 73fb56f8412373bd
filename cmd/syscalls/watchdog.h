/*
 * The last resort for a trace that is to end while ktrace itself is stuck in the kernel: on the
 * lock of a task's address space, say, or on a dead server that has the output file.
 */
#pragma once

#include "cmd/syscalls/engine.h"

/* Call once tracing is live and the signals that end it are blocked. */
void watchdog_start(const struct sys_settings *settings, struct engine *engine);
/* Call before letting the tasks go. From then on the watchdog leaves the engine alone. */
void watchdog_relax(void);
/* Call once the output is complete: taking probes down may rightly sleep for long. */
void watchdog_stop(void);
