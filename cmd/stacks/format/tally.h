/* The totals of a run: its weight by state, how many stacks are whole, and why others are not. */
#pragma once

#include "core/out/output.h"
#include "core/stack/profile.h"

struct tally_part {
	const char *name; /* a string constant */
	uint64_t amount;
};

typedef VEC(struct tally_part) partvec;

/* Zero is empty. */
struct tally {
	enum profile_unit unit;
	uint64_t events, weight;
	uint64_t stacks, complete; /* the events that should have a stack, and have a whole one */
	partvec reasons, states;   /* counts and weights, the largest first */
};

void tally_deinit(struct tally *tally);
void tally_add(struct tally *tally, const struct profile *profile);

/* The `summary` record. Text has none: returns whether the notes are to take its place. */
bool tally_print(const struct tally *tally, struct output *out, uint64_t time);
void tally_note_completeness(const struct tally *tally);
void tally_note_weights(const struct tally *tally);
