/* The files that a call touches: for -P, --under, -e trace-fds and --failures. */
#pragma once

#include "cmd/syscalls/event.h"

/*
 * Add the argument of -P or --under to its list, in each form that a call might give:
 * absolute, and with symlinks followed. Returns the last of these.
 */
const char *sys_paths_add(strvec *list, const char *path);

/*
 * The absolute name of a descriptor or a path, without "." and doubled slashes. False if it has
 * none, as a pipe or a closed descriptor.
 */
bool sys_path_absolute(struct sys_view *view, const struct file_ref *file, struct strbuf *out);

bool sys_touches_files(const struct sys_filter *filter, const struct sys_regs *regs);

/* At entry: does the call pass every filter but that of its status? */
static inline bool sys_selects(const struct sys_filter *filter, const struct sys_regs *regs)
{
	return call_set_has_call(&filter->calls, regs->abi, regs->call) &&
	       (!sys_filters_files(filter) || sys_touches_files(filter, regs));
}
