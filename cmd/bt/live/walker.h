/*
 * Having the kernel walk a running task's user stack. A sample holds only a copy of the stack, and
 * the frames that a runtime keeps elsewhere have changed by the time that they could be read.
 */
#pragma once

#include "core/stack/stack.h"

#include <sys/types.h>

struct walker;

/* NULL where the kernel cannot. The flags are those of symbolizer_new() and object_resolve(). */
struct walker *walker_new(unsigned int symbolizer_flags, unsigned int resolve_flags);
void walker_free(struct walker *walker);

/* Before each sample of a process. Returns the program to give to sample_task(). */
int walker_prepare(struct walker *walker, pid_t pid);
/*
 * After it: replace the user half of `stack`, with names that last until the next call. Returns
 * false if some of the runtime's frames could not be read.
 */
bool walker_read(struct walker *walker, struct stack *stack);
