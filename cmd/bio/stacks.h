/* --stacks: the bytes of the rows, by the user stack that read them or dirtied their pages. */
#pragma once

#include "cmd/bio/options.h"

struct bio_event;
struct io_stacks;

/* Once the output is open. `*result` is to be freed even on failure. Logs failures. */
int io_stacks_open(struct io_stacks **result, const struct bio_options *options,
		   struct session *session);
void io_stacks_free(struct io_stacks *stacks);
DEFINE_CLEANUP(struct io_stacks *, io_stacks_free);

/* Once the source is loaded, and before tracing is switched on. */
int io_stacks_attach(struct io_stacks *stacks, struct source *source);

/* Each record of the stream. Returns whether it was about stacks alone. */
bool io_stacks_feed(struct io_stacks *stacks, const struct record *record);
/* Each row. Those that the summary's total has are charged to their stacks. */
void io_stacks_add(struct io_stacks *stacks, const struct bio_event *io);
/* How many rows had bytes whose stack there was no room for. */
uint64_t io_stacks_dropped(const struct io_stacks *stacks);

/* Call once. Prints the stacks and writes the files. `time` is the time of day. */
int io_stacks_report(struct io_stacks *stacks, uint64_t time);
