/* What a runtime's reader sends from the kernel. */
#pragma once

#include "bpf/lib/event.h"

/* A function, the first time that a walk meets it. */
#define RUNTIME_METHOD_KIND 0xfffb
/* Frames that are not on the C stack, just before the struct unwind_event of the same id. */
#define RUNTIME_FRAMES_KIND 0xfffa

enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_GO,
	RUNTIME_HOTSPOT,
	RUNTIME_KINDS,
};

struct runtime_event {
	struct event event; /* whose `flags` are an enum runtime_kind */
	__u64 id;
};
