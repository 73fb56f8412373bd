/* Telling a waker that is an interrupt or a timer from the task that it happens to run on. */
#pragma once

#include "bpf/stacks/waits.h"

/* Fill in where the running kernel has the code of each context. Logs failures. */
int contexts_find(struct waits_config *config);
