/* Pasted text, cut into back traces and the lines between them, and the check of each trace. */
#pragma once

#include "cmd/bt/paste/passage.h"
#include "cmd/bt/unwind/backtrace.h"
#include "core/base/strbuf.h"

#define PASTE_LINE_MAX (1 << 20)

/* Set the first two members and leave the rest zero. */
struct paste {
	int (*take)(void *context, struct passage *passage); /* an error stops the reading */
	void *context;

	struct strbuf partial;
	struct paste_line pending; /* if it has a text: waiting for what may be its wrapped rest */
	size_t seen, lines, waiting_bytes;
	bool after_cr;
	char release[RELEASE_MAX];
	VEC(struct writer *) writers; /* the one that wrote last comes last */
	/* In the order of their first lines, each waiting for those before it to end. */
	struct passage *first, *last;
};

/* Any number of bytes. Fails with -EILSEQ for no text, -E2BIG for a long line, or as take(). */
int paste_feed(struct paste *paste, const char *bytes, size_t size);
int paste_finish(struct paste *paste);
void paste_deinit(struct paste *paste);

/* NULL if there is a kernel whose code could prove the frames, else why there is none. */
const char *paste_defies_check(const struct passage *passage);

/*
 * Give each line its verdict, and fill `trace`, whose strings then belong to the passage. Without a
 * kernel, only what the text itself marks with "?" is dropped.
 */
void paste_check(struct kernel *kernel, struct passage *passage, bool use_orc,
		 struct backtrace *trace);
