/* -c: time, calls and errors for each system call, or with --by for each file or process. */
#pragma once

#include "cmd/syscalls/event.h"

struct sys_summary;

struct sys_usage {
	struct sys_total chosen, wall; /* the same calls, by the chosen time and by the clock */
	uint64_t bytes;
};

struct sys_summary *sys_summary_new(const struct sys_summary_format *format);
void sys_summary_free(struct sys_summary *summary);

/* `index` is that of struct sys_call; any that the table lacks counts as unknown. */
void sys_summary_add(struct sys_summary *summary, enum abi abi, uint64_t index,
		     const struct sys_usage *usage);
/* `name` is that of a struct call_file. */
void sys_summary_add_file(struct sys_summary *summary, const struct strbuf *name,
			  const struct sys_usage *usage);
void sys_summary_add_process(struct sys_summary *summary, pid_t pid, pid_t tid,
			     const char comm[COMM_SIZE], const struct sys_usage *usage);
/* Its main thread has ended, so the next with that id is another process's. */
void sys_summary_end_process(struct sys_summary *summary, pid_t pid);

/* A table, which without --by is one for each ABI that was used; or a record for each row. */
void sys_summary_print(struct sys_summary *summary, struct output *out, uint64_t time);
