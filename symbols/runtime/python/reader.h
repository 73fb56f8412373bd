/* The host's side of bpf/runtime/python_reader.h. */
#pragma once

#include "symbols/runtime/runtime.h"

struct python_host;

struct python_host *python_host_new(void);
/* Adds the frames' code to the thread's `methods`. The result lasts until the next call. */
const struct python_stack *python_host_read(struct python_host *host,
					    const struct python_layout *layout,
					    const struct runtime_thread *thread);
