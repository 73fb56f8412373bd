/* How many of the counted stacks are complete, and why the others are not. */
#pragma once

#include "core/out/output.h"
#include "core/stack/profile.h"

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
/* Returns how many events the profile has. */
uint64_t tally_add(struct tally *tally, const struct profile *profile);
/* A record for JSON; else a line on stderr. */
void tally_print(struct tally *tally, struct output *out, uint64_t time);
