/* One run of `syscalls`: an engine's events go to the printer until either has had enough. */
#pragma once

#include "cmd/syscalls/options/settings.h"

/*
 * Returns the exit status, or a negative errno that has been logged. If a signal killed the
 * program, the same signal kills this process, so that its parent sees no difference.
 */
int sys_trace(const struct sys_settings *settings);
