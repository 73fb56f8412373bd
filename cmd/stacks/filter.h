/* --exclude and --no-idle: leaving stacks out by the functions in them. */
#pragma once

#include "cmd/stacks/options.h"
#include "core/stack/profile.h"

/* Zero but for the options to begin with. */
struct filter {
	const struct stacks_options *options;
	uint64_t weight, idle; /* of all that was not excluded */
};

void filter_apply(struct filter *filter, struct profile *profile);
/* At the end: say what --no-idle has left out, or name it if most of the time was idle. */
void filter_hint(const struct filter *filter);
