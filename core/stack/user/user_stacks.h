/*
 * The user-space half of bpf/unwind/unwind.bpf.h: it turns the ids of user stacks into frames.
 *
 *	user_stacks_configure()		before the object is loaded
 *	user_stacks_open()		after that, and before tracing is switched on
 *	user_stacks_feed()...		each record of the stream, side-band ones included
 *	user_stacks_read()		any id that a record so far has carried
 *
 * With an eager stream, files are opened and tables loaded without delay.
 */
#pragma once

#include "bpf/unwind/unwind.h"
#include "core/event/stream.h"
#include "core/event/target.h"
#include "core/stack/stack.h"
#include "symbols/object.h"

struct bpf_object;
struct user_stacks;
struct user_thread;

struct user_stacks_options {
	/* Give each layout its own stacks. Else the addresses are those of the first one seen. */
	bool by_address;
	/* For a profile: leave the frames of a live JIT pending, since it may name them late. */
	bool defer_jit;
	bool beyond_scope; /* stacks will come from other processes too */
	unsigned int resolve_flags, symbolizer_flags;
};

void user_stacks_configure(struct bpf_object *obj, const struct target *target);
/* `*result` is to be freed even on failure. Logs failures. */
int user_stacks_open(struct user_stacks **result, struct bpf_object *obj,
		     const struct target *target, struct stream *stream,
		     const struct user_stacks_options *options);
void user_stacks_free(struct user_stacks *stacks);
DEFINE_CLEANUP(struct user_stacks *, user_stacks_free);

/* Fetch a file that is about to run, in case it is deleted before its mapping is heard of. */
void user_stacks_expect(struct user_stacks *stacks, const char *path);
/* The same for the program that is to be launched, which may be NULL. */
void user_stacks_expect_program(struct user_stacks *stacks, char *const *program);
/* Follow a process from outside the scope, before its first stack is taken. */
void user_stacks_expect_process(struct user_stacks *stacks, pid_t pid);

/* Returns whether the record was the unwinder's own, and so is of no use to the caller. */
bool user_stacks_feed(struct user_stacks *stacks, const struct record *record);
/*
 * Replace the user half of `stack`, with names that last until the next record. UNWIND_ID_NONE is
 * complete and has no frames, and needs no `stacks`.
 */
enum unwind_end user_stacks_read(const struct user_stacks *stacks, uint64_t id,
				 struct stack *stack);

/* Walk the stack of a thread that is off its CPU, in its own memory. Returns an id for it. */
uint64_t user_stacks_walk(struct user_stacks *stacks, pid_t pid, pid_t tid,
			  const struct user_thread *thread);

/*
 * These keep a long run from growing without bound. Once a minute it is time to have the kernel
 * give every stack a new id, and to drop those from before the last time, unless they have been
 * kept since.
 */
bool user_stacks_tidy_is_due(const struct user_stacks *stacks);
void user_stacks_keep(struct user_stacks *stacks, uint64_t id);
void user_stacks_tidy(struct user_stacks *stacks);
