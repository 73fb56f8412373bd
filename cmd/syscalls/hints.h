/* Advice, on stderr, for the mistakes that otherwise give an empty trace and no reason. */
#pragma once

#include "cmd/syscalls/options/settings.h"

void hints_at_start(const struct sys_settings *settings);
/* `seen` has the calls that were made. */
void hints_at_end(const struct sys_settings *settings, const struct call_set *seen,
		  bool left_out_children);
/* After a trace that had io_uring's operations. */
void hint_at_operations(const struct sys_settings *settings);
