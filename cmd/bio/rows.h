/* One I/O as a record. */
#pragma once

#include "cmd/bio/files.h"
#include "core/out/sink.h"

/* For the table's `shown`. */
enum {
	ROWS_QUEUE = 1 << 0,
	ROWS_PATTERN = 1 << 1,
	ROWS_LONG = 1 << 2,
};

struct rows {
	struct table table;
	bool only_stuck; /* the others go to the timeline alone */
	/* The text that the current row's cells point to. */
	struct strbuf flags, flags_text, file, partition;
};

void rows_init(struct rows *rows, struct output *out, unsigned int shown, enum table_time time);
void rows_deinit(struct rows *rows);

/*
 * `time` is the time of day that `io->event.time` stands for. `file` may be NULL. An I/O that is
 * `stuck` has not ended: its times are those so far.
 */
void rows_print(struct rows *rows, uint64_t time, const struct bio_event *io,
		const struct file_name *file, bool stuck);

/* From its issue to its end. Returns false if it began at an unknown time. */
static inline bool io_latency(const struct bio_event *io, uint64_t *latency)
{
	uint64_t start = io->issued ?: io->queued;

	*latency = io->event.time - MIN(start, io->event.time);
	return start;
}

/* An enum bio_kind as JSON has it, or NULL; and as text has it in place of a process. */
const char *kind_name(unsigned int kind);
const char *kind_label(unsigned int kind);
/* A file as text has it. One that is on no mount of ours begins with "...". */
void file_describe(struct strbuf *text, const char *path, const char *in_fs, bool deleted);
