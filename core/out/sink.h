/* From records to formats. Each format is one sink, and knows nothing of any subcommand. */
#pragma once

#include "core/out/table.h"

struct sink {
	void (*header)(struct table *table); /* optional */
	void (*row)(struct sink *sink, struct table *table, uint64_t time,
		    const struct cell *cells);
	/* For a sink with a file of its own, which the session flushes and closes. */
	struct output *out;
	void (*finish)(struct sink *sink);
	void (*free)(struct sink *sink);
};

/* One of these writes to the table's output. */
extern struct sink text_sink, json_lines_sink;
/* The members that have a key, into an open object. */
void json_put_cells(struct json *json, struct table *table, const struct cell *cells);

/* Trace Event JSON, for an output's `tee`. `*result` is to be freed even on failure. */
int timeline_open(struct sink **result, const char *path);

static inline struct sink *table_sink(const struct table *table)
{
	return table->out->options.json ? &json_lines_sink : &text_sink;
}

/* The line of titles, in a format that has one. */
static inline void table_header(struct table *table)
{
	if (table_sink(table)->header)
		table_sink(table)->header(table);
}

/* A record that the output itself does not show, at the time of day `time`. */
static inline void table_row_tee(struct table *table, uint64_t time, const struct cell *cells)
{
	if (table->out->tee)
		table->out->tee->row(table->out->tee, table, time, cells);
}

/* One that it shows. It is committed. */
static inline void table_row(struct table *table, uint64_t time, const struct cell *cells)
{
	table_sink(table)->row(table_sink(table), table, time, cells);
	table_row_tee(table, time, cells);
}

/*
 * A record that is no part of text. Returns whether the caller is to say it in a message instead,
 * which will then come after the text so far.
 */
static inline bool table_row_or_note(struct table *table, uint64_t time, const struct cell *cells)
{
	bool is_text = table_sink(table) == &text_sink;

	(is_text ? table_row_tee : table_row)(table, time, cells);
	return is_text && !output_flush(table->out);
}
