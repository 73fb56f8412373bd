/* -k: the named frames of the stacks that the kernel has unwound. */
#pragma once

#include "cmd/syscalls/event.h"

struct stack_namer;

/* After loading. `*result` is to be freed even on failure. */
int stack_namer_open(struct stack_namer **result, struct bpf_object *obj,
		     const struct target *target, struct stream *stream,
		     const struct sys_settings *settings);
void stack_namer_free(struct stack_namer *namer);

/* Must see every record. Returns whether it was one of the unwinder's own. */
bool stack_namer_feed(struct stack_namer *namer, const struct record *record);
/* Valid until the next call. */
const struct stack *stack_namer_name(struct stack_namer *namer, uint64_t id);
