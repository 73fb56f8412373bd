/*
 * Language runtimes, as a walk knows them: in the kernel or on the host. Each has a layout, which
 * symbols/runtime/ works out once for each file, and a reader that is compiled for both sides.
 */
#pragma once

#include "bpf/runtime/event.h"
#include "bpf/runtime/go.h"
#include "bpf/runtime/hotspot.h"
#include "bpf/runtime/python.h"

/* Addresses in these are the file's own. */
union runtime_layout {
	struct python_layout python;
	struct go_layout go;
	struct hotspot_layout hotspot;
};

/* User space cannot always learn a file's inode, and must name the file before any walk has. */
struct runtime_key {
	__u64 size, seconds, nanoseconds;
};

#define RUNTIME_SEGMENTS 4

struct runtime_file {
	__u64 kind;
	/* Those with code, in ascending order. Spare ones repeat the last. */
	struct runtime_segment {
		__u64 offset, addr;
	} segments[RUNTIME_SEGMENTS];
	union runtime_layout layout;
};

/* An address in the code of each runtime of a process, or 0. It is checked before it is used. */
struct runtime_hints {
	__u64 code[RUNTIME_KINDS];
};
