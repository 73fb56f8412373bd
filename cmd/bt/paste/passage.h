/* Lines of one writer. Those of a trace run from its first frame to wherever it is seen to end. */
#pragma once

#include "cmd/bt/paste/line.h"

struct passage {
	VEC(struct paste_line) lines;
	bool is_trace, from_crash;
	bool lacks_heading; /* so its first frame need not be the top of the stack */
	const char *flaw;   /* why the text itself shows that it is not one whole trace, or NULL */
	struct ktask task;
	char release[RELEASE_MAX]; /* the last that the text has named; may be empty */

	size_t bytes;
	struct writer *writer; /* while it may still grow */
	struct passage *next;
};
