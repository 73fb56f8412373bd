/* A stopped task, as the printer reads it: its memory, its descriptors and its stack. */
#pragma once

#include "cmd/syscalls/event.h"
#include "cmd/syscalls/task/pidns.h"
#include "cmd/syscalls/task/resident.h"

#define VIEW_BLOCK 1024
#define VIEW_BLOCKS 8

struct stack_reader;

/* One serves every task, since only one is looked at at a time. */
struct live_view {
	struct sys_view view;
	pid_t pid, tid;
	struct fdinfo_cache fds;
	struct pid_cache pids;
	struct stack_reader *stacks; /* NULL without -k */
	/* The decoder reads in small pieces, and each read would be a system call. */
	uint64_t cached[VIEW_BLOCKS]; /* the last address of each block; 0 for none */
	char blocks[VIEW_BLOCKS][VIEW_BLOCK];
	struct pagemap pagemaps[64]; /* by the low bits of the tid */
};

void live_view_init(struct live_view *live, const struct sys_format *format);
void live_view_deinit(struct live_view *live);

/* Look at a task that has just stopped. Its stack is offered only if `with_stack`. */
struct sys_view *live_view_focus(struct live_view *live, pid_t pid, pid_t tid, bool with_stack);
/* The task has gone, or has a new address space. */
void live_view_forget(struct live_view *live, pid_t tid);
/* Change its memory, even where it is read-only. Returns how many bytes were written. */
size_t live_view_write(struct live_view *live, uint64_t addr, const void *data, size_t size);
