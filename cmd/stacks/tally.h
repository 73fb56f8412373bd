/* How many of the counted stacks are complete, and why the others are not. */
#pragma once

#include "core/base/vec.h"
#include "core/out/output.h"

struct tally_reason {
	const char *text;
	uint64_t count;
};

/* Zero is empty. */
struct tally {
	uint64_t total, complete;
	VEC(struct tally_reason) reasons;
};

void tally_deinit(struct tally *tally);
/* `truncated` is NULL, or a string constant. */
void tally_add(struct tally *tally, const char *truncated, uint64_t count);
/* A record for JSON; else a line on stderr. */
void tally_print(struct tally *tally, struct output *out, uint64_t time);
