/* Turning away 32-bit programs, on a processor where their calls are not traced. */
#pragma once

#include "core/event/target.h"

#include <sys/types.h>

/* Before anything is run or attached to. Logs the error. */
int refuse_scope(const struct target_options *scope);
/* For one that turns up during the trace. */
void refuse_process(pid_t pid);
