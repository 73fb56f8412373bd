/* Pasted text, cut into back traces and the lines between them, and the check of each trace. */
#pragma once

#include "core/base/strbuf.h"
#include "core/kernel/backtrace.h"
#include "core/kernel/paste_line.h"

#define PASTE_LINE_MAX (1 << 20)

/* Consecutive lines. Those of a trace run from its first frame to wherever it is seen to end. */
struct passage {
	VEC(struct paste_line) lines;
	bool is_trace, from_crash;
	struct ktask task;
	char release[RELEASE_MAX]; /* the last that the text has named; may be empty */
};

/* Set the first two members and leave the rest zero. */
struct paste {
	int (*take)(void *context, struct passage *passage); /* an error stops the reading */
	void *context;

	struct passage passage;
	struct paste_line pending; /* if it has a text: waiting for what may be its wrapped rest */
	struct strbuf partial;
	size_t seen, passage_bytes;
	bool after_cr, has_task;
};

/* Any number of bytes. Returns -EILSEQ if it is no text, -E2BIG for a long line, or take()'s error.
 */
int paste_feed(struct paste *paste, const char *bytes, size_t size);
int paste_finish(struct paste *paste);
void paste_deinit(struct paste *paste);

/* How many frames were compared with a kernel's symbols and code, and how many did not agree. */
struct paste_fit {
	size_t compared, misfits;
};

struct paste_fit paste_fit(struct kernel *kernel, const struct passage *passage);

/*
 * Give each line its verdict, and fill `trace`, whose strings then belong to the passage. Without a
 * kernel, only what the text itself doubts is dropped.
 */
void paste_check(struct kernel *kernel, struct passage *passage, bool use_orc,
		 struct backtrace *trace);
