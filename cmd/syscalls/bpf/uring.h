/* Which call each of io_uring's opcodes stands for, and the probes that report them. */
#pragma once

#include "cmd/syscalls/bpf/plan.h"
#include "core/event/loader.h"

/* Zero is not in use. */
struct uring_probes {
	struct bpf_object *obj;
	const char *submission_event;
	bool tagged;	  /* one program serves all the tracepoints */
	const char *lack; /* for `misses_operations` in struct engine_traits */
};

/*
 * Once the rest of the object is shaped. If the kernel lacks the tracepoints, this says so in
 * `lack`, and has `plans` report the calls that show a ring in use. Logs failures.
 */
int uring_configure(struct uring_probes *probes, struct bpf_object *obj,
		    const struct sys_config *sys, struct plans *plans, struct slim_types *types);
/* Before loader_attach(). Logs failures. */
int uring_attach(const struct uring_probes *probes, struct links *links);
