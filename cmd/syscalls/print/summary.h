/* -c: time, calls and errors for each system call. */
#pragma once

#include "cmd/syscalls/event.h"

struct sys_summary;

/* To be freed with free(). */
struct sys_summary *sys_summary_new(const struct sys_summary_format *format);
/* `index` is that of struct sys_call; any that the table lacks counts as unknown. `wall` has the
 * same calls by the clock. */
void sys_summary_add(struct sys_summary *summary, enum abi abi, uint64_t index,
		     const struct sys_total *total, const struct sys_total *wall);
/* A table for each ABI that was used, or a record for each row. */
void sys_summary_print(const struct sys_summary *summary, struct output *out, uint64_t time);
