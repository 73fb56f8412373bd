/* Telling the kernel of language runtimes, and taking in what it reads of them. */
#pragma once

#include "core/event/stream.h"
#include "core/stack/user/processes.h"
#include "symbols/runtime/runtime.h"

struct bpf_object;

struct kernel_runtimes {
	int files_fd, hints_fd;
	struct sent_frames *sent; /* by the id of the stack that they belong to */
};

void kernel_runtimes_init(struct kernel_runtimes *runtimes, struct bpf_object *obj);
void kernel_runtimes_deinit(struct kernel_runtimes *runtimes);

/* Both do nothing unless there is a runtime. */
void kernel_runtimes_add_file(const struct kernel_runtimes *runtimes, struct object *object);
void kernel_runtimes_add_process(const struct kernel_runtimes *runtimes, struct process *process);

/* Returns whether the event was a runtime's. */
bool kernel_runtimes_feed(struct kernel_runtimes *runtimes, struct methods *methods,
			  const struct record *record);
/* Put the languages' frames into a stack that the kernel has walked. */
void kernel_runtimes_interleave(struct kernel_runtimes *runtimes, struct process *process,
				uint64_t id, bool lines, struct user_stack *stack);
