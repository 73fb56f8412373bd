/*
 * The chunks of a record, as the view of a task that the decoder reads. Chunks are found by
 * address or descriptor, so nothing here depends on the plan that captured them.
 */
#pragma once

#include "bpf/syscalls/syscalls.h"
#include "cmd/syscalls/engine.h"
#include "cmd/syscalls/task/pidns.h"
#include "core/stack/user/user_stacks.h"

/* What the views of one trace share. */
struct captured_context {
	struct fdinfo_cache files;
	struct pid_cache pids;
	struct user_stacks *stacks; /* NULL without -k */
	struct stack stack;	    /* the last that was asked for */
	char path[PATH_MAX + sizeof("...")];
};

struct captured {
	struct sys_view view;
	struct captured_context *context;
	const char *chunks; /* aligned; what does not parse as a chunk is ignored */
	size_t size;
	struct captured *earlier; /* is asked for what this one lacks; may be NULL */
	/* A thread that is still in the call, whose /proc files have what was missed; or 0. */
	pid_t live_tid;
	VEC(const struct chunk *) index; /* of a big record, once it has been searched */
};

void captured_init(struct captured *captured, struct captured_context *context);
void captured_deinit(struct captured *captured);

static inline void captured_set(struct captured *captured, const void *chunks, size_t size)
{
	captured->chunks = chunks;
	captured->size = size;
	captured->index.count = 0;
}

/* The chunk that begins at `offset`, or NULL. The next is CHUNK_SPAN() of its size further on. */
const struct chunk *chunk_at(const struct captured *captured, size_t offset);
/* The first chunk of this kind that has at least `size` bytes, or NULL. */
const struct chunk *captured_find(const struct captured *captured, enum chunk_kind kind,
				  size_t size);

/* Append a chunk to a list of them; for memory, one for each page. */
void chunks_add(struct strbuf *chunks, enum chunk_kind kind, uint64_t key, const void *data,
		size_t size);
