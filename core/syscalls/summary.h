/* -c: time, calls and errors for each system call. */
#pragma once

#include "core/syscalls/engine.h"

struct summary;

/* To be freed with free(). */
struct summary *summary_new(const struct sys_summary_format *format);
/* `index` is that of struct sys_call; any that the table lacks counts as unknown. */
void summary_add(struct summary *summary, enum abi abi, uint64_t index,
		 const struct sys_total *total);
/* A table for each ABI that was used, or a record for each row. */
void summary_print(const struct summary *summary, struct output *out, uint64_t time);

/* As JSON names it. */
static inline const char *summary_abi_name(enum abi abi)
{
	return abi == ABI_I386 ? "i386" : "x86_64";
}
