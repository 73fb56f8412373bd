/* What a post-mortem adds to a row, as text and as JSON. */
#pragma once

#include "bpf/exit/exit.h"
#include "core/out/json.h"
#include "core/stack/stack.h"

struct findings {
	const struct exit_thread *thread; /* that ended the process; NULL if unknown */

	const struct stack *stack; /* NULL without -k */
	bool kernel_tells;	   /* its kernel frames are more than the way to the exit */
	unsigned int style;	   /* enum frame_style */

	const struct strbuf *calls; /* a line or a record for each; NULL without --last */
	bool calls_are_records;
	const char *calls_truncated;
};

void findings_put_text(struct strbuf *buf, const struct findings *findings);
/* For a column's `nested`: the value is a struct findings. */
void findings_put_json(struct json *json, const char *key, const void *value);
