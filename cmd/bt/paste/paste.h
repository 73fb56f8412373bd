/* Pasted text, cut into back traces and the lines between them, and the check of each trace. */
#pragma once

#include "cmd/bt/paste/line.h"
#include "cmd/bt/unwind/backtrace.h"
#include "core/base/strbuf.h"

#define PASTE_LINE_MAX (1 << 20)

/* Lines of one writer. Those of a trace run from its first frame to wherever it is seen to end. */
struct passage {
	VEC(struct paste_line) lines;
	bool is_trace, from_crash;
	bool lacks_heading; /* so its first frame need not be the top of the stack */
	const char *flaw;   /* why the text itself shows that it is not one whole trace, or NULL */
	struct ktask task;
	char release[RELEASE_MAX]; /* the last that the text has named; may be empty */

	size_t bytes;
	struct lane *writer; /* while it may still grow */
	struct passage *next;
};

/* Set the first two members and leave the rest zero. */
struct paste {
	int (*take)(void *context, struct passage *passage); /* an error stops the reading */
	void *context;

	struct strbuf partial;
	struct paste_line pending; /* if it has a text: waiting for what may be its wrapped rest */
	size_t seen, lines, waiting_bytes;
	bool after_cr;
	char release[RELEASE_MAX];
	VEC(struct lane *) lanes; /* the one that wrote last comes last */
	/* In the order of their first lines, each waiting for those before it to end. */
	struct passage *first, *last;
};

/* Any number of bytes. Fails with -EILSEQ if it is no text, -E2BIG for a long line, or as take().
 */
int paste_feed(struct paste *paste, const char *bytes, size_t size);
int paste_finish(struct paste *paste);
void paste_deinit(struct paste *paste);

/* How many frames were compared with a kernel's symbols and code, and how many did not agree. */
struct paste_fit {
	size_t compared, misfits;
};

/* NULL if there is a kernel whose code could prove the frames, else why there is none. */
const char *paste_defies_check(const struct passage *passage);
struct paste_fit paste_fit(struct kernel *kernel, const struct passage *passage);

/*
 * Give each line its verdict, and fill `trace`, whose strings then belong to the passage. Without a
 * kernel, only what the text itself doubts is dropped.
 */
void paste_check(struct kernel *kernel, struct passage *passage, bool use_orc,
		 struct backtrace *trace);
