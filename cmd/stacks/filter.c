#include "cmd/stacks/filter.h"

#include "cmd/stacks/idle.h"
#include "cmd/stacks/probe/pattern.h"
#include "core/base/log.h"

/* A Python function also goes by its text, so that "* (queue.py)" stands for a module. */
static bool frame_matches(const struct frame *frame, const char *wildcard)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	if (frame->name && wildcard_matches(wildcard, frame->name))
		return true;
	if (frame->language != LANGUAGE_PYTHON)
		return false;
	frame_put_text(&text, frame, 0);
	return wildcard_matches(wildcard, strbuf_str(&text));
}

static bool has_function(const framevec *frames, const char *wildcard)
{
	vec_for_each(frame, frames)
		if (frame_matches(frame, wildcard))
			return true;
	return false;
}

static bool is_unwanted(const struct profile_sample *sample, void *context)
{
	struct filter *filter = context;
	bool idle = sample_is_idle(sample);

	vec_for_each(wildcard, &filter->options->excluded)
		if (has_function(&sample->stack.kernel, *wildcard) ||
		    has_function(&sample->stack.user, *wildcard))
			return true;
	filter->weight += sample->weight;
	filter->idle += idle ? sample->weight : 0;
	return idle && filter->options->no_idle;
}

void filter_apply(struct filter *filter, struct profile *profile)
{
	if (filter->options->excluded.count || profile->detail.unit == UNIT_NS)
		profile_remove(profile, is_unwanted, filter);
}

void filter_hint(const struct filter *filter)
{
	static const char what[] = "sleep in poll, accept, a condition variable or the like";
	double share = filter->idle ? 100.0 * filter->idle / filter->weight : 0;

	if (filter->idle && filter->options->no_idle)
		log_note(
			"--no-idle left out %.0f%% of the time, as %s. If the program waits for replies in those too, use --exclude instead.",
			share, what);
	else if (share > 50)
		log_note("%.0f%% of this time is %s. --no-idle leaves that out.", share, what);
}
