/* Hints for a mistyped word: offer every valid one, and the nearest few are kept. */
#pragma once

#include "core/base/strbuf.h"

#define NEAR_KEPT 3

/* Start with `_cleanup_(near_deinit) struct near near = { .word = typed };`. */
struct near {
	const char *word;
	size_t count;
	unsigned int distance;
	char *names[NEAR_KEPT];
	struct strbuf hint;
};

void near_offer(struct near *near, const char *name);
/* " Did you mean 'a' or 'b'?", to follow a full stop; empty if nothing was near. */
const char *near_hint(struct near *near);
void near_deinit(struct near *near);
