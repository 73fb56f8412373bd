/*
 * Compiling the syscall table into capture plans.
 *
 * The compiler walks each call's types as the decoder will, and writes a copy for each read. It
 * may capture more than is shown. Less would appear as "not captured", and a test looks for that.
 */
#pragma once

#include "cmd/syscalls/bpf/assemble.h"
#include "cmd/syscalls/options/settings.h"

struct plans {
	opvec ops;
	struct plan_row rows[SYS_ROW_ABIS * SYS_ROWS];
	/*
	 * Captures a new program's arguments, from register 0 up to register 1, its environment
	 * likewise from registers 2 and 3, and the name of its file, which comes next.
	 */
	uint32_t new_stack;
	/* The entry of a readv() that may outlive its iovecs, as io_uring's does. */
	uint32_t read_vector[SYS_ROW_ABIS];
};

/* For the calls that the settings select, as the settings will show them. */
struct plans *plans_compile(const struct sys_settings *settings);
void plans_free(struct plans *plans);
DEFINE_CLEANUP(struct plans *, plans_free);
