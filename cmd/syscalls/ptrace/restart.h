/*
 * Hiding ignored signals from a traced task. The kernel discards none under ptrace, so each would
 * fail epoll_wait() and a few other calls with EINTR. Such a call is made again instead, and ended
 * by us when its first timeout is over.
 */
#pragma once

#include "cmd/syscalls/decode/decode.h"
#include "core/base/names.h"

#include <sys/types.h>

/* About a task's present call. Zero is a new task's. */
struct restart {
	uint64_t waker;	   /* the signals that were pending, or else the last that a sibling took */
	uint64_t ignored;  /* by its process, when the call failed */
	bool is_due;	   /* its next entry is that call again */
	bool is_final;	   /* until its next entry, an EINTR is none of our making */
	uint64_t deadline; /* 0 unless it has been restarted, and its timeout is known */
	int64_t timed_out; /* its result then */
};

/* At each entry. */
void restart_enter(struct restart *restart);
/* At the exit of a call that has failed with EINTR. Sets the result, in `regs` too. */
void restart_exit(struct restart *restart, struct sys_regs *regs, uint64_t entered, uint64_t now);
/* In the stop before a signal is delivered. Under a seccomp filter we do not see all exits. */
void restart_signal(struct restart *restart, pid_t tid, int signal, bool sees_exits);
/* In any stop of a task whose call we have not followed. Returns whether it is restarted. */
bool restart_unfollowed(pid_t tid, int signal);
/* In the stop of PTRACE_INTERRUPT: restart a wait that it has failed, if that has no timeout. */
void restart_interrupted(struct restart *restart, pid_t tid);
