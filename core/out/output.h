/*
 * Where results go. Sinks and subcommands append whole lines to `buf` and commit
 * them; bytes reach the descriptor in large writes, or when the caller flushes.
 */
#pragma once

#include "core/base/strbuf.h"
#include "core/out/file.h"

#include <errno.h>

/* The path that `--output -` stands for. */
#define OUTPUT_STDOUT "/dev/stdout"

/* The column that leads each text row, before the label. */
enum table_time {
	TABLE_TIME_NONE,
	TABLE_TIME_ELAPSED, /* seconds since the first row */
	TABLE_TIME_LOCAL,
	TABLE_TIME_UTC,
};

struct output_options {
	const char *command;  /* the subcommand's name */
	const char *path;     /* NULL for the default descriptor */
	const char *label;    /* NULL for none */
	const char *timeline; /* the path of --timeline, or NULL */
	enum table_time time; /* as -t and --utc ask */
	bool json;
	bool secondary;	  /* others have the events: it has no start record, and an end only after
			     loss */
	bool append;	  /* keep what the file has */
	int *first_error; /* shared by outputs that fail together, with one message; may be NULL */
};

/* Does any sink show the columns that have a key? If not, their cells need not be worked out. */
static inline bool output_wants_keys(const struct output_options *options)
{
	return options->json || options->timeline;
}

struct output {
	struct strbuf buf;
	struct output_options options;
	struct out_file file;
	struct sink *tee; /* gets each record too, for a file of its own; may be NULL */
	int fd;
	bool owns_fd;
	bool is_pipe;
	bool in_memory; /* it has no descriptor: its owner takes the text from `buf` */
	bool stale;	/* the file still holds what it had */
	bool begun;	/* it has been flushed */
	/* The first failed write, after which output is discarded. -EPIPE is never logged. */
	int error;
	uint64_t start_time;   /* of the run, as a time of day */
	uint64_t events, lost; /* for the end record */
};

/*
 * A file is emptied, or a new one kept, only at the first flush, so a run that refuses to start
 * leaves things as they were.
 * A zeroed output may be deinitialised. It must not move once opened.
 */
int output_open(struct output *out, const struct output_options *options, int default_fd);
void output_deinit(struct output *out);

/* These three return `error`. */
int output_flush(struct output *out);
/* Notice a reader that has gone while there was nothing to write. */
int output_check_reader(struct output *out);

static inline int output_commit(struct output *out)
{
	return out->buf.len >= 64 << 10 ? output_flush(out) : out->error;
}

/* Has it failed for another reason than that its reader went away or was given up? */
static inline bool output_broke(int error)
{
	return error && error != -EPIPE && error != -ETIMEDOUT;
}

/* Flush for the last time. A closed pipe counts as success, and a reader given up does not. */
int output_close(struct output *out);

/* The time of a record that has none: one from a dump or from pasted text. */
#define OUTPUT_NO_TIME 0
