/* Where records are built: too large for the stack. Each CPU has one for each workspace_use. */
#pragma once

#include "bpf/lib/path.bpf.h"
#include "bpf/syscalls/machine.h"

/* Without it only netlink sockets are looked at. Even unused code takes the verifier time. */
#ifndef CAPTURES_FILES
#define CAPTURES_FILES false
#endif

#if CAPTURES_FILES
#include "bpf/syscalls/lookup.bpf.h"
#endif

/* See stage.bpf.h. */
enum stage {
	STAGE_FREE,
	STAGE_WAITING,
	STAGE_TAKEN,
};

struct workspace {
	struct capture capture;
	__u32 stage;
	struct io_kiocb *request; /* while a plan runs for an io_uring operation */
	struct path_walk walk;
#if CAPTURES_FILES
	struct lookup lookup;
#endif
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct workspace);
} workspaces SEC(".maps");

static __always_inline struct workspace *workspace_for(enum workspace_use use)
{
	return array_at(&workspaces, WORKSPACES * bpf_get_smp_processor_id() + use);
}
