/* --last: the text of the latest calls, and of the signals and exits among them. */
#pragma once

#include "core/base/vec.h"
#include "core/out/output.h"

struct last_entry {
	struct strbuf text;
	uint64_t order, time;
};

struct last_ring {
	VEC(struct last_entry) entries;
	size_t oldest;
};

struct last {
	struct output out; /* is written to in place of the real one */
	size_t limit;
	/* Apart, so that the ends of a thousand threads push no call out. */
	struct last_ring calls, others;
	uint64_t order, dropped_order;
};

struct last *last_new(size_t limit, const struct output_options *options);
void last_free(struct last *last);

/* Take what has been written to `out`, as one call or as something else. */
void last_keep_call(struct last *last, uint64_t time);
void last_keep_other(struct last *last);
/* Has the limit's worth of calls been kept since `time`? */
bool last_has_passed(const struct last *last, uint64_t time);
/* Append all that is kept to `to`, oldest first, and forget it. */
void last_print(struct last *last, struct output *to);
