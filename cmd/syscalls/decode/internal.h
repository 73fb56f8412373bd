/* What the decoder's own files share. Rows and hooks need none of it. */
#pragma once

#include "cmd/syscalls/decode/walk.h"
#include "core/base/mem.h"
#include "core/base/strbuf.h"

/* Start at depth 0, in the list of a call's arguments or, as GROUP_TEXT, nowhere. */
void sink_start(struct decoder *d, struct strbuf *out, enum group group);
/* What is put next follows members that the caller wrote itself. */
void sink_follow(struct decoder *d);
/* Finish the members at depth 0, closing any group that a hook has left open. */
void sink_finish(struct decoder *d);
/* Whatever must precede a value. Returns the buffer to append it to. */
struct strbuf *sink_value(struct decoder *d);
/* For JSON: the value that was put last is incomplete. */
void sink_mark_cut(struct decoder *d);

/* As many of `size` bytes as can be read. `*err` says why there are no more, or is 0. */
size_t read_some(struct mem *mem, uint64_t addr, void *buf, size_t size, int *err);
/* The length of the string at `addr`; `size` if it is that long or longer; or a negative errno. */
ssize_t read_string(struct mem *mem, uint64_t addr, char *buf, size_t size);

/* How many bytes of `type` lie behind a pointer, by its length; 0 if a terminator decides. */
uint64_t type_extent(struct decoder *d, const struct type *type);
/* The case that a switch takes for this value of its selector, or NULL. */
const struct choice *switch_find(const struct type *type, enum abi abi, uint64_t selector);

bool flags_have_name(const struct names *names, uint64_t value);

static inline uint64_t low_bytes(uint64_t value, unsigned int size)
{
	return size >= 8 ? value : value & ((1ULL << size * 8) - 1);
}
