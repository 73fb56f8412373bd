/*
 * Which failures came last on the way to the end. By the clock alone they would be those of
 * whatever else was running, as in a parallel build. So each process keeps its own last few: they
 * are forgotten if it succeeds, and otherwise become its parent's latest when that waits for it.
 */
#pragma once

#include "cmd/syscalls/engine.h"

struct suspects;

struct suspects *suspects_new(void);
void suspects_free(struct suspects *suspects);

/* `when` is on the caller's own clock, and may be earlier than that of the call before. */
void suspects_add(struct suspects *suspects, pid_t pid, const char *name, uint64_t when);
void suspects_clear(struct suspects *suspects, pid_t pid);
/* Process `pid` has made this call, with success. `clock` is advanced for what it takes over. */
void suspects_saw(struct suspects *suspects, pid_t pid, const struct sys_regs *regs,
		  uint64_t *clock);
/* Append the names, each once, the latest first. */
void suspects_list(const struct suspects *suspects, strvec *names);
