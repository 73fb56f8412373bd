/* A task as it was at one moment: read while it is stopped, or captured by the kernel. */
#pragma once

#include "bpf/lib/kernel_limits.h"
#include "core/base/mem.h"
#include "core/stack/stack.h"

#include <stdbool.h>

struct fdinfo;

/* A task, a process group or a session. */
struct pidinfo {
	int own;		  /* its number in our PID namespace */
	char comm[COMM_SIZE + 1]; /* empty if no task has that number */
};

/* How far a path had been looked up. */
struct lookup_result {
	const char *path;    /* as /proc spells it; empty if it led just where it says */
	bool whole;	     /* if not, links may remain in it */
	uint64_t link_inode; /* of the first of those; 0 if that is not known */
};

struct sys_view {
	struct mem mem;
	/*
	 * As fdinfo_read(), for AT_FDCWD and FD_ROOT too. False if the descriptor was not open or
	 * was not captured. `info->path` is valid until the next call.
	 */
	bool (*describe_fd)(struct sys_view *view, int fd, unsigned int details,
			    struct fdinfo *info);
	/* What the task means by `pid`. False if nothing, or if that was not captured. */
	bool (*describe_pid)(struct sys_view *view, int pid, struct pidinfo *info);
	/*
	 * Where the path at `address` led, for a task that has gone on since; else NULL. False if
	 * that was not captured. `result->path` is valid until the next call of this or
	 * describe_fd().
	 */
	bool (*looked_up)(struct sys_view *view, uint64_t address, struct lookup_result *result);
	/*
	 * For -k; NULL if this view has none. A call shows the stack of its entry if there is one,
	 * else that of its exit.
	 */
	const struct stack *(*stack)(struct sys_view *view);
};
