/*
 * Attaching to tracepoints so that no event is skipped, on kernels that preempt their programs too.
 * bpf/lib/preempt.bpf.h and bpf/lib/syscall_hook.bpf.h are the other half, and have the reasons.
 */
#pragma once

#include "core/base/vec.h"
#include "core/event/slim_types.h"

/* Before loading, once the programs are chosen. Logs failures. */
int tracepoints_configure(struct bpf_object *obj, const struct slim_types *types);
/* Do system calls take the relays, for want of tracefs? Busy threads can hold up all of those. */
bool tracepoints_relay_calls(const struct bpf_object *obj);
/* Attach a raw tracepoint's program, and add what holds it to `fds`. Logs nothing. */
int tracepoint_attach(const struct bpf_object *obj, const struct bpf_program *program,
		      const char *event, fdvec *fds);
/* A tag tells a program which of several tracepoints it runs for. Without them, it must be 0. */
bool tracepoints_have_tags(const struct slim_types *types);
int tracepoint_attach_tagged(const struct bpf_object *obj, const struct bpf_program *program,
			     const char *event, uint8_t tag, fdvec *fds);

/* Runs of programs that the kernel has skipped since tracepoints_begin(), in any task. */
struct skipped {
	uint64_t nested;    /* another run, or a map operation, was in progress on that CPU */
	uint64_t preempted; /* at most: preempted tasks held up every way to the program */
};

/* Once all are attached. */
void tracepoints_begin(const struct bpf_object *obj);
struct skipped tracepoints_skipped(const struct bpf_object *obj);
