/* Which call each of io_uring's opcodes stands for, and the probes that report them. */
#pragma once

#include "cmd/syscalls/bpf/plan.h"
#include "cmd/syscalls/bpf/probes.h"

/*
 * Once the rest of the object is shaped. If the kernel lacks the tracepoints, this sets
 * `misses_operations`, and has `plans` report the calls that show a ring in use. Logs failures.
 */
int uring_configure(struct sys_probes *probes, struct plans *plans, struct slim_types *types);
/* Before loader_attach(), for the tracepoint that has had two names. Logs failures. */
int uring_attach(const struct sys_probes *probes, struct links *links);
