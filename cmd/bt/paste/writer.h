/* Where traces begin and end among the lines of one writer: a host, or a caller id on it. */
#pragma once

#include "cmd/bt/paste/passage.h"

struct writer {
	uint64_t source;
	size_t last_line;	 /* its number in the whole text */
	struct passage *passage; /* NULL between traces */
	char *prefix;		 /* of its last line that was part of a report */
	size_t prefix_size;	 /* with its numbers */
	enum line_kind last_kind;
	bool after_blank,
		after_paragraph; /* since the last frame; the latter with words after it */
	bool last_was_title;	 /* a message that ends in a colon */

	/* What has been said of the trace that is to come, or is being read. */
	struct ktask task;
	size_t since_task; /* lines */
	int stack_of;
	bool has_task, headed, has_gap;

	bool at_bottom;	 /* its last frame was one that nothing calls */
	bool unfinished; /* the trace before was cut short by another CPU's heading */
	bool mixed;
};

/*
 * Decide what `line` is, given the one after it if that is known, and close the writer's passage
 * unless the line belongs to it.
 */
void writer_advance(struct writer *writer, struct paste_line *line, const struct paste_line *next);
/* Takes over the line. `passage` is the writer's, or a new and empty one. */
void writer_add(struct writer *writer, struct passage *passage, const struct paste_line *line);
void writer_close(struct writer *writer);
void writer_free(struct writer *writer);
