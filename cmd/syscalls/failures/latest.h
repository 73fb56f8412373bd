/*
 * Which failures came last on the way to the end. By the clock alone they would be those of
 * whatever else was running, as in a parallel build. So each process keeps its own last few: they
 * are forgotten if it succeeds, and otherwise become its parent's latest when that waits for it.
 */
#pragma once

#include "cmd/syscalls/event.h"

/* Zero is empty. */
struct latest {
	struct latest_process *processes;
};

void latest_deinit(struct latest *latest);

/* `when` is on the caller's own clock, and may be earlier than that of the call before. */
void latest_add(struct latest *latest, pid_t pid, const char *name, uint64_t when);
void latest_clear(struct latest *latest, pid_t pid);
/* Process `pid` has made this call, with success. `clock` is advanced for what it takes over. */
void latest_saw(struct latest *latest, pid_t pid, const struct sys_regs *regs, uint64_t *clock);
/* Append the names, each once, the latest first. */
void latest_list(const struct latest *latest, strvec *names);
