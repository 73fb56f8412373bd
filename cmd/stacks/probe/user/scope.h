/*
 * Keeping user probes to the tasks of a scope: some processes, a tree of them, or a cgroup.
 *
 * The kernel puts the breakpoints of a tracefs event only into processes in which some task has a
 * perf event for it, and a new task inherits those. A thread of ours sees to the tasks that do not.
 */
#pragma once

#include "core/event/target.h"

struct user_scope;

/* -EINVAL if the scope is the whole machine or has ktrace in it; -E2BIG if it is too large. */
int user_scope_check(const struct target *target, size_t sites);
/* Before loading. `anchor` is an idle process that lasts as long as the probes. */
struct user_scope *user_scope_new(struct bpf_object *obj, const struct target *target,
				  pid_t anchor);
/* Detaches, and tells the user if calls may have been missed. */
void user_scope_free(struct user_scope *scope);

/* Run a program on a tracefs event. It fails if a site that we have mapped is refused. */
int user_scope_add(struct user_scope *scope, uint32_t event, int program, uint64_t cookie);
/* Place all that were added. Neither logs. */
int user_scope_start(struct user_scope *scope, struct bpf_object *obj);
/* Place those that were added since. */
void user_scope_spread(struct user_scope *scope);
